import { PluginCommonModule, ScheduledTask, VendurePlugin } from "@vendure/core";
import { CartService } from "./cart.service";
import { CodeResolver } from "./code.resolver";
import { CodeService } from "./code.service";
import { CouponryOrder } from "./couponry-order.entity";
import { Engine } from "./engine";
import { HoldService } from "./hold.service";
import { type CouponryPluginOptions, OPTIONS } from "./options";
import { OrderResolver } from "./order.resolver";
import { couponryOrderProcess } from "./order-process";
import { OrderRecords } from "./order-records";
import { holdChecker } from "./payment-checker";
import { PricingService } from "./pricing.service";
import { couponryCondition, goodsAction, shippingAction } from "./promotion";
import { ReportService } from "./report.service";
import { adminSchema, shopSchema } from "./schema";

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
    CartService,
    CodeService,
    Engine,
    HoldService,
    OrderRecords,
    PricingService,
    ReportService,
  ],
  adminApiExtensions: { schema: adminSchema, resolvers: [OrderResolver] },
  shopApiExtensions: { schema: shopSchema, resolvers: [OrderResolver, CodeResolver] },
  configuration(config) {
    const { promotionOptions: promotions, orderOptions: orders, paymentOptions: payments, schedulerOptions } = config;
    promotions.promotionConditions = including(promotions.promotionConditions, couponryCondition);
    promotions.promotionActions = including(promotions.promotionActions, goodsAction, shippingAction);
    // Last, so that nothing is held for an order that another process refuses.
    orders.process = including(orders.process, couponryOrderProcess);
    payments.paymentMethodEligibilityCheckers = including(payments.paymentMethodEligibilityCheckers, holdChecker);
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
