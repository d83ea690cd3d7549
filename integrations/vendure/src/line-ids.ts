import type { OrderLine, ShippingLine } from "@vendure/core";

export function goodsLineId(line: OrderLine): string {
  return String(line.id);
}

/** Vendure numbers its two kinds of line separately, and Couponry has one list of them. */
export function shippingLineId(line: ShippingLine): string {
  return `shipping-${line.id}`;
}
