import assert from "node:assert/strict";
import { Order, OrderService, OrderStateMachine, RequestContextService, TransactionalConnection } from "@vendure/core";
import type { Shop } from "./shop";

// These make the calls that Vendure's plug-ins for Stripe and Mollie make, in the same contexts.

/** Mollie's asks whether the order could go to payment, and leaves it where it is. */
export async function tryGoingToPayment(shop: Shop, { code }: { code: string }): Promise<void> {
  const ctx = await shop.services.get(RequestContextService).create({ apiType: "shop" });
  const order = await shop.services.get(OrderService).findOneByCode(ctx, code);
  assert.ok(order);
  await shop.services.get(OrderStateMachine).transition(ctx, order, "ArrangingPayment");
}

/** The webhook of both, which comes after the card has been charged. Gives the order's state, or Vendure's error. */
export async function reportCharge(shop: Shop, shown: { code: string; totalWithTax: number }): Promise<string> {
  const orders = shop.services.get(OrderService);
  const webhook = await shop.services.get(RequestContextService).create({ apiType: "admin" });
  return shop.services.get(TransactionalConnection).withTransaction(webhook, async (ctx) => {
    const order = await orders.findOneByCode(ctx, shown.code);
    assert.ok(order);
    if (order.state !== "ArrangingPayment") {
      const moved = await orders.transitionToState(ctx, order.id, "ArrangingPayment");
      if (!(moved instanceof Order)) return moved.transitionError;
    }
    const metadata = { outcome: "Settled", charged: shown.totalWithTax };
    const paid = await orders.addPaymentToOrder(ctx, order.id, { method: "card", metadata });
    return paid instanceof Order ? paid.state : paid.message;
  });
}
