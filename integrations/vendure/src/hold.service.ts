import { holdQuoted, isRefusal, renewHold, type Schemas } from "@couponry/sdk";
import { Inject, Injectable } from "@nestjs/common";
import { Logger, type Order, OrderService, type RequestContext } from "@vendure/core";
import { CartService } from "./cart.service";
import type { CouponryOrder } from "./couponry-order.entity";
import { isAnyDiscount, quotedDiscounts, shownDiscounts } from "./discounts";
import { Engine } from "./engine";
import { type CouponryPluginOptions, LOG_CONTEXT, OPTIONS } from "./options";
import { OrderRecords } from "./order-records";
import { OrderStages } from "./order-stages";
import { reprice } from "./reprice";

/** What a storefront finds in `transitionError` or `eligibilityCheckerMessage`. */
export const CHECKOUT_REFUSALS = {
  priceChanged: "Your discounts have changed. Please check the new total.",
  unavailable: "Your discounts cannot be reserved right now. Please try again shortly.",
  holdLost: "Your discounts are no longer reserved. Please go back to your cart.",
} as const;

type Outcome = "held" | "refused" | "unavailable";

/** Reserves an order's discounts while the shopper pays. */
@Injectable()
export class HoldService {
  constructor(
    @Inject(OPTIONS) private readonly options: CouponryPluginOptions,
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly records: OrderRecords,
    private readonly stages: OrderStages,
    private readonly orders: OrderService,
  ) {}

  /** Holds exactly the discounts that the order shows, or gives the reason why it must not go to payment. */
  async hold(ctx: RequestContext, order: Order): Promise<string | undefined> {
    const record = await this.records.find(ctx, order.id);
    if (!record || record.paid) return undefined;
    const outcome = await this.holdShown(ctx, order, record);
    // A gateway's webhook makes this move after the charge. The order's job tries the hold again once it is paid.
    const isBeforeCharge = ctx.apiType === "shop" || (order.state === "Draft" && ctx.activeUserId !== undefined);
    if (!isBeforeCharge) return undefined;
    if (outcome !== "refused" || !this.stages.isOpen(order, record)) return refusalFor(outcome);
    await reprice(this.orders, ctx, order.id);
    return CHECKOUT_REFUSALS.priceChanged;
  }

  /** Places a lapsed hold again, or gives the reason why the shopper must not be charged. */
  async renew(ctx: RequestContext, order: Order): Promise<string | undefined> {
    // A payment that does not come through the storefront has been taken already.
    if (ctx.apiType !== "shop") return undefined;
    const record = await this.records.find(ctx, order.id);
    if (!record || record.paid || this.stages.isOpen(order, record)) return undefined;
    const { hold, quote } = record;
    if (!hold || !quote) return refusalFor(await this.holdShown(ctx, order, record));
    return refusalFor(await this.keep(ctx, record, renewHold(this.engine.forShopper, hold, quote, this.duration)));
  }

  /** This is not retried. A hold lapses by itself, and a late release could hit the order's next attempt to pay. */
  async release(ctx: RequestContext, order: Order): Promise<void> {
    const record = await this.records.find(ctx, order.id);
    if (!record?.hold || record.paid) return;
    await this.records.write(ctx, order.id, { hold: null });
    try {
      await this.engine.forShopper.post("/v1/redemptions/{id}/release", { params: { path: { id: record.hold.id } } });
    } catch (error) {
      Logger.warn(`The hold of the order ${order.code} is left to lapse: ${error}`, LOG_CONTEXT);
    }
  }

  private get duration(): { hold_seconds: number } {
    return { hold_seconds: this.options.holdSeconds ?? 1800 };
  }

  private async holdShown(ctx: RequestContext, order: Order, record: CouponryOrder): Promise<Outcome> {
    const shown = shownDiscounts(order, record.adjustmentSource);
    if (!isAnyDiscount(shown)) return "held";
    const quoted = quotedDiscounts(record.quote, order);
    if (!record.quote || Object.entries(shown).some(([id, discount]) => discount !== (quoted[id] ?? 0)))
      return "refused";
    const request = { ...(await this.carts.describe(ctx, order)), ...this.duration };
    return this.keep(ctx, record, holdQuoted(this.engine.forShopper, request, record.quote));
  }

  private async keep(
    ctx: RequestContext,
    record: CouponryOrder,
    placing: Promise<Schemas["Redemption"]>,
  ): Promise<Outcome> {
    let hold: Schemas["Redemption"];
    try {
      hold = await placing;
    } catch (error) {
      if (isRefusal(error)) return "refused";
      Logger.warn(`The discounts of the order ${record.orderId} could not be held: ${error}`, LOG_CONTEXT);
      return "unavailable";
    }
    if (hold.id !== record.hold?.id) await this.records.write(ctx, record.orderId, { hold });
    return "held";
  }
}

function refusalFor(outcome: Outcome): string | undefined {
  return { held: undefined, refused: CHECKOUT_REFUSALS.holdLost, unavailable: CHECKOUT_REFUSALS.unavailable }[outcome];
}
