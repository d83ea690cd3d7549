import { type PaidOrder, readPaidOrder, refundOrder } from "@couponry/sdk";
import { OrderChangeStatus } from "@medusajs/framework/utils";
import type { OrderRecord } from "../modules/couponry/order-records";
import { couponryOf, type Scope } from "../scope";
import { sendAmendment } from "./amendments";
import { confirmOrder } from "./confirmation";
import { findChange, type Order } from "./order";
import { nextRefund } from "./refunds";

const MOST_REFUNDS_PER_REPORT = 100;

/**
 * Sends the confirmation, the priced change and the refunds that Couponry lacks, and gives the order as it then has it.
 * It compares the two sides, so it can be repeated or cut short at any point.
 */
export async function catchUp(scope: Scope, record: OrderRecord, order: Order): Promise<PaidOrder | undefined> {
  const { forOrders } = couponryOf(scope);
  const hold = await confirmOrder(scope, record, order);
  if (!hold) return undefined;
  let paid = await readPaidOrder(forOrders, hold);

  // This comes before the refunds, because Couponry had heard of all earlier ones when it priced the change.
  const priced = record.priced_change;
  const change = priced && (await findChange(scope, { id: priced.changeId, status: OrderChangeStatus.CONFIRMED }));
  if (priced && change?.carry_over_promotions && change.version <= order.version) {
    await sendAmendment(scope, record, order, paid, { cart: priced.cart, version: change.version });
    paid = await readPaidOrder(forOrders, hold);
  }

  for (let made = 0; made < MOST_REFUNDS_PER_REPORT; made++) {
    const refund = nextRefund(record, order, paid);
    if (!refund) return paid;
    await refundOrder(forOrders, paid, refund.lines, refund.id);
    paid = await readPaidOrder(forOrders, hold);
  }
  throw new Error(`The order has more than ${MOST_REFUNDS_PER_REPORT} refunds to send`);
}
