import { Injectable } from "@nestjs/common";
import { ConfigService, type Order, type OrderState, OrderStateMachine, type RequestContext } from "@vendure/core";
import type { CouponryOrder } from "./couponry-order.entity";

/** The states in which Vendure lets an unplaced order's lines be changed. */
export function isCartState(state: OrderState): boolean {
  return state === "Created" || state === "AddingItems" || state === "Draft";
}

export function isPaidState(state: OrderState): boolean {
  return state === "PaymentAuthorized" || state === "PaymentSettled";
}

export function isModificationState(state: OrderState): boolean {
  return state === "Modifying" || state === "ArrangingAdditionalPayment";
}

/** Tells how far an order has come, in a process that may have states of the shop's own. */
@Injectable()
export class OrderStages {
  constructor(
    private readonly states: OrderStateMachine,
    private readonly config: ConfigService,
  ) {}

  /** An open order is priced afresh at each change. Any other keeps its discounts. */
  isOpen(order: Order, record: CouponryOrder | null): boolean {
    if (order.orderPlacedAt || record?.paid) return false;
    if (isCartState(order.state)) return true;
    return !record?.hold && !isPaidState(order.state) && order.state !== "Cancelled" && !this.takesPayment(order.state);
  }

  /** Whether this move leads to a payment, or places an order that will be paid for later. */
  async startsPayment(ctx: RequestContext, order: Order, from: OrderState, to: OrderState): Promise<boolean> {
    if (order.orderPlacedAt || isCartState(to) || isPaidState(to)) return false;
    if (this.takesPayment(to)) return true;
    return (
      !this.takesPayment(from) && this.config.orderOptions.orderPlacedStrategy.shouldSetAsPlaced(ctx, from, to, order)
    );
  }

  /** Vendure's own rule for `addPaymentToOrder`. */
  private takesPayment(state: OrderState): boolean {
    const canGoTo = (to: OrderState) => this.states.canTransition(state, to);
    return state === "ArrangingPayment" || (canGoTo("PaymentAuthorized") && canGoTo("PaymentSettled"));
  }
}
