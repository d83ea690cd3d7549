import { Injectable } from "@nestjs/common";
import { HistoryEntryType, type OrderLineInput } from "@vendure/common/lib/generated-types";
import { type ID, idsAreEqual, Order, type RequestContext, TransactionalConnection } from "@vendure/core";
import { OrderHistoryEntry } from "@vendure/core/dist/entity/history-entry/order-history-entry.entity";
import { In } from "typeorm";
import { Sale } from "./sale";

/** Reads a sale's orders, whichever channels they are in. */
@Injectable()
export class SaleService {
  constructor(private readonly connection: TransactionalConnection) {}

  /** The lines of `unsaved`, which is one of the orders, are used in place of those in the database. */
  async load(ctx: RequestContext, id: ID, unsaved?: Order): Promise<Sale> {
    const orders = await this.connection.getRepository(ctx, Order).find({
      where: [{ id }, { aggregateOrderId: id }],
      relations: { channels: true, lines: true, shippingLines: true, payments: { refunds: { lines: true } } },
      relationLoadStrategy: "query",
    });
    for (const order of orders) {
      order.lines.sort((one, other) => String(one.id).localeCompare(String(other.id), "en", { numeric: true }));
      if (!idsAreEqual(order.id, unsaved?.id)) continue;
      Object.assign(order, { lines: unsaved?.lines, shippingLines: unsaved?.shippingLines });
    }
    const whole = orders.find((order) => idsAreEqual(order.id, id));
    if (!whole) throw new Error(`There is no order ${id}`);
    const parts = orders.filter((order) => order !== whole);
    return new Sale(whole, parts, await this.cancelledUnits(ctx, orders));
  }

  /** A line's quantity cannot tell, since units may also have been added. */
  private async cancelledUnits(ctx: RequestContext, orders: Order[]): Promise<Map<string, number>> {
    const entries = await this.connection.getRepository(ctx, OrderHistoryEntry).find({
      where: { order: { id: In(orders.map(({ id }) => id)) }, type: HistoryEntryType.ORDER_CANCELLATION },
    });
    const cancelled = new Map<string, number>();
    for (const { orderLineId, quantity } of entries.flatMap(({ data }): OrderLineInput[] => data.lines)) {
      cancelled.set(String(orderLineId), (cancelled.get(String(orderLineId)) ?? 0) + quantity);
    }
    return cancelled;
  }
}
