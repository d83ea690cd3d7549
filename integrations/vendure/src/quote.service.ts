import type { Schemas } from "@couponry/sdk";
import { Injectable } from "@nestjs/common";
import { Logger, type Order, type RequestContext } from "@vendure/core";
import { CartService } from "./cart.service";
import type { CouponryOrder } from "./couponry-order.entity";
import { type Discounts, quotedDiscounts } from "./discounts";
import { Engine } from "./engine";
import { HoldService } from "./hold.service";
import { LOG_CONTEXT } from "./options";
import { OrderRecords } from "./order-records";

/** Prices open orders. */
@Injectable()
export class QuoteService {
  constructor(
    private readonly engine: Engine,
    private readonly carts: CartService,
    private readonly records: OrderRecords,
    private readonly holds: HoldService,
  ) {}

  /** Vendure tests a promotion several times for each line. This quotes again only if the cart has changed in between. */
  quoter(ctx: RequestContext, order: Order, record: CouponryOrder | null): (source: string) => Promise<Discounts> {
    const signedIn = Boolean(record?.signedIn || ctx.activeUserId);
    let lastRequest: string | undefined;
    let quote: Schemas["Price"] | null | undefined;
    return async (adjustmentSource) => {
      const body = {
        ...(await this.carts.describe(ctx, order)),
        automatic: true,
        codes: record?.codes,
        coupon_ids: signedIn ? undefined : [],
      };
      const request = JSON.stringify(body);
      // After one failure it does not ask again, so that the shopper waits for one timeout at most.
      if (request !== lastRequest && quote !== null) {
        lastRequest = request;
        quote = await this.quote(body);
        // An open order has a hold if a gateway has tried the move to payment. It must not outlive its price.
        await this.records.write(ctx, order.id, { quote, adjustmentSource, signedIn, ...(!quote && { hold: null }) });
        if (quote && record?.hold && fingerprint(record.hold, record.hold) !== fingerprint(body, quote)) {
          await this.holds.release(ctx, order);
        }
      }
      return quotedDiscounts(quote, order);
    };
  }

  /** For an order to which Couponry's promotion has stopped applying. */
  async forget(ctx: RequestContext, order: Order): Promise<void> {
    const record = await this.records.find(ctx, order.id);
    if (!record || record.paid) return;
    await this.records.write(ctx, order.id, { quote: null });
    await this.holds.release(ctx, order);
  }

  private async quote(body: Schemas["QuoteRequest"]): Promise<Schemas["Price"] | null> {
    try {
      return await this.engine.forShopper.post("/v1/quotes", { body });
    } catch (error) {
      Logger.warn(`The order ${body.order_id} is shown without discounts: ${error}`, LOG_CONTEXT);
      return null;
    }
  }
}

function fingerprint({ customer_id, cart }: Schemas["QuoteRequest"], { lines, applied }: Schemas["Price"]): string {
  return JSON.stringify([
    customer_id,
    cart.currency,
    cart.lines.map(({ id, unit_price, quantity }) => [id, unit_price, quantity]),
    lines.map(({ discount }) => discount),
    applied.map(({ template_id, code }) => [template_id, code ?? null]),
  ]);
}
