import { AsyncLocalStorage } from "node:async_hooks";
import type { CartRecord } from "../modules/couponry/cart-records";
import type { Cart } from "./cart";

/** The customer who made the current request, which Medusa does not pass on to the promotion module. */
export const signedInCustomerId = new AsyncLocalStorage<string | undefined>();

/**
 * The cart's customer, if they have proved who they are. Medusa also gives a cart to an account when a guest merely
 * types its email address, and that guest must not spend the account's coupons.
 */
export function accountOf({ customer }: Cart, record: CartRecord): string | null {
  return customer && [signedInCustomerId.getStore(), record.account_id].includes(customer.id) ? customer.id : null;
}
