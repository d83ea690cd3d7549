import type { Couponry } from "./client";
import { hasCode, PriceChangedError } from "./errors";
import type { Schemas } from "./schemas";

export type QuotedOrder = Omit<
  Schemas["HoldRequest"],
  "coupon_ids" | "codes" | "template_ids" | "confirm" | "automatic" | "expected_total"
>;

/**
 * Holds exactly what a quote applied, whether coupons, codes or automatic offers. The hold has the quote's price, line
 * for line. If it would not, because the cart or a code has changed, it is released and `PriceChangedError` is thrown.
 */
export async function holdQuoted(
  couponry: Couponry,
  order: QuotedOrder,
  quote: Schemas["Price"],
): Promise<Schemas["Redemption"]> {
  const named = { codes: [] as string[], coupon_ids: [] as string[], template_ids: [] as string[] };
  for (const { code, coupon_id, template_id } of quote.applied) {
    if (code) named.codes.push(code);
    else if (coupon_id) named.coupon_ids.push(coupon_id);
    else named.template_ids.push(template_id);
  }
  // Picked by name, because the caller may pass the quote's request, whose other fields a hold refuses.
  const { order_id, customer_id, identities, cart, hold_seconds, metadata } = order;
  const hold = await couponry.post("/v1/redemptions", {
    body: { order_id, customer_id, identities, cart, hold_seconds, metadata, ...named },
  });
  if (isSamePrice(hold, quote)) return hold;

  await couponry.post("/v1/redemptions/{id}/release", { params: { path: { id: hold.id } } });
  throw new PriceChangedError(`The hold, of ${hold.total}, is not priced as the quote, of ${quote.total}, was`);
}

/**
 * Gives the hold itself, with no request, while it has not lapsed. Otherwise it holds the same again, with a new id, or
 * throws as `holdQuoted` does. `quote` is the one that was held, and `order` has what a hold does not give back.
 */
export async function renewHold(
  couponry: Couponry,
  hold: Schemas["Redemption"],
  quote: Schemas["Price"],
  order: Pick<QuotedOrder, "hold_seconds" | "identities"> = {},
): Promise<Schemas["Redemption"]> {
  if (Date.parse(hold.expires_at) > Date.now()) return hold;
  return holdQuoted(couponry, { ...hold, ...order }, quote);
}

export type Confirmation = { confirmed: Schemas["Redemption"] } | { refusal: string };

/**
 * Confirms the hold of an order that has been paid for. A `refusal`, such as `hold_expired`, is final, and the shop
 * bears the discount. After an error, call it again.
 */
export async function confirmHold(couponry: Couponry, id: string): Promise<Confirmation> {
  try {
    return { confirmed: await couponry.post("/v1/redemptions/{id}/confirm", { params: { path: { id } } }) };
  } catch (error) {
    if (hasCode(error, "hold_expired", "hold_released", "hold_replaced", "order_voided", "redemption_not_found")) {
      return { refusal: error.code };
    }
    throw error;
  }
}

function isSamePrice(hold: Schemas["Price"], quote: Schemas["Price"]): boolean {
  const quoted = new Map(quote.lines.map((line) => [line.id, line.discount]));
  return hold.total === quote.total && hold.lines.every((line) => line.discount === quoted.get(line.id));
}
