import { isDeepStrictEqual } from "node:util";
import { holdQuoted, isOutage, type Schemas } from "@couponry/sdk";
import type { ComputeActions } from "@medusajs/framework/types";
import { discountsOf } from "../cart-lines";
import { logFailure } from "../failures";
import { codesOf, findLabels } from "../labels";
import { actionFor, linesOf } from "../lines";
import type { CartRequest, Pricing } from "../modules/couponry/cart-records";
import { couponryOf, type Scope } from "../scope";
import { type Cart, describeCart, isSamePurchase } from "./cart";
import { accountOf } from "./sign-in";

/** Couponry's adjustments for a cart that has these promotion codes. No failure of Couponry's stops the cart's update. */
export async function priceCart(
  scope: Scope,
  cart: Cart,
  promotionCodes: string[],
  medusaActions: ComputeActions[],
): Promise<ComputeActions[]> {
  const couponry = couponryOf(scope);
  const [record, labels] = await Promise.all([
    couponry.carts.find(cart.id),
    findLabels(scope, { code: promotionCodes }),
  ]);
  const lines = linesOf(cart, medusaActions);
  const request = await describeCart(scope, cart, lines, codesOf(labels), record);
  const pricing = await nextPricing(scope, request, record.pricing);
  await couponry.carts.write(cart.id, { account_id: accountOf(cart, record), pricing });

  const discounts = pricing && (await discountsOf(scope, pricing.quote, couponry.unitsOf(cart.currency_code), labels));
  const actions = lines.flatMap((line) => discounts?.get(line.id)?.map((each) => actionFor(line, each)) ?? []);
  // Medusa forgets a code that has no adjustment, but the cart may yet meet its terms, or Couponry may come back.
  const firstItem = lines.find(({ kind }) => kind === "goods");
  const { codes } = pricing?.request ?? request;
  for (const { text, code } of labels) {
    const isWaiting = code && codes.includes(code) && !actions.some((action) => action.code === text);
    if (isWaiting && firstItem) actions.push(actionFor(firstItem, { label: text, amount: 0 }));
  }
  return actions;
}

/** A code that no longer exists is dropped, since each later quote of it would count as a guess. */
export async function quoteCart(scope: Scope, request: CartRequest): Promise<Pricing> {
  const quote = await couponryOf(scope).forCarts.post("/v1/quotes", { body: request });
  const unknown = quote.unusable.filter(({ reason }) => reason === "code_not_found").map(({ code }) => code);
  return { request: { ...request, codes: request.codes.filter((code) => !unknown.includes(code)) }, quote };
}

export function placeHold(
  scope: Scope,
  { request, quote }: Pricing,
  metadata?: Schemas["Metadata"],
): Promise<Schemas["Redemption"]> {
  const { forCarts, holdSeconds } = couponryOf(scope);
  return holdQuoted(forCarts, { ...request, hold_seconds: holdSeconds, metadata }, quote);
}

export function isLive(hold: Schemas["Redemption"] | undefined): hold is Schemas["Redemption"] {
  return hold !== undefined && Date.parse(hold.expires_at) > Date.now();
}

/**
 * A live hold follows its cart. Medusa keeps a payment session through any change that leaves the total as it was, so
 * the shopper could otherwise pay with a coupon that was never held.
 */
async function nextPricing(scope: Scope, request: CartRequest, last: Pricing | null): Promise<Pricing | null> {
  const hold = isLive(last?.hold) ? last.hold : undefined;
  if (hold && isDeepStrictEqual(last?.request, request)) return last;
  try {
    const pricing = request.cart.lines.length > 0 ? await quoteCart(scope, request) : null;
    if (hold && pricing?.quote.discount) return { ...pricing, hold: await placeHold(scope, pricing) };
    if (hold)
      await couponryOf(scope).forCarts.post("/v1/redemptions/{id}/release", { params: { path: { id: hold.id } } });
    return pricing;
  } catch (error) {
    logFailure(scope, `Couponry did not price the cart ${request.order_id}`, error);
    // A new total would delete the payment session, and a wallet such as Apple Pay sets the address after its charge.
    return hold && last && isOutage(error) && isSamePurchase(last.request, request) ? last : null;
  }
}
