import { confirmHold, type Schemas } from "@couponry/sdk";
import { unitPriceOf, unitsIn } from "../cart-lines";
import { findCart } from "../carts/cart";
import { placeHold } from "../carts/pricing";
import { shownPricing } from "../carts/shown-price";
import { discountOn, type Line, linesOf } from "../lines";
import type { OrderRecord } from "../modules/couponry/order-records";
import { couponryOf, type Scope } from "../scope";
import { finalRefusal, type Order, tellStaff, unitsOfOrder } from "./order";

type Hold = Schemas["Redemption"];

/**
 * Gives the order's hold once it is confirmed, or nothing if it never will be. An order with no discount is confirmed
 * too, since automations and control groups count every order.
 */
export async function confirmOrder(scope: Scope, record: OrderRecord, order: Order): Promise<Hold | undefined> {
  if (record.refusal) return undefined;
  if (record.hold && record.is_confirmed) return record.hold;
  const { orders, forOrders } = couponryOf(scope);
  const refuse = async (refusal: string) => {
    await orders.update(record, { refusal });
    await tellStaff(scope, order, "the order", refusal);
    return undefined;
  };

  const hold = record.hold ?? (await holdAsBought(scope, record.cart_id, order));
  if (typeof hold === "string") return refuse(hold);
  // Stored first, because the coupons cannot be held again if the confirmation's reply is lost.
  if (!record.hold) await orders.update(record, { hold, line_ids: matchLines(linesOf(order), hold) });
  const outcome = await confirmHold(forOrders, hold.id);
  if ("refusal" in outcome) return refuse(outcome.refusal);
  await orders.update(record, { is_confirmed: true });
  return hold;
}

/** Goes by the completed cart, which never changes, while the order may have changed before Couponry could be told. */
async function holdAsBought(scope: Scope, cartId: string, order: Order): Promise<Hold | string> {
  const cart = await findCart(scope, cartId);
  if (!cart) return "cart_deleted";
  let earlier: Hold | undefined;
  try {
    const pricing = await shownPricing(scope, cart);
    if (!pricing) return "price_changed";
    earlier = pricing.hold;
    // A live hold comes back as it is, but with the order's ids in its metadata.
    return await placeHold(scope, pricing, { medusa_order_id: order.id, medusa_display_id: order.display_id });
  } catch (error) {
    const refusal = finalRefusal(error);
    return earlier ?? refusal;
  }
}

/** Medusa does not say which of a cart's lines became which of the order's, so they are paired by what they have. */
function matchLines(lines: Line[], hold: Hold): Record<string, string> {
  const units = unitsOfOrder(hold);
  const discounts = new Map(hold.lines.map(({ id, discount }) => [id, discount]));
  const isSameProduct = (line: Line, held: Schemas["CartLine"]) =>
    line.isDiscountable && line.kind === (held.kind ?? "goods") && line.sku === (held.sku ?? null);
  const isUnchanged = (line: Line, held: Schemas["CartLine"]) =>
    isSameProduct(line, held) &&
    unitPriceOf(line, units) === held.unit_price &&
    unitsIn(line, line.quantity) === held.quantity &&
    units.toMinor(discountOn(line), "nearest") === discounts.get(held.id);

  const ids: Record<string, string> = {};
  const unmatched = new Set(hold.cart.lines);
  for (const isMatch of [isUnchanged, isSameProduct]) {
    for (const held of unmatched) {
      const line = lines.find((each) => !ids[each.id] && isMatch(each, held));
      if (!line) continue;
      ids[line.id] = held.id;
      unmatched.delete(held);
    }
  }
  return ids;
}
