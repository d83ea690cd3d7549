export interface CouponryOptions {
  engineUrl: string;
  /** A key with the role `checkout`. */
  key: string;
  /** The Couponry shop that sells the goods. */
  shopId: string;
  /** For each currency, the minor units that discounts are multiples of, such as `{ HUF: 100 }` for whole forints. */
  discountSteps?: Record<string, number>;
  /** How long a shopper has to pay. The default is 1,800. */
  holdSeconds?: number;
  /** The longest that a shopper waits for one call to Couponry. The default is 2,000. */
  timeoutMs?: number;
  /** The payment providers that take no money before a cart is completed. The default is `["pp_system_default"]`. */
  providersThatChargeLater?: string[];
}
