import { randomUUID } from "node:crypto";
import { amendOrder, changeTo, confirmHold, readPaidOrder, type Schemas } from "@couponry/sdk";
import { Injectable, type OnModuleInit } from "@nestjs/common";
import { DEFAULT_CHANNEL_CODE } from "@vendure/common/lib/shared-constants";
import {
  EventBus,
  IllegalOperationError,
  type Order,
  OrderLine,
  OrderLineEvent,
  type RequestContext,
} from "@vendure/core";
import { amendedDiscounts, type Trial } from "./amended-discounts";
import { CartService } from "./cart.service";
import type { CouponryOrder } from "./couponry-order.entity";
import type { Discounts } from "./discounts";
import { Engine } from "./engine";
import { OrderRecords } from "./order-records";
import { inCurrency } from "./request-currency";
import type { Sale } from "./sale";
import { SaleService } from "./sale.service";
import { unitsOf } from "./units";

/** Prices a modification of a paid order with a dry run. The order's job makes the amendment once that has committed. */
@Injectable()
export class AmendmentService implements OnModuleInit {
  /** Vendure has overwritten the earlier quantities by the time that it prices an order. */
  private readonly grown = new WeakSet<Order>();

  constructor(
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly sales: SaleService,
    private readonly records: OrderRecords,
    private readonly events: EventBus,
  ) {}

  onModuleInit(): void {
    this.events.registerBlockingEventHandler({
      id: "couponry-additions",
      event: OrderLineEvent,
      handler: ({ order, type }) => {
        if (type === "updated") this.grown.add(order);
      },
    });
  }

  /** Gives nothing if the order only loses units, since those are refunded at the price that was paid. */
  async price(
    ctx: RequestContext,
    order: Order,
    record: CouponryOrder,
    perUnit: Discounts,
  ): Promise<Discounts | undefined> {
    const earlier = (record.amendment ?? record.hold ?? record.unheld)?.cart;
    if (!record.paid || !earlier) return undefined;
    const sale = await this.sales.load(ctx, record.orderId, order);
    const cart = await this.cartOf(ctx, sale, order, earlier);
    const change = changeTo({ lines: earlier.lines.map((line) => ({ line, quantity: line.quantity })) }, cart);
    if (!this.grown.has(order) && !(change && "amendment" in change)) return undefined;

    const trial = await this.tryOut(record, cart).catch((error) => {
      // Vendure reads a message as a template, in which braces are variables.
      throw new IllegalOperationError(`Couponry could not price this change. ${error.message}`.replace(/[{}]/g, ""));
    });
    if (!trial) return undefined;
    const amendment = { amendment_id: randomUUID(), cart };
    await this.records.write(ctx, record.orderId, { amendment, quote: trial.amendment.price });
    return amendedDiscounts(trial, sale, order, perUnit);
  }

  private async tryOut({ hold }: CouponryOrder, cart: Schemas["Cart"]): Promise<Trial | undefined> {
    if (!hold) throw new Error("It has not heard of the payment yet");
    const couponry = this.engine.forShopper;
    if ("refusal" in (await confirmHold(couponry, hold.id))) return undefined;
    const paid = await readPaidOrder(couponry, hold);
    return { paid, amendment: await amendOrder(couponry, paid, cart, { dry_run: true }) };
  }

  /** A line that the order had keeps its tags and its floor, so that a change to the catalogue does not reprice it. */
  private async cartOf(
    admin: RequestContext,
    sale: Sale,
    modified: Order,
    earlier: Schemas["Cart"],
  ): Promise<Schemas["Cart"]> {
    const { channels } = sale.whole;
    const storefront = channels.find(({ code }) => code !== DEFAULT_CHANNEL_CODE) ?? channels[0];
    const ctx = inCurrency(admin.copy(storefront), modified.currencyCode);
    const units = unitsOf(earlier);
    const known = new Map(earlier.lines.map((line) => [line.id, line]));
    const lines: Schemas["CartLine"][] = [];
    for (const id of [...sale.goods.keys(), ...sale.shipping.keys()]) {
      const quantity = sale.keptUnits(id);
      if (quantity === 0) continue;
      const own = sale.copyIn(modified, id);
      const { order, line } = own ?? sale.copiesOf(id)[0];
      const described =
        known.get(id) ??
        (await (line instanceof OrderLine
          ? this.carts.goodsLine(ctx, line, units)
          : this.carts.shippingLine(ctx, order, line, units)));
      if (!described) continue;
      lines.push({
        ...described,
        id,
        quantity,
        unit_price: own ? units.toMinor(line.listPrice) : described.unit_price,
      });
    }
    return { ...earlier, lines };
  }
}
