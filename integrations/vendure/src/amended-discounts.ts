import type { KeptLine, PaidOrder, Schemas } from "@couponry/sdk";
import { type Order, OrderLine } from "@vendure/core";
import { adjustedUnits, type Discounts } from "./discounts";
import { goodsLineId, shippingLineId } from "./line-ids";
import type { Sale } from "./sale";
import { unitsOf } from "./units";

export interface Trial {
  paid: PaidOrder;
  amendment: Schemas["Amendment"];
}

/**
 * The discounts with which Vendure asks for the amendment's `amount_due`, before any tax. `perUnit` has what each of
 * the order's units had before.
 */
export function amendedDiscounts({ paid, amendment }: Trial, sale: Sale, order: Order, perUnit: Discounts): Discounts {
  const units = unitsOf(amendment.cart);
  const before = new Map(paid.lines.map((each) => [each.line.id, each]));
  const due = new Map(amendment.lines.map(({ id, amount_due }) => [id, amount_due]));
  const paidBackPerUnit = (had: KeptLine, discount: number) =>
    Math.max(0, units.fromMinor(had.line.unit_price - had.paid / had.quantity) - discount);

  const discounts: Discounts = {};
  for (const [index, { id, unit_price, quantity }] of amendment.cart.lines.entries()) {
    const line = sale.copyIn(order, id)?.line;
    if (!line) continue;
    const [key, onLine, adjusted] =
      line instanceof OrderLine
        ? [goodsLineId(line), line.quantity, adjustedUnits(line)]
        : [shippingLineId(line), 1, 1];
    const earlier = perUnit[key] ?? 0;
    const { discount } = amendment.price.lines[index];
    const had = before.get(id);

    // What Couponry does not ask back is a discount too, except for money that was paid back, which Vendure's total
    // has never lost.
    const allowance = units.fromMinor(unit_price * quantity - discount - (had?.paid ?? 0) - (due.get(id) ?? 0));
    const paidBack = had?.quantity ? paidBackPerUnit(had, earlier) * Math.min(quantity, had.quantity) : 0;
    const onKeptUnits = units.fromMinor(discount) + Math.max(0, Math.round(allowance - paidBack));

    // Units that were refunded but not cancelled stay on Vendure's line, at the price that they had.
    const refunded = Math.max(0, onLine - quantity);
    discounts[key] = ((onKeptUnits + refunded * earlier) * adjusted) / (quantity + refunded);
  }
  return discounts;
}
