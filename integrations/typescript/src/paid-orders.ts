import type { Couponry } from "./client";
import { apportion } from "./money";
import type { Schemas } from "./schemas";

/** What the customer still has of a line of a confirmed order. */
export interface KeptLine {
  line: Schemas["CartLine"];
  /** The units that have not come back. */
  quantity: number;
  /** What has been paid for the line and not paid back. */
  paid: number;
}

/** A confirmed order as Couponry has it now. */
export interface PaidOrder {
  redemption: Schemas["Redemption"];
  /** Oldest first. */
  refunds: Schemas["Refund"][];
  /** Oldest first. */
  amendments: Schemas["Amendment"][];
  /** The lines of the latest cart. */
  lines: KeptLine[];
}

export type OrderChange = { refund: Schemas["Return"][] } | { amendment: Schemas["Cart"] };

/** Takes the hold as it was placed, since an amended redemption no longer says what was first paid for each line. */
export async function readPaidOrder(
  couponry: Couponry,
  hold: Pick<Schemas["Redemption"], "id" | "cart" | "lines">,
): Promise<PaidOrder> {
  const params = { path: { id: hold.id } };
  const paid = new Map(hold.cart.lines.map(({ id, unit_price, quantity }) => [id, unit_price * quantity]));
  const add = (id: string, amount: number) => paid.set(id, (paid.get(id) ?? 0) + amount);
  for (const { id, discount } of hold.lines) add(id, -discount);

  // The refunds come first. If another is made meanwhile, `refundOrder` then repeats its id and refunds nothing twice.
  const refunds: Schemas["Refund"][] = [];
  for await (const refund of couponry.list("/v1/redemptions/{id}/refunds", { params })) refunds.unshift(refund);
  const redemption = await couponry.get("/v1/redemptions/{id}", { params });
  const amendments: Schemas["Amendment"][] = [];
  if (redemption.amendments) {
    for await (const amendment of couponry.list("/v1/redemptions/{id}/amendments", { params })) {
      if (amendment.version <= redemption.version) amendments.unshift(amendment);
    }
  }
  for (const { id, amount_due } of amendments.flatMap(({ lines }) => lines)) add(id, amount_due);

  const returned = new Map<string, number>();
  for (const { lines, after_amendments = 0 } of refunds) {
    const isOfLatestCart = after_amendments === (redemption.amendments ?? 0);
    for (const { id, amount, quantity } of lines) {
      add(id, -amount);
      if (isOfLatestCart) returned.set(id, (returned.get(id) ?? 0) + quantity);
    }
  }
  const lines = redemption.cart.lines.map((line) => ({
    line,
    quantity: line.quantity - (returned.get(line.id) ?? 0),
    paid: paid.get(line.id) ?? 0,
  }));
  return { redemption, refunds, amendments, lines };
}

/**
 * What makes the order agree with `cart`, which has all that the customer is to keep, or nothing if it does already.
 * Fewer units are a refund, at the price that was paid. More units, a new line or another price need an amendment.
 */
export function changeTo(
  order: { lines: Pick<KeptLine, "line" | "quantity">[] },
  cart: Schemas["Cart"],
): OrderChange | undefined {
  const kept = new Map(order.lines.map((each) => [each.line.id, each]));
  const lines = cart.lines.filter(({ quantity }) => quantity > 0);
  const isKept = ({ id, sku, unit_price, quantity }: Schemas["CartLine"]) => {
    const had = kept.get(id);
    return (
      had && quantity <= had.quantity && unit_price === had.line.unit_price && (sku ?? "") === (had.line.sku ?? "")
    );
  };
  if (!lines.every(isKept)) return { amendment: { ...cart, lines } };

  const wanted = new Map(lines.map(({ id, quantity }) => [id, quantity]));
  const refund = order.lines
    .map(({ line: { id }, quantity }) => ({ id, quantity: quantity - (wanted.get(id) ?? 0) }))
    .filter(({ quantity }) => quantity > 0);
  return refund.length > 0 ? { refund } : undefined;
}

/** Shares money that is paid back without goods among these lines, by what is left of each, and up to all of it. */
export function shareRefund(lines: KeptLine[], amount: number, step = 1): Schemas["Return"][] {
  const left = lines.map(({ paid }) => paid);
  const most = left.reduce((sum, paid) => sum + paid, 0);
  return apportion(Math.max(0, Math.min(amount, most)), left, step)
    .map((share, index) => ({ id: lines[index].line.id, amount: share }))
    .filter((share) => share.amount > 0);
}

/**
 * Two callers that read the same order choose the same `refund_id`, so Couponry makes one refund for both, or refuses
 * the second with 422. Read the order again before the next change.
 */
export function refundOrder(
  couponry: Couponry,
  { redemption: { id }, refunds }: PaidOrder,
  lines: Schemas["Return"][],
  refund_id = `refund-${refunds.length + 1}`,
): Promise<Schemas["Refund"]> {
  return couponry.post("/v1/redemptions/{id}/refunds", { params: { path: { id } }, body: { refund_id, lines } });
}

/** Amends the order, or with `dry_run` only prices that. It throws `version_changed` if it has changed since. */
export function amendOrder(
  couponry: Couponry,
  { redemption: { id, version, amendments = 0 } }: PaidOrder,
  cart: Schemas["Cart"],
  options: Partial<Pick<Schemas["AmendmentRequest"], "amendment_id" | "dry_run">> = {},
): Promise<Schemas["Amendment"]> {
  const { amendment_id = `amendment-${amendments + 1}`, dry_run } = options;
  return couponry.post("/v1/redemptions/{id}/amendments", {
    params: { path: { id } },
    body: { amendment_id, cart, version, dry_run },
  });
}
