import type { Channel, Customer } from "@vendure/core";

export interface CouponryPluginOptions {
  engineUrl: string;
  /** A key with the role `checkout`. */
  key: string;
  /** The Couponry shop that sells a channel's goods. */
  shopId: string | ((channel: Channel) => string);
  /** The id by which Couponry knows a customer. The default is the id in Vendure's database. */
  customerId?: (customer: Customer) => string;
  /** How long a shopper has to pay. The default is 1,800. */
  holdSeconds?: number;
  /** The longest that a shopper waits for one call to Couponry. The default is 2,000. */
  timeoutMs?: number;
}

export const OPTIONS = Symbol("CouponryPluginOptions");
export const LOG_CONTEXT = "Couponry";
