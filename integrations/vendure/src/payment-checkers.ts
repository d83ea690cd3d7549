import { Injectable, type OnModuleInit } from "@nestjs/common";
import { ConfigService, LanguageCode, PaymentMethodEligibilityChecker } from "@vendure/core";
import { HoldService } from "./hold.service";

const CODE = "couponry_hold";
const DESCRIPTION = "Couponry still holds the order's discounts";

/** Asks the shop's own checker first, with its own arguments, so that nothing is held for a method that it rules out. */
class CombinedChecker extends PaymentMethodEligibilityChecker {
  constructor(
    private readonly own: PaymentMethodEligibilityChecker,
    hold: PaymentMethodEligibilityChecker,
  ) {
    super({
      code: `${own.code}+${CODE}`,
      description: own.description.map((text) => ({ ...text, value: `${text.value}, and ${DESCRIPTION}` })),
      args: own.args,
      check: (ctx, order, _args, method) => hold.check(ctx, order, [], method),
    });
  }

  override async check(...call: Parameters<PaymentMethodEligibilityChecker["check"]>): Promise<boolean | string> {
    const verdict = await this.own.check(...call);
    return verdict === false || typeof verdict === "string" ? verdict : super.check(...call);
  }
}

/**
 * A checker is the only hook that Vendure runs between the shopper's pressing Pay and the charge. A payment method has
 * only one, so each of the shop's is also offered together with Couponry's.
 */
@Injectable()
export class PaymentCheckers implements OnModuleInit {
  constructor(
    private readonly config: ConfigService,
    private readonly holds: HoldService,
  ) {}

  /** By now every plug-in has added its checkers. */
  onModuleInit(): void {
    const hold = new PaymentMethodEligibilityChecker({
      code: CODE,
      description: [{ languageCode: LanguageCode.en, value: DESCRIPTION }],
      args: {},
      check: async (ctx, order) => (await this.holds.renew(ctx, order)) ?? true,
    });
    const checkers = this.config.paymentOptions.paymentMethodEligibilityCheckers ?? [];
    const own = checkers.filter(({ code }) => !code.endsWith(CODE));
    // In place, since Vendure's services have this array already.
    checkers.splice(0, checkers.length, ...own, hold, ...own.map((each) => new CombinedChecker(each, hold)));
  }
}
