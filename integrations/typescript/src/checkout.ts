import type { Couponry } from "./client";
import { PriceChangedError } from "./errors";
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

function isSamePrice(hold: Schemas["Price"], quote: Schemas["Price"]): boolean {
  const quoted = new Map(quote.lines.map((line) => [line.id, line.discount]));
  return hold.total === quote.total && hold.lines.every((line) => line.discount === quoted.get(line.id));
}
