import { LanguageCode, PaymentMethodEligibilityChecker } from "@vendure/core";
import { HoldService } from "./hold.service";

let holds: HoldService;

/** A checker is the only hook that Vendure runs between the shopper's pressing Pay and the charge. */
export const holdChecker = new PaymentMethodEligibilityChecker({
  code: "couponry_hold",
  description: [{ languageCode: LanguageCode.en, value: "Couponry still holds the order's discounts" }],
  args: {},
  init(injector) {
    holds = injector.get(HoldService);
  },
  check: async (ctx, order) => (await holds.renew(ctx, order)) ?? true,
});
