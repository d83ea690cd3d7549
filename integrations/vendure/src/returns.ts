import type { Schemas } from "@couponry/sdk";
import { type Order, type OrderLine, prorate, type Refund, type ShippingLine } from "@vendure/core";
import { goodsLineId, shippingLineId } from "./line-ids";
import { unitsPerMinorUnit } from "./minor-units";

/** A line of the hold. Its amounts are in Vendure's units and include tax, as Vendure's refunds do. */
interface HeldLine {
  id: string;
  isShipping: boolean;
  /** What one of Couponry's minor units is worth on this line. */
  rate: number;
  paid: number;
  refunded: number;
  quantity: number;
  returnedInCouponry: number;
  returnedInVendure: number;
}

/**
 * The next refund that brings Couponry closer to the order, or none if they agree. It compares totals, so a unit that
 * is both cancelled and refunded comes back once. Units go first, then money for shipping, and then any other money.
 */
export function nextReturns(order: Order, hold: Schemas["Redemption"], made: Schemas["Refund"][]): Schemas["Return"][] {
  const lines = heldLines(order, hold, made);
  const charged = sum(order.payments, ({ state, amount }) => (state === "Settled" ? amount : 0));
  const refunded = sum(order.payments, (payment) => sum(settled(payment.refunds), (refund) => refund.total));
  // Vendure rounds the price of each unit that it refunds, and Couponry rounds each line.
  const rounding = sum(lines, (line) => (line.rate * (line.returnedInVendure + 1)) / 2);
  const isAllBack = order.state === "Cancelled" || (refunded > 0 && refunded >= charged - rounding);

  const units = lines
    .map(({ id, ...line }) => ({
      id,
      quantity: (isAllBack ? line.quantity : line.returnedInVendure) - line.returnedInCouponry,
    }))
    .filter(({ quantity }) => quantity > 0);
  if (units.length > 0) return units;

  const shippingLines = lines.filter((line) => line.isShipping);
  const shippingRefunded = refundedOnce(order, (refund) => refund.shipping ?? 0);
  const forShipping = shareOut(shippingRefunded, shippingLines, rounding);
  if (forShipping.length > 0) return forShipping;

  // Money that Couponry never saw, such as a surcharge or a line added later, counts as the first to be paid back.
  const unseen = Math.max(0, Math.round(charged - sum(lines, (line) => line.paid)));
  return shareOut(refunded - unseen, lines, rounding);
}

function heldLines(order: Order, hold: Schemas["Redemption"], made: Schemas["Refund"][]): HeldLine[] {
  const goods = new Map(order.lines.map((line) => [goodsLineId(line), line]));
  const shipping = new Map(order.shippingLines.map((line) => [shippingLineId(line), line]));
  const discounts = new Map(hold.lines.map((line) => [line.id, line.discount]));
  const refundedLines = made.flatMap((refund) => refund.lines);

  return hold.cart.lines.map(({ id, kind, quantity, unit_price }) => {
    const isShipping = kind === "shipping";
    const line = goods.get(id) ?? shipping.get(id);
    const tax = !line || line.listPriceIncludesTax ? 1 : 1 + line.taxRate / 100;
    const rate = tax * unitsPerMinorUnit(order.currencyCode);
    const back = refundedLines.filter((each) => each.id === id);
    const returned = isShipping ? shippingReturned(shipping.get(id)) : unitsReturned(order, goods.get(id), quantity);
    return {
      id,
      isShipping,
      rate,
      paid: (unit_price * quantity - (discounts.get(id) ?? 0)) * rate,
      refunded: sum(back, (each) => each.amount) * rate,
      quantity,
      returnedInCouponry: sum(back, (each) => each.quantity),
      returnedInVendure: Math.min(quantity, returned),
    };
  });
}

function unitsReturned(order: Order, line: OrderLine | undefined, held: number): number {
  if (!line) return held;
  const refunded = refundedOnce(order, (refund) =>
    sum(refund.lines, (each) => (String(each.orderLineId) === String(line.id) ? each.quantity : 0)),
  );
  // Units that were added after the payment are not Couponry's, and count as the first to come back.
  const added = Math.max(0, line.quantity - held);
  return Math.max(0, held - line.quantity, refunded - added);
}

function shippingReturned(line: ShippingLine | undefined): number {
  return !line || line.adjustments.some((each) => each.adjustmentSource === "CANCEL_ORDER") ? 1 : 0;
}

/** Vendure copies a refund's lines and shipping to each payment that it draws on, so payments are not added up. */
function refundedOnce(order: Order, measure: (refund: Refund) => number): number {
  return Math.max(0, ...order.payments.map((payment) => sum(settled(payment.refunds), measure)));
}

/** Shares the part of `total` that these lines have not had yet among them, by what is left of each. */
function shareOut(total: number, lines: HeldLine[], rounding: number): Schemas["Return"][] {
  const left = lines.map((line) => Math.round(line.paid - line.refunded));
  const owed = Math.min(Math.round(total - sum(lines, (line) => line.refunded)), sum(left, Number));
  if (owed <= rounding) return [];
  return prorate(left, owed)
    .map((share, index) => ({ id: lines[index].id, amount: Math.round(share / lines[index].rate) }))
    .filter(({ amount }) => amount > 0);
}

function settled(refunds: Refund[]): Refund[] {
  return refunds.filter((refund) => refund.state === "Settled");
}

function sum<T>(items: T[], measure: (item: T) => number): number {
  return items.reduce((total, item) => total + measure(item), 0);
}
