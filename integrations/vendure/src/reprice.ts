import type { ID, Order, OrderService, RequestContext } from "@vendure/core";
import { inCurrency } from "./request-currency";

export async function reprice(orders: OrderService, ctx: RequestContext, orderId: ID): Promise<Order> {
  const order = await orders.findOne(ctx, orderId);
  if (!order) throw new Error(`The order ${orderId} is not in this channel`);
  // Vendure would change the order to the request's currency.
  return orders.applyPriceAdjustments(inCurrency(ctx, order.currencyCode), order);
}
