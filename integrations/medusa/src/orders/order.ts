import { CouponryError, PriceChangedError, type Schemas, ShopUnits } from "@couponry/sdk";
import { Modules, OrderChangeStatus } from "@medusajs/framework/utils";
import { GOODS_FIELDS, type Goods, type Numeric, showsDiscounts } from "../lines";
import type { OrderRecord } from "../modules/couponry/order-records";
import { couponryOf, loggerOf, type Scope, select } from "../scope";

export const LOCK_WAIT_SECONDS = 30;

export interface Order extends Goods {
  id: string;
  display_id: number;
  version: number;
  status: string;
  credit_lines?: { amount: Numeric; metadata?: { created_in_version?: number } | null }[];
}

export interface OrderChange {
  id: string;
  order_id: string;
  version: number;
  status: string;
  change_type: string | null;
  carry_over_promotions: boolean | null;
}

// With `total`, Medusa also works out each line's.
const ORDER_FIELDS = [...GOODS_FIELDS, "id", "display_id", "version", "status", "total", "credit_lines.*"];
const CHANGE_FIELDS = [
  "id",
  "order_id",
  "version",
  "status",
  "change_type",
  "carry_over_promotions",
  "exchange_id",
  "claim_id",
  "return_id",
];

export async function findOrder(scope: Scope, id: string): Promise<Order | undefined> {
  return (await select<Order>(scope, "order", ORDER_FIELDS, { id }))[0];
}

export async function findChange(scope: Scope, filters: Record<string, unknown>): Promise<OrderChange | undefined> {
  return (await select<OrderChange>(scope, "order_change", CHANGE_FIELDS, filters))[0];
}

/** Medusa lets an order have one such change at a time. */
export function findOpenChange(scope: Scope, filters: Record<string, string>): Promise<OrderChange | undefined> {
  return findChange(scope, { ...filters, status: [OrderChangeStatus.PENDING, OrderChangeStatus.REQUESTED] });
}

export async function markDue(scope: Scope, orderIds: string[]): Promise<void> {
  type Link = { order_id: string; cart_id: string };
  for (const link of await select<Link>(scope, "order_cart", ["order_id", "cart_id"], { order_id: orderIds })) {
    await couponryOf(scope).orders.markDue(link.order_id, link.cart_id);
  }
}

/** Runs `work` for one caller at a time, unless Couponry has no part in the order. */
export function withOrder<T>(
  scope: Scope,
  orderId: string,
  work: (record: OrderRecord, order: Order) => Promise<T>,
): Promise<T | undefined> {
  const { orders } = couponryOf(scope);
  const readAndWork = async () => {
    // The record comes first, so that a change after it leaves the order due.
    const record = await orders.find(orderId);
    const order = record && (await findOrder(scope, orderId));
    if (record && !order) await orders.markReported(record);
    return record && order && work(record, order);
  };
  return scope.resolve(Modules.LOCKING).execute(`couponry:${orderId}`, readAndWork, { timeout: LOCK_WAIT_SECONDS });
}

/** Whether it was bought with a discount of Couponry's. Until Couponry has heard of it, only its lines say so. */
export function hasOffers(record: OrderRecord | undefined, order: Order): boolean {
  return Boolean(record?.hold?.discount) || showsDiscounts(order);
}

/** An order keeps the step that it was bought with. */
export function unitsOfOrder({ cart }: Schemas["Redemption"]): ShopUnits {
  return new ShopUnits(cart.currency, { step: cart.discount_step ?? 1 });
}

/** Couponry's reason, if sending the same again would get the same answer. Any other error is thrown on. */
export function finalRefusal(error: unknown): string {
  if (error instanceof PriceChangedError) return "price_changed";
  if (error instanceof CouponryError && [409, 422].includes(error.status)) return error.code;
  throw error;
}

/** Writes to the log, and to the notifications in Medusa's admin. */
export async function tellStaff(scope: Scope, order: Order, what: string, reason: string): Promise<void> {
  const description = `Couponry's ledger will not have ${what} #${order.display_id} (${reason}).`;
  loggerOf(scope).error(description);
  await scope
    .resolve(Modules.NOTIFICATION)
    .createNotifications({ to: "", channel: "feed", template: "admin-ui", data: { title: "Couponry", description } })
    .catch((error) => loggerOf(scope).warn(`The admin's notification could not be created: ${error}`));
}
