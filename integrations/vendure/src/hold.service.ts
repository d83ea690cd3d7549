import { CouponryError, holdQuoted, PriceChangedError, type Schemas } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import { Logger, type Order, type OrderLine, type RequestContext, type ShippingLine } from "@vendure/core";
import { CartService, type DescribedOrder } from "./cart.service";
import { Engine } from "./engine";
import { goodsLineId, shippingLineId } from "./line-ids";
import { type CouponryPluginOptions, LOG_CONTEXT, OPTIONS } from "./options";
import { OrderRecords } from "./order-records";
import { type Discounts, discountsOf, PricingService } from "./pricing.service";

/** What a storefront finds in `transitionError` or `eligibilityCheckerMessage`. */
export const CHECKOUT_REFUSALS = {
  priceChanged: "Your discounts have changed. Please check the new total.",
  unavailable: "Your discounts cannot be reserved right now. Please try again shortly.",
  holdLost: "Your discounts are no longer reserved. Please go back to your cart.",
} as const;

/** Reserves an order's discounts while the shopper pays. */
@Injectable()
export class HoldService {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly pricing: PricingService,
    private readonly records: OrderRecords,
  ) {}

  /** Holds exactly the discounts that the order shows, or gives the reason why it must not go to payment. */
  async hold(ctx: RequestContext, order: Order): Promise<string | undefined> {
    const record = await this.records.find(ctx, order.id);
    if (!record) return undefined;
    const shown = shownDiscounts(order, record.adjustmentSource);
    if (Object.values(shown).every((discount) => discount === 0)) return undefined;

    const quoted = discountsOf(record.quote, order);
    if (record.quote && Object.entries(shown).every(([id, discount]) => discount === (quoted[id] ?? 0))) {
      const outcome = await this.place(ctx, order, await this.carts.describe(ctx, order), record.quote);
      if (outcome === "held") return undefined;
      if (outcome === "unavailable") return CHECKOUT_REFUSALS.unavailable;
    }
    await this.pricing.reprice(ctx, order.id);
    return CHECKOUT_REFUSALS.priceChanged;
  }

  /** Places a lapsed hold again, or gives the reason why the shopper must not be charged. */
  async renew(ctx: RequestContext, order: Order): Promise<string | undefined> {
    const record = await this.records.find(ctx, order.id);
    if (!record?.hold || !record.quote || record.paid) return undefined;
    const { hold, quote } = record;
    if (Date.parse(hold.expires_at) > Date.now()) return undefined;
    const outcome = await this.place(ctx, order, hold, quote);
    if (outcome === "held") return undefined;
    return outcome === "refused" ? CHECKOUT_REFUSALS.holdLost : CHECKOUT_REFUSALS.unavailable;
  }

  async release(ctx: RequestContext, order: Order): Promise<void> {
    const record = await this.records.find(ctx, order.id);
    if (!record?.hold || record.paid) return;
    await this.records.write(ctx, order.id, { hold: null });
    await this.releaseInCouponry(record.hold);
  }

  private async place(
    ctx: RequestContext,
    order: Order,
    { order_id, customer_id, cart }: DescribedOrder,
    quote: Schemas["Price"],
  ): Promise<"held" | "refused" | "unavailable"> {
    const request = { order_id, customer_id, cart, hold_seconds: this.options.holdSeconds ?? 1800 };
    let hold: Schemas["Redemption"];
    try {
      hold = await holdQuoted(this.engine.forShopper, request, quote);
    } catch (error) {
      if (error instanceof PriceChangedError || (error instanceof CouponryError && error.status === 409)) {
        return "refused";
      }
      Logger.warn(`The discounts of the order ${order.code} could not be held: ${error}`, LOG_CONTEXT);
      return "unavailable";
    }
    await this.records.write(ctx, order.id, { hold });
    return "held";
  }

  /** This is not retried. A hold lapses by itself, and a late release could hit the order's next attempt to pay. */
  private async releaseInCouponry({ id, order_id }: Schemas["Redemption"]): Promise<void> {
    try {
      await this.engine.forShopper.post("/v1/redemptions/{id}/release", { params: { path: { id } } });
    } catch (error) {
      Logger.warn(`The hold of the order ${order_id} is left to lapse: ${error}`, LOG_CONTEXT);
    }
  }
}

function shownDiscounts(order: Order, source: string | null): Discounts {
  const discountOn = ({ adjustments }: OrderLine | ShippingLine) =>
    adjustments.reduce((sum, each) => (each.adjustmentSource === source ? sum - each.amount : sum), 0);
  return Object.fromEntries([
    ...order.lines.map((line) => [goodsLineId(line), discountOn(line)]),
    ...order.shippingLines.map((line) => [shippingLineId(line), discountOn(line)]),
  ]);
}
