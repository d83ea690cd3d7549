import type { Schemas } from "@couponry/sdk";
import { Injectable } from "@nestjs/common";
import { type ID, Logger, type Order, OrderService, type Promotion, type RequestContext } from "@vendure/core";
import { CartService } from "./cart.service";
import type { CouponryOrder } from "./couponry-order.entity";
import { Engine } from "./engine";
import { unitsPerMinorUnit } from "./minor-units";
import { LOG_CONTEXT } from "./options";
import { OrderRecords } from "./order-records";

/** The discount on each of an order's lines, by the line's id in Couponry and in Vendure's units. */
export type Discounts = Record<string, number>;

/** Vendure tests a promotion several times for each line, and all those tests share this. */
interface Calculation {
  adjustmentSource: string;
  record: CouponryOrder | null;
  request?: string;
  quote?: Schemas["Price"] | null;
}

export function isOpen(order: Order): boolean {
  return ["Created", "AddingItems", "Draft"].includes(order.state);
}

export function discountsOf(price: Schemas["Price"] | null | undefined, order: Order): Discounts {
  const scale = unitsPerMinorUnit(order.currencyCode);
  return Object.fromEntries(price?.lines.map(({ id, discount }) => [id, discount * scale]) ?? []);
}

/** Prices open orders with quotes, and every other order as its hold was priced. */
@Injectable()
export class PricingService {
  private readonly calculations = new WeakMap<Order, Calculation>();

  constructor(
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly records: OrderRecords,
    private readonly orders: OrderService,
  ) {}

  async discounts(ctx: RequestContext, order: Order, promotion: Promotion): Promise<Discounts> {
    const adjustmentSource = promotion.getSourceId();
    const calculation = this.calculations.get(order) ?? {
      adjustmentSource,
      record: await this.records.find(ctx, order.id),
    };
    this.calculations.set(order, calculation);
    // A second promotion with the same condition would give every discount twice.
    if (calculation.adjustmentSource !== adjustmentSource) return {};
    if (!isOpen(order)) return discountsOf(calculation.record?.hold, order);

    const signedIn = Boolean(calculation.record?.signedIn || ctx.activeUserId);
    const body = {
      ...(await this.carts.describe(ctx, order)),
      automatic: true,
      codes: calculation.record?.codes,
      coupon_ids: signedIn ? undefined : [],
    };
    const request = JSON.stringify(body);
    // After one failure it does not ask again, so that the shopper waits for one timeout at most.
    if (request !== calculation.request && calculation.quote !== null) {
      calculation.request = request;
      calculation.quote = await this.quote(body);
      await this.records.write(ctx, order.id, { quote: calculation.quote, adjustmentSource, signedIn });
    }
    return discountsOf(calculation.quote, order);
  }

  async reprice(ctx: RequestContext, orderId: ID): Promise<Order> {
    const order = await this.orders.findOne(ctx, orderId);
    if (!order) throw new Error(`The order ${orderId} is not in this channel`);
    return this.orders.applyPriceAdjustments(ctx, order);
  }

  async forgetQuote(ctx: RequestContext, order: Order): Promise<void> {
    await this.records.write(ctx, order.id, { quote: null });
  }

  private async quote(body: Schemas["QuoteRequest"]): Promise<Schemas["Price"] | null> {
    try {
      if (unitsPerMinorUnit(body.cart.currency) < 1) {
        throw new Error(`the precision of Vendure's MoneyStrategy is too low for ${body.cart.currency}`);
      }
      return await this.engine.forShopper.post("/v1/quotes", { body });
    } catch (error) {
      Logger.warn(`The order ${body.order_id} is shown without discounts: ${error}`, LOG_CONTEXT);
      return null;
    }
  }
}
