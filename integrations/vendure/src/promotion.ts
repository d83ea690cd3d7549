import {
  AdjustmentType,
  LanguageCode,
  Logger,
  PromotionCondition,
  PromotionLineAction,
  PromotionShippingAction,
} from "@vendure/core";
import { adjustedUnits } from "./discounts";
import { goodsLineId, shippingLineId } from "./line-ids";
import { LOG_CONTEXT } from "./options";
import { PricingService } from "./pricing.service";
import { QuoteService } from "./quote.service";

const ACTION_CODES = { goods: "couponry_goods", shipping: "couponry_shipping" };

let pricing: PricingService;
let quotes: QuoteService;

export const couponryCondition = new PromotionCondition({
  code: "couponry",
  description: [{ languageCode: LanguageCode.en, value: "Ask Couponry for discounts" }],
  args: {},
  // Before Vendure's own promotions, since Couponry discounts list prices and Vendure would cut a later discount short.
  priorityValue: -1000,
  init(injector) {
    pricing = injector.get(PricingService);
    quotes = injector.get(QuoteService);
  },
  async check(_ctx, order, _args, promotion) {
    if (!Object.values(ACTION_CODES).every((code) => promotion.actions.some((action) => action.code === code))) {
      Logger.error(`The promotion "${promotion.name}" gives nothing until it has both Couponry actions`, LOG_CONTEXT);
      return false;
    }
    return pricing.discounts(order, promotion);
  },
});

export const goodsAction = new PromotionLineAction({
  code: ACTION_CODES.goods,
  description: [{ languageCode: LanguageCode.en, value: "Take Couponry's discounts off goods" }],
  args: {},
  conditions: [couponryCondition],
  execute(_ctx, line, _args, state, promotion) {
    const discount = state.couponry.discounts[goodsLineId(line)] ?? 0;
    if (state.couponry.isOpen || discount === 0) return -discount;
    // Vendure spreads an adjustment over the units that were placed. It would round this one, and cap it at the price
    // of the units that are left, which would make them dearer.
    const units = adjustedUnits(line);
    line.adjustments.push({
      type: AdjustmentType.PROMOTION,
      adjustmentSource: promotion.getSourceId(),
      description: promotion.name,
      amount: -Math.min(discount, line.listPrice * units),
      data: { couponryUnits: units },
    });
    return 0;
  },
  onDeactivate: (ctx, order) => quotes.forget(ctx, order),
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
