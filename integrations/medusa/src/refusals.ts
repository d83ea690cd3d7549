import { MedusaError } from "@medusajs/framework/utils";

const MESSAGES: Record<string, string> = {
  below_min_quantity: "Add more items to get this discount.",
  below_min_spend: "Spend more to get this discount.",
  budget_exhausted: "This offer has run out.",
  code_expired: "This code has expired.",
  code_not_found: "There is no such code.",
  code_used: "This code has been used.",
  coupon_expired: "This coupon has expired.",
  coupon_held: "This coupon is reserved for another order.",
  coupon_redeemed: "This coupon has been used.",
  currency_mismatch: "This offer is for another currency.",
  customer_limit_reached: "You have already had this offer.",
  discounts_changed: "Your discounts have changed. Please check the new total.",
  gift_due: "Add your free gift to the cart.",
  no_eligible_lines: "This offer covers nothing in your cart.",
  not_a_new_customer: "This offer is for new customers.",
  not_stackable: "Another offer applies in place of this one.",
  not_started: "This offer has not started yet.",
  outside_schedule: "This offer does not run at this time.",
  own_referral: "You cannot use your own referral code.",
  sold_out: "This offer has run out.",
  template_ended: "This offer has ended.",
  template_paused: "This offer is paused.",
  too_many_codes: "The cart has as many codes as it may.",
  too_many_guesses: "You have tried too many codes. Please wait a moment.",
  unavailable: "Discounts are not available right now. Please try again shortly.",
};

export function messageFor(reason: string): string {
  return MESSAGES[reason] ?? "This offer does not apply to your cart.";
}

/** Medusa answers this with status 400, the reason as `code`, and the `message`. */
export function refusal(reason: string, message = messageFor(reason)): MedusaError {
  return new MedusaError(MedusaError.Types.NOT_ALLOWED, message, reason);
}
