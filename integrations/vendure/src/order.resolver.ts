import { Parent, ResolveField, Resolver } from "@nestjs/graphql";
import { Ctx, Order, RequestContext } from "@vendure/core";
import { unitsPerMinorUnit } from "./minor-units";
import { OrderRecords } from "./order-records";

@Resolver("Order")
export class OrderResolver {
  constructor(private readonly records: OrderRecords) {}

  /** Reads the quote that priced the order, so that showing an order never waits for Couponry. */
  @ResolveField()
  async couponry(@Ctx() ctx: RequestContext, @Parent() order: Order) {
    const record = await this.records.find(ctx, order.id);
    const quote = record?.quote;
    const money = (amount?: number | null) => amount && amount * unitsPerMinorUnit(order.currencyCode);
    return {
      priced: Boolean(quote),
      codes: record?.codes ?? [],
      applied: (quote?.applied ?? []).map(({ name, code, coupon_id, amount, next_tier_shortfall }) => ({
        name,
        code,
        couponId: coupon_id,
        amount: money(amount),
        nextTierShortfall: money(next_tier_shortfall),
      })),
      refused: (quote?.unusable ?? []).map(({ name, code, coupon_id, reason, shortfall }) => ({
        name,
        code,
        couponId: coupon_id,
        reason,
        missingSpend: reason === "below_min_spend" ? money(shortfall) : null,
        missingQuantity: reason === "below_min_quantity" ? shortfall : null,
      })),
    };
  }
}
