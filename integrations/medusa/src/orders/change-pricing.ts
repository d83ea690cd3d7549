import { amendOrder, isOutage, isRefusal, type PaidOrder, type Schemas } from "@couponry/sdk";
import type { ComputeActions } from "@medusajs/framework/types";
import { OrderChangeType } from "@medusajs/framework/utils";
import { discountsOf, unitsIn } from "../cart-lines";
import { actionFor, type Discount, discountOn, type Goods, type Line, linesOf } from "../lines";
import type { OrderRecord } from "../modules/couponry/order-records";
import { refusal } from "../refusals";
import { couponryOf, type Scope } from "../scope";
import { amendedCart, lineIdOf } from "./amendments";
import { catchUp } from "./catch-up";
import { findOpenChange, hasOffers, markDue, type Order, unitsOfOrder, withOrder } from "./order";

export const CHANGE_REFUSED = "change_refused";

/** The order's lines before an order change, by their ids, and after it. */
interface ChangedLines {
  before: Map<string, Line>;
  after: Line[];
}

/**
 * All the adjustments for the preview of an edit, an exchange or a claim, or nothing if the order has no offer of
 * Couponry's. Other discounts stay as they were, which is what Medusa does with them unless it is asked to price a change.
 */
export async function priceOrderChange(scope: Scope, preview: Goods): Promise<ComputeActions[] | undefined> {
  const orderId = preview.items?.find(({ detail }) => detail?.order_id)?.detail?.order_id;
  if (!orderId) return undefined;
  await markDue(scope, [orderId]);
  return withOrder(scope, orderId, async (record, order) => {
    if (!hasOffers(record, order)) return undefined;
    const before = new Map(linesOf(order).map((line) => [line.id, line]));
    const others = linesOf(preview, []).flatMap((line) => earlierActions(line, before, "otherDiscounts"));
    return [...others, ...(await priceLines(scope, record, order, { before, after: linesOf(preview, others) }))];
  });
}

async function priceLines(
  scope: Scope,
  record: OrderRecord,
  order: Order,
  lines: ChangedLines,
): Promise<ComputeActions[]> {
  const { orders, forOrders } = couponryOf(scope);
  const unchanged = lines.after.flatMap((line) => earlierActions(line, lines.before, "discounts"));
  const change = await findOpenChange(scope, { order_id: order.id });
  if (!change || record.refusal) return unchanged;
  if (change.change_type !== OrderChangeType.EDIT && lines.after.every((line) => !isNewGoods(line, lines))) {
    // With nothing taken in their place, goods are refunded like any return.
    if (record.priced_change?.changeId === change.id) await orders.update(record, { priced_change: null });
    return unchanged;
  }

  const fingerprint = JSON.stringify(lines.after.map((line) => [line.id, line.quantity, line.kept, line.unitPrice]));
  try {
    const paid = await catchUp(scope, record, order);
    if (!paid) return unchanged;
    const cart = await amendedCart(scope, record, lines.after, paid);
    const amendment = await amendOrder(forOrders, paid, cart, { amendment_id: change.id, dry_run: true });
    const actions = await amendedActions(scope, record, lines, paid, amendment);
    await orders.update(record, { priced_change: { changeId: change.id, cart, fingerprint, actions } });
    return actions;
  } catch (error) {
    if (isRefusal(error)) throw refusal(CHANGE_REFUSED, `Couponry refused this change: ${error.message}`);
    if (!isOutage(error)) throw error;
    const priced = record.priced_change;
    if (priced?.changeId === change.id && priced.fingerprint === fingerprint) return priced.actions;
    throw refusal("unavailable", "Couponry cannot price this change right now. Please try again shortly.");
  }
}

function isNewGoods(line: Line, { before }: ChangedLines): boolean {
  return line.kind === "goods" && !before.has(line.id);
}

/** Each unit that the order had keeps its discount, and a new one gets none. */
function earlierActions(
  line: Line,
  before: Map<string, Line>,
  which: "discounts" | "otherDiscounts",
): ComputeActions[] {
  const earlier = before.get(line.id);
  return earlier?.[which].map((each) => actionFor(line, each, Math.max(earlier.quantity, line.quantity))) ?? [];
}

async function amendedActions(
  scope: Scope,
  record: OrderRecord,
  lines: ChangedLines,
  paid: PaidOrder,
  amendment: Schemas["Amendment"],
): Promise<ComputeActions[]> {
  const discounts = await discountsOf(scope, amendment.price, unitsOfOrder(paid.redemption));
  return lines.after.flatMap((line) => {
    const id = lineIdOf(record, line.id);
    const priced = discounts.get(id);
    if (!priced) return earlierActions(line, lines.before, "discounts");
    const allowance = allowanceOn(id, lines.before.get(line.id), paid, amendment);
    return [...priced, ...allowance].map((discount) => actionFor(line, discount, line.kept));
  });
}

/**
 * What Couponry does not ask back on goods that are kept, such as a gift whose goods were returned earlier. It is the
 * discount that makes the line's total in Medusa move by Couponry's `amount_due`. Money that was paid back without goods
 * is part of Couponry's allowance too, but Medusa has that as a credit line already.
 */
function allowanceOn(
  id: string,
  before: Line | undefined,
  paid: PaidOrder,
  amendment: Schemas["Amendment"],
): Discount[] {
  const isThisLine = (line: { id: string }) => line.id === id;
  const [had, has] = [paid.lines.find(({ line }) => isThisLine(line)), amendment.cart.lines.find(isThisLine)];
  if (amendment.allowance === 0 || !before?.discounts.length || !had || !has) return [];
  const units = unitsOfOrder(paid.redemption);
  const unitBefore = units.fromMinor(had.line.unit_price) - discountOn(before) / unitsIn(before, before.quantity);
  const toPay = unitBefore * had.quantity + units.fromMinor(amendment.lines.find(isThisLine)?.amount_due ?? 0);
  const cost = has.unit_price * has.quantity - (amendment.price.lines.find(isThisLine)?.discount ?? 0);
  const allowance = Math.min(cost, amendment.allowance, cost - units.toMinor(toPay, "nearest"));
  return allowance > 0 ? [{ label: before.discounts[0].label, amount: units.fromMinor(allowance) }] : [];
}
