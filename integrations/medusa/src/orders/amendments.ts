import { amendOrder, type PaidOrder, type Schemas } from "@couponry/sdk";
import { cartLinesOf, unitPriceOf, unitsIn } from "../cart-lines";
import { type Line, linesOf } from "../lines";
import type { OrderRecord } from "../modules/couponry/order-records";
import { couponryOf, type Scope } from "../scope";
import { finalRefusal, type Order, tellStaff, unitsOfOrder } from "./order";

export function lineIdOf(record: OrderRecord, medusaId: string): string {
  return record.line_ids[medusaId] ?? medusaId;
}

/** All that the customer is to keep. Shipping that was added later, as for a return, is no part of what they bought. */
export async function amendedCart(
  scope: Scope,
  record: OrderRecord,
  lines: Line[],
  { redemption }: PaidOrder,
): Promise<Schemas["Cart"]> {
  const bought = lines.filter((line) => line.kind === "goods" || record.line_ids[line.id]);
  // Goods that are kept must not lose their discount because the product has been tagged otherwise since.
  const tags = new Map(redemption.cart.lines.map((line) => [line.id, line.tags ?? []]));
  const cartLines = (await cartLinesOf(scope, bought, unitsOfOrder(redemption))).map((line) => {
    const id = lineIdOf(record, line.id);
    return { ...line, id, tags: tags.get(id) ?? line.tags };
  });
  return { ...redemption.cart, lines: cartLines };
}

/** Whether the order differs from Couponry's in a way that no refund can mend, as after an exchange is cancelled. */
export function needsAmendment(record: OrderRecord, order: Order, paid: PaidOrder): boolean {
  if (order.version <= record.amended_version) return false;
  const units = unitsOfOrder(paid.redemption);
  const inCouponry = new Map(paid.lines.filter(({ quantity }) => quantity > 0).map((kept) => [kept.line.id, kept]));
  // Staff may have sold a new line at its full price on purpose, which only matters if the order has offers.
  const isSent = (line: Line) =>
    record.line_ids[line.id] || (!record.hold?.discount && line.kind === "goods" && line.isDiscountable);
  for (const line of linesOf(order).filter(isSent)) {
    const kept = inCouponry.get(lineIdOf(record, line.id));
    inCouponry.delete(lineIdOf(record, line.id));
    const quantity = kept?.quantity ?? 0;
    if (quantity < unitsIn(line, line.kept) || quantity > unitsIn(line, line.quantity)) return true;
    if (kept && line.kept > 0 && kept.line.unit_price !== unitPriceOf(line, units)) return true;
  }
  return inCouponry.size > 0;
}

/** Its id comes from the order's version, so that a repeat changes nothing. */
export async function sendAmendment(
  scope: Scope,
  record: OrderRecord,
  order: Order,
  paid: PaidOrder,
  { cart, version }: { cart: Schemas["Cart"]; version: number },
): Promise<void> {
  const { orders, forOrders } = couponryOf(scope);
  const line_ids = { ...record.line_ids };
  try {
    await amendOrder(forOrders, paid, cart, { amendment_id: `version-${version}` });
    const known = new Set(Object.values(line_ids));
    for (const { id } of cart.lines) if (!known.has(id)) line_ids[id] = id;
  } catch (error) {
    const refusal = finalRefusal(error);
    if (refusal === "version_changed") throw error;
    await tellStaff(scope, order, "a change to the order", refusal);
  }
  await orders.update(record, { line_ids, priced_change: null, amended_version: version });
}
