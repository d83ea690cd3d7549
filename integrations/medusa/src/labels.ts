import { createHash } from "node:crypto";
import type { Schemas } from "@couponry/sdk";
import { Modules } from "@medusajs/framework/utils";
import type { Scope } from "./scope";

const ID_PREFIX = "promo_couponry_";
const MOST_ATTEMPTS = 5;

/**
 * An inactive promotion with no terms, which stands for one of Couponry's codes or offers. Medusa only lets a cart
 * keep codes that are promotions, and only prices the changes to an order that has one.
 */
export interface Label {
  id: string;
  /** What Medusa shows, and calls the promotion's code. */
  text: string;
  /** The code that the shopper typed, as Couponry spells it. Other offers have none. */
  code?: string;
}

type Offer = Pick<Schemas["Applied"], "code" | "name">;

export function isLabelId(promotionId: string | null | undefined): boolean {
  return promotionId?.startsWith(ID_PREFIX) ?? false;
}

export function codesOf(labels: Label[]): string[] {
  return labels.flatMap(({ code }) => code ?? []).sort();
}

/** Leaves out Medusa's own promotions. */
export async function findLabels(scope: Scope, filter: { code: string[] } | { id: string[] }): Promise<Label[]> {
  if (Object.values(filter)[0].length === 0) return [];
  const promotions = await scope
    .resolve(Modules.PROMOTION)
    .listPromotions(filter, { select: ["id", "code", "metadata"] });
  return promotions
    .filter(({ id }) => isLabelId(id))
    .map(({ id, code, metadata }) => ({ id, text: String(code), code: metadata?.couponry_code as string | undefined }));
}

/** Takes the offer's label from `known` if it is there, and otherwise finds or creates it. */
export async function labelFor(scope: Scope, offer: Offer, known: Label[] = []): Promise<Label> {
  const name = offer.code ?? offer.name ?? "Discount";
  const digest = createHash("sha256").update(`${offer.code ? "code" : "offer"}:${name}`);
  const id = ID_PREFIX + digest.digest("hex").slice(0, 26);
  let failure: unknown;
  for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
    const label = known.find((each) => each.id === id) ?? (await findLabels(scope, { id: [id] }))[0];
    if (label) return label;
    const text = attempt === 1 ? name : `${name} (${attempt})`;
    try {
      await create(scope, { id, text, code: offer.code ?? undefined });
    } catch (error) {
      // Either another cart has just created this label, or another promotion has its text.
      failure = error;
    }
  }
  throw new Error(`No promotion could be created for the offer ${offer.name}`, { cause: failure });
}

async function create(scope: Scope, { id, text, code }: Label): Promise<void> {
  const promotions = scope.resolve(Modules.PROMOTION);
  // A label that has been deleted, which the admin API does not allow, still has the id.
  const [existing] = await promotions.listPromotions({ id }, { withDeleted: true });
  if (existing && "deleted_at" in existing && existing.deleted_at) await promotions.deletePromotions(id);
  const label = { id, code: text, status: "inactive", is_automatic: !code, metadata: { couponry_code: code } };
  // The type asks for an application method, though the module does not.
  await promotions.createPromotions({ ...label, type: "standard" } as never);
}
