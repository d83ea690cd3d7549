import {
  AdjustmentType,
  LanguageCode,
  Logger,
  PromotionCondition,
  PromotionLineAction,
  PromotionShippingAction,
} from "@vendure/core";
import { goodsLineId, shippingLineId } from "./line-ids";
import { LOG_CONTEXT } from "./options";
import { PricingService } from "./pricing.service";

const ACTION_CODES = { goods: "couponry_goods", shipping: "couponry_shipping" };

let pricing: PricingService;

export const couponryCondition = new PromotionCondition({
  code: "couponry",
  description: [{ languageCode: LanguageCode.en, value: "Ask Couponry for discounts" }],
  args: {},
  // Before Vendure's own promotions, since Couponry discounts list prices and Vendure would cut a later discount short.
  priorityValue: -1000,
  init(injector) {
    pricing = injector.get(PricingService);
  },
  async check(ctx, order, _args, promotion) {
    if (!Object.values(ACTION_CODES).every((code) => promotion.actions.some((action) => action.code === code))) {
      Logger.error(`The promotion "${promotion.name}" gives nothing until it has both Couponry actions`, LOG_CONTEXT);
      return false;
    }
    return { discounts: await pricing.discounts(ctx, order, promotion) };
  },
});

export const goodsAction = new PromotionLineAction({
  code: ACTION_CODES.goods,
  description: [{ languageCode: LanguageCode.en, value: "Take Couponry's discounts off goods" }],
  args: {},
  conditions: [couponryCondition],
  execute(_ctx, line, _args, state, promotion) {
    const discount = state.couponry.discounts[goodsLineId(line)] ?? 0;
    if (discount <= line.listPrice * line.quantity || line.quantity >= line.orderPlacedQuantity) return -discount;
    // Units were taken off a placed order. Vendure spreads an adjustment over the units that were placed, but would cap
    // this one at the price of those that are left, which would make them dearer.
    line.adjustments.push({
      type: AdjustmentType.PROMOTION,
      adjustmentSource: promotion.getSourceId(),
      description: promotion.name,
      amount: -discount,
      data: {},
    });
    return 0;
  },
  onDeactivate: (ctx, order) => pricing.forgetQuote(ctx, order),
});

export const shippingAction = new PromotionShippingAction({
  code: ACTION_CODES.shipping,
  description: [{ languageCode: LanguageCode.en, value: "Take Couponry's discounts off shipping" }],
  args: {},
  conditions: [couponryCondition],
  // Shipping can become cheaper after the hold, and Vendure would let its price go below zero.
  execute: (_ctx, line, _order, _args, state) =>
    -Math.min(state.couponry.discounts[shippingLineId(line)] ?? 0, line.listPrice),
});
