import type { Schemas } from "@couponry/sdk";
import { Parent, ResolveField, Resolver } from "@nestjs/graphql";
import { Ctx, Order, RequestContext } from "@vendure/core";
import { OrderRecords } from "./order-records";
import { saleIdOf } from "./sale";
import { SaleService } from "./sale.service";
import { sum } from "./sum";
import { unitsOf } from "./units";

@Resolver("Order")
export class OrderResolver {
  constructor(
    private readonly records: OrderRecords,
    private readonly sales: SaleService,
  ) {}

  /** Reads the quote that priced the order, so that showing an order never waits for Couponry. */
  @ResolveField()
  async couponry(@Ctx() ctx: RequestContext, @Parent() order: Order) {
    const record = await this.records.find(ctx, saleIdOf(order));
    const isSellers = order.aggregateOrderId != null;
    const quote = isSellers && record?.quote ? await this.sellersPart(ctx, order, record.quote) : record?.quote;
    const units = unitsOf({ currency: order.currencyCode });
    const money = (amount?: number | null) => amount && units.fromMinor(amount);
    const refused = (quote?.unusable ?? []).map(({ name, code, coupon_id, reason, shortfall, missing = [] }) => ({
      name,
      code,
      couponId: coupon_id,
      reason,
      missingSpend: reason === "below_min_spend" ? money(shortfall) : null,
      missingQuantity: reason === "below_min_quantity" ? shortfall : null,
      missing: missing.map(({ quantity = 1, skus = [], tags }) => ({
        quantity,
        skus,
        tags: { all: [], any: [], none: [], ...tags },
      })),
    }));
    return {
      priced: Boolean(quote),
      codes: isSellers ? [] : (record?.codes ?? []),
      applied: (quote?.applied ?? []).map(({ name, code, coupon_id, amount, next_tier_shortfall }) => ({
        name,
        code,
        couponId: coupon_id,
        amount: money(amount),
        nextTierShortfall: money(next_tier_shortfall),
      })),
      refused,
      giftsDue: refused.filter(({ reason }) => reason === "gift_due"),
    };
  }

  /** A seller learns nothing of the other sellers' offers, or of anybody's codes. */
  private async sellersPart(
    ctx: RequestContext,
    order: Order,
    quote: Schemas["Price"],
  ): Promise<Pick<Schemas["Price"], "applied" | "unusable">> {
    const sale = await this.sales.load(ctx, saleIdOf(order));
    const shares = quote.lines.filter(({ id }) => sale.copyIn(order, id)).flatMap(({ allocations }) => allocations);
    const applied = quote.applied.map(({ name, template_id }) => ({
      name,
      template_id,
      amount: sum(shares, (share) => (share.template_id === template_id ? share.amount : 0)),
    }));
    return { applied: applied.filter(({ amount }) => amount > 0), unusable: [] };
  }
}
