import type { MedusaContainer } from "@medusajs/framework/types";
import { markDue } from "../orders/order";
import { reportOrder } from "../orders/reports";
import { couponryOf, type Scope, select } from "../scope";

const ORDERS_PER_PAGE = 500;
const ORDERS_PER_RUN = 500;
// Medusa deletes a new order again if its payment fails, and locks a cart for this long while it completes it.
const COMPLETION_MS = 2 * 60 * 1000;

/** Tells Couponry of the orders whose events were lost, or came while it was down. */
export default async function reportOrders(container: MedusaContainer): Promise<void> {
  await markChangedOrdersDue(container);
  for (const orderId of await couponryOf(container).orders.dueOrderIds(ORDERS_PER_RUN)) {
    if ((await reportOrder(container, orderId)) === "outage") return;
  }
}

export const config = { name: "couponry-report-orders", schedule: { cron: "* * * * *", concurrency: "forbid" } };

async function markChangedOrdersDue(scope: Scope): Promise<void> {
  const { orders } = couponryOf(scope);
  const updated_at = { $gte: await orders.scannedUntil(), $lt: new Date(Date.now() - COMPLETION_MS) };
  if (updated_at.$lt <= updated_at.$gte) return;
  const pagination = { take: ORDERS_PER_PAGE, order: { id: "ASC" } };
  let ids: string[] = [];
  do {
    const filters = { updated_at, id: { $gt: ids.at(-1) ?? "" } };
    ids = (await select<{ id: string }>(scope, "order", ["id"], filters, pagination)).map(({ id }) => id);
    if (ids.length > 0) await markDue(scope, ids);
  } while (ids.length === ORDERS_PER_PAGE);
  await orders.setScannedUntil(updated_at.$lt);
}
