import { type PaidOrder, type Schemas, shareRefund } from "@couponry/sdk";
import { OrderStatus } from "@medusajs/framework/utils";
import { unitsIn } from "../cart-lines";
import { linesOf, sum } from "../lines";
import type { OrderRecord } from "../modules/couponry/order-records";
import { type Order, unitsOfOrder } from "./order";

export interface DueRefund {
  lines: Schemas["Return"][];
  id?: string;
}

/** The next refund that brings Couponry closer to the order, or nothing if none is due. */
export function nextRefund(record: OrderRecord, order: Order, paid: PaidOrder): DueRefund | undefined {
  const lines = unitsBack(record, order, paid).filter(({ quantity }) => quantity > 0);
  return lines.length > 0 ? { lines } : nextCredit(record, order, paid);
}

/** A return counts once it is received, because one that is only requested can be cancelled, and a refund cannot. */
function unitsBack(record: OrderRecord, order: Order, paid: PaidOrder): { id: string; quantity: number }[] {
  const lines = new Map(linesOf(order).map((line) => [record.line_ids[line.id], line]));
  return paid.lines.map(({ line: { id }, quantity }) => {
    if (order.status === OrderStatus.CANCELED) return { id, quantity };
    const line = lines.get(id);
    // Units that were taken off the order, and not returned, are left to an amendment.
    if (!line || quantity > unitsIn(line, line.quantity)) return { id, quantity: 0 };
    return { id, quantity: quantity - unitsIn(line, line.notReturned) };
  });
}

/**
 * Medusa adds a credit line for money that is paid back beyond what it owes for returned goods. Couponry refunds the
 * same fraction of its own total, which leaves out tax that was added and lines that it never saw.
 */
function nextCredit(record: OrderRecord, order: Order, paid: PaidOrder): DueRefund | undefined {
  // Credit lines get new ids in each version of the order. Those from the cart, such as gift cards, have no version.
  const credits = new Map<string, number>();
  for (const { amount, metadata } of order.credit_lines ?? []) {
    const id = `credit-${metadata?.created_in_version}`;
    if (metadata?.created_in_version) credits.set(id, (credits.get(id) ?? 0) + Number(amount));
  }
  const refunded = new Set(paid.refunds.map(({ refund_id }) => refund_id));
  const worth =
    worthOfGoods(record, order, paid) - sum([...credits], ([id, amount]) => (refunded.has(id) ? amount : 0));
  const units = unitsOfOrder(paid.redemption);
  const paidInCouponry = units.fromMinor(sum(paid.lines, (line) => line.paid));

  for (const [id, credit] of credits) {
    if (refunded.has(id) || credit <= 0) continue;
    const amount = units.toMinor((paidInCouponry * credit) / Math.max(credit, worth), "nearest");
    const lines = shareRefund(paid.lines, amount, units.discountStep);
    if (lines.length > 0) return { id, lines };
  }
  return undefined;
}

/** Leaves out the units that an exchange has taken out of Couponry's order, though they are still on their way back. */
function worthOfGoods(record: OrderRecord, order: Order, paid: PaidOrder): number {
  const counted = new Map(paid.lines.map(({ line, quantity }) => [line.id, quantity]));
  return sum(linesOf(order), (line) => {
    const id = record.line_ids[line.id];
    const inMedusa = unitsIn(line, line.notReturned);
    return id && inMedusa > 0 ? (line.total * (counted.get(id) ?? 0)) / inMedusa : line.total;
  });
}
