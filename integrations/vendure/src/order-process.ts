import type { OrderProcess, OrderState } from "@vendure/core";
import { HoldService } from "./hold.service";
import { ReportService } from "./report.service";

let holds: HoldService;
let reports: ReportService;

export const couponryOrderProcess: OrderProcess<OrderState> = {
  init(injector) {
    holds = injector.get(HoldService);
    reports = injector.get(ReportService);
  },

  async onTransitionStart(_from, to, { ctx, order }) {
    return to === "ArrangingPayment" ? holds.hold(ctx, order) : undefined;
  },

  async onTransitionEnd(from, to, { ctx, order }) {
    if (to === "PaymentAuthorized" || to === "PaymentSettled") await reports.notePayment(ctx, order.id);
    if (to === "AddingItems" || to === "Draft" || to === "Cancelled") await holds.release(ctx, order);
    if (to === "Cancelled" || from === "Modifying") await reports.noteChange(ctx, order.id);
  },
};
