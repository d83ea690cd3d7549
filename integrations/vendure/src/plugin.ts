import { PluginCommonModule, ScheduledTask, VendurePlugin } from "@vendure/core";
import { AmendmentService } from "./amendment.service";
import { CartService } from "./cart.service";
import { CodeResolver } from "./code.resolver";
import { CodeService } from "./code.service";
import { CouponryOrder } from "./couponry-order.entity";
import { Engine } from "./engine";
import { HoldService } from "./hold.service";
import { widenJsonColumns } from "./json-column";
import { SearchPriceResolver, VariantPriceResolver } from "./listing.resolver";
import { ListingService } from "./listing.service";
import { MissingResolver } from "./missing.resolver";
import { type CouponryPluginOptions, OPTIONS } from "./options";
import { OrderResolver } from "./order.resolver";
import { couponryOrderProcess } from "./order-process";
import { OrderRecords } from "./order-records";
import { OrderStages } from "./order-stages";
import { PaymentCheckers } from "./payment-checkers";
import { PricingService } from "./pricing.service";
import { couponryCondition, goodsAction, shippingAction } from "./promotion";
import { QuoteService } from "./quote.service";
import { ReconciliationService } from "./reconciliation.service";
import { ReportService } from "./report.service";
import { SaleService } from "./sale.service";
import { adminSchema, shopSchema } from "./schema";
import { unitsOf } from "./units";
import { VariantService } from "./variant.service";

const sweepTask = new ScheduledTask({
  id: "couponry-sweep",
  description: "Queues the payments and refunds that Couponry has not heard of yet",
  schedule: "* * * * *",
  execute: ({ injector, scheduledContext }) => injector.get(ReportService).sweep(scheduledContext),
});

let givenOptions: CouponryPluginOptions | undefined;

function requiredOptions(): CouponryPluginOptions {
  if (!givenOptions?.engineUrl || !givenOptions.key || !givenOptions.shopId) {
    throw new Error("CouponryPlugin.init needs engineUrl, key and shopId");
  }
  // A step that is no whole number throws here, and not at a shopper's first cart.
  for (const [currency, discount_step] of Object.entries(givenOptions.discountSteps ?? {})) {
    unitsOf({ currency, discount_step });
  }
  return givenOptions;
}

/** A configuration function may run more than once in a process, and a second copy of a hook would run twice. */
function including<T>(list: T[] | undefined, ...additions: T[]): T[] {
  return [...new Set([...(list ?? []), ...additions])];
}

@VendurePlugin({
  compatibility: "^3.7.3",
  imports: [PluginCommonModule],
  entities: [CouponryOrder],
  providers: [
    { provide: OPTIONS, useFactory: requiredOptions },
    AmendmentService,
    CartService,
    CodeService,
    Engine,
    HoldService,
    ListingService,
    OrderRecords,
    OrderStages,
    PaymentCheckers,
    PricingService,
    QuoteService,
    ReconciliationService,
    ReportService,
    SaleService,
    VariantService,
  ],
  adminApiExtensions: { schema: adminSchema, resolvers: [OrderResolver, MissingResolver] },
  shopApiExtensions: {
    schema: shopSchema,
    resolvers: [OrderResolver, MissingResolver, CodeResolver, VariantPriceResolver, SearchPriceResolver],
  },
  configuration(config) {
    const { promotionOptions: promotions, orderOptions: orders, entityOptions: entities, schedulerOptions } = config;
    promotions.promotionConditions = including(promotions.promotionConditions, couponryCondition);
    promotions.promotionActions = including(promotions.promotionActions, goodsAction, shippingAction);
    // Last, so that nothing is held for an order that another process refuses.
    orders.process = including(orders.process, couponryOrderProcess);
    entities.metadataModifiers = including(
      entities.metadataModifiers,
      widenJsonColumns(config.dbConnectionOptions.type),
    );
    // Vendure's default list is shared, and `PaymentCheckers` adds to this one.
    config.paymentOptions.paymentMethodEligibilityCheckers = including(
      config.paymentOptions.paymentMethodEligibilityCheckers,
    );
    schedulerOptions.tasks = including(schedulerOptions.tasks, sweepTask);
    return config;
  },
})
// biome-ignore lint/complexity/noStaticOnlyClass: Vendure takes a plug-in as a class.
export class CouponryPlugin {
  static init(options: CouponryPluginOptions): typeof CouponryPlugin {
    givenOptions = options;
    return CouponryPlugin;
  }
}
