import type { Schemas } from "@couponry/sdk";
import type { Adjustment } from "@vendure/common/lib/generated-types";
import type { Order, OrderLine, ShippingLine } from "@vendure/core";
import { goodsLineId, shippingLineId } from "./line-ids";
import { unitsOf } from "./units";

/** The discount on each of an order's lines, in Vendure's units. That of goods is for `adjustedUnits` of them. */
export type Discounts = Record<string, number>;

/** Vendure divides a line's adjustments among this many units, although some may have been cancelled. */
export function adjustedUnits(line: OrderLine): number {
  return Math.max(line.orderPlacedQuantity, line.quantity);
}

/** The adjustment's amount for the line as it is now. Units that were added since get none of it. */
export function rescaled(adjustment: Adjustment, line: OrderLine): number {
  const units = unitsCovered(adjustment, line);
  return units > adjustedUnits(line) ? (adjustment.amount * adjustedUnits(line)) / units : adjustment.amount;
}

export function quotedDiscounts(price: Schemas["Price"] | null | undefined, order: Order): Discounts {
  const units = unitsOf({ currency: order.currencyCode });
  return Object.fromEntries(price?.lines.map(({ id, discount }) => [id, units.fromMinor(discount)]) ?? []);
}

/** What the order's lines have from Couponry, whose adjustments have this source. */
export function shownDiscounts(order: Order, source: string | null): Discounts {
  return measured(order, source, rescaled);
}

export function shownUnitDiscounts(order: Order, source: string): Discounts {
  return measured(order, source, (adjustment, line) => adjustment.amount / Math.max(1, unitsCovered(adjustment, line)));
}

export function isAnyDiscount(discounts: Discounts): boolean {
  return Object.values(discounts).some((discount) => discount > 0);
}

/** An adjustment says so itself if it was made after the order stopped being open. */
function unitsCovered({ data }: Adjustment, line: OrderLine): number {
  return data?.couponryUnits ?? (line.orderPlacedQuantity || line.quantity);
}

function measured(order: Order, source: string | null, ofGoods: typeof rescaled): Discounts {
  const from = ({ adjustments }: OrderLine | ShippingLine) => adjustments.find((it) => it.adjustmentSource === source);
  const discounts: Discounts = {};
  for (const line of order.lines) {
    const adjustment = from(line);
    discounts[goodsLineId(line)] = adjustment ? -ofGoods(adjustment, line) : 0;
  }
  for (const line of order.shippingLines) discounts[shippingLineId(line)] = -(from(line)?.amount ?? 0);
  return discounts;
}
