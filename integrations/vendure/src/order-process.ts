import type { OrderProcess, OrderState } from "@vendure/core";
import { HoldService } from "./hold.service";
import { isCartState, isModificationState, isPaidState, OrderStages } from "./order-stages";
import { ReportService } from "./report.service";

let stages: OrderStages;
let holds: HoldService;
let reports: ReportService;

export const couponryOrderProcess: OrderProcess<OrderState> = {
  init(injector) {
    stages = injector.get(OrderStages);
    holds = injector.get(HoldService);
    reports = injector.get(ReportService);
  },

  async onTransitionStart(from, to, { ctx, order }) {
    return (await stages.startsPayment(ctx, order, from, to)) ? holds.hold(ctx, order) : undefined;
  },

  async onTransitionEnd(from, to, { ctx, order }) {
    if (isCartState(to) || to === "Cancelled") await holds.release(ctx, order);
    if (to === "Cancelled" || isModificationState(from)) await reports.noteChange(ctx, order);
    else if (order.orderPlacedAt || isPaidState(to)) await reports.notePayment(ctx, order);
  },
};
