import assert from "node:assert/strict";
import {
  ChannelService,
  EntityHydrator,
  type Injector,
  Order,
  type OrderLine,
  type OrderSellerStrategy,
  OrderService,
  type RequestContext,
  type ShippingLine,
  type ShippingLineAssignmentStrategy,
  ShippingMethod,
  type SplitOrderContents,
  Surcharge,
  TransactionalConnection,
} from "@vendure/core";

/**
 * Works as Vendure's multi-vendor example does. What is in a second channel is that seller's, and each seller's order
 * is priced again in its channel, less a fee of 10%, and paid at once.
 */
export class Marketplace implements OrderSellerStrategy, ShippingLineAssignmentStrategy {
  private services!: Injector;

  init(services: Injector): void {
    this.services = services;
  }

  async setOrderLineSellerChannel(ctx: RequestContext, { productVariant }: OrderLine) {
    await this.services.get(EntityHydrator).hydrate(ctx, productVariant, { relations: ["channels"] });
    return productVariant.channels.find(({ id }) => id !== ctx.channelId);
  }

  async assignShippingLineToOrderLines(ctx: RequestContext, shipping: ShippingLine, order: Order) {
    const { channels } = await this.services
      .get(TransactionalConnection)
      .getEntityOrThrow(ctx, ShippingMethod, shipping.shippingMethod.id, { relations: ["channels"] });
    const seller = channels.find(({ id }) => id !== ctx.channelId);
    return order.lines.filter((line) => (line.sellerChannelId ?? undefined) === seller?.id);
  }

  splitOrder(_ctx: RequestContext, order: Order): SplitOrderContents[] {
    const sellerIds = new Set(order.lines.flatMap((line) => line.sellerChannelId ?? []));
    return [...sellerIds].map((channelId) => {
      const lines = order.lines.filter((line) => line.sellerChannelId === channelId);
      const shippingLines = order.shippingLines.filter(({ id }) => lines.some((line) => line.shippingLineId === id));
      return { channelId, state: "ArrangingPayment", lines, shippingLines };
    });
  }

  async afterSellerOrdersCreated(ctx: RequestContext, _whole: Order, parts: Order[]): Promise<void> {
    const orders = this.services.get(OrderService);
    const surcharges = this.services.get(TransactionalConnection).getRepository(ctx, Surcharge);
    for (const order of parts) {
      const listPrice = -Math.round(order.totalWithTax / 10);
      const fee = { order, listPrice, listPriceIncludesTax: true, sku: "FEE", description: "Fee", taxLines: [] };
      order.surcharges = [await surcharges.save(new Surcharge(fee))];
      const channel = await this.services.get(ChannelService).findOne(ctx, order.channels[0].id);
      const options = { recalculateShipping: false, recalculateShippingPromotions: true };
      await orders.applyPriceAdjustments(ctx.copy(channel), order, undefined, undefined, options);
      const paid = await orders.addPaymentToOrder(ctx, order.id, { method: "card", metadata: { outcome: "Settled" } });
      assert.ok(paid instanceof Order);
    }
  }
}
