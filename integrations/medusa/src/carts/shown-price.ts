import type { Schemas } from "@couponry/sdk";
import { codesOf } from "../labels";
import { discountOn, linesOf, showsDiscounts, sum } from "../lines";
import type { CartRequest, Pricing } from "../modules/couponry/cart-records";
import { couponryOf, type Scope } from "../scope";
import { type Cart, describeCart, isSamePurchase, labelsOn } from "./cart";
import { quoteCart } from "./pricing";

/**
 * The pricing that gives exactly the discounts that the cart shows, or nothing if Couponry now gives others. What was
 * stored is checked against the cart, because Medusa may have undone the update that it was stored for.
 */
export async function shownPricing(scope: Scope, cart: Cart): Promise<Pricing | undefined> {
  const couponry = couponryOf(scope);
  const lines = linesOf(cart);
  const record = await couponry.carts.find(cart.id);
  const request = await describeCart(scope, cart, lines, codesOf(await labelsOn(scope, lines)), record);
  if (!showsDiscounts(cart)) return { request, quote: fullPrice(request) };

  const units = couponry.unitsOf(cart.currency_code);
  const isShown = ({ quote }: Pricing) => {
    const quoted = new Map(quote.lines.map(({ id, discount }) => [id, discount]));
    return lines.every((line) => units.toMinor(discountOn(line), "nearest") === (quoted.get(line.id) ?? 0));
  };
  const { pricing: stored } = record;
  if (stored && isSamePurchase(stored.request, request) && isShown(stored)) return stored;
  const fresh = await quoteCart(scope, request);
  return isShown(fresh) ? fresh : undefined;
}

function fullPrice({ cart }: CartRequest): Schemas["Price"] {
  const total = sum(cart.lines, (line) => line.unit_price * line.quantity);
  const lines = cart.lines.map(({ id }) => ({ id, discount: 0, allocations: [] }));
  return { subtotal: total, discount: 0, total, lines, applied: [], unusable: [] };
}
