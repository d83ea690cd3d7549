import type { Channel, CurrencyCode, Customer, ProductVariant, RequestContext } from "@vendure/core";

export interface CouponryPluginOptions {
  engineUrl: string;
  /** A key with the role `checkout`. */
  key: string;
  /**
   * The Couponry shop that sells a channel's goods, or null for the platform itself. A function is given the seller's
   * channel for a line that has a seller, and otherwise the storefront's.
   */
  shopId: string | ((channel: Channel) => string | null);
  /** The id by which Couponry knows a customer. The default is the id in Vendure's database. */
  customerId?: (customer: Customer) => string;
  /** No discount takes a unit below this. It is in Vendure's units, and with or without tax as the list price is. */
  floorPrice?: (variant: ProductVariant, ctx: RequestContext) => Promise<number | undefined> | number | undefined;
  /** Every discount in a currency is a multiple of so many ISO 4217 minor units, such as `{ HUF: 100 }`. */
  discountSteps?: Partial<Record<`${CurrencyCode}`, number>>;
  /** Which of a product's tags are sent. A product with over 100 of them gets no discount. The default is all. */
  isTagUsed?: (tag: string) => boolean;
  /** The IP address against which a guest's guesses at codes are counted. The default is the request's. */
  shopperAddress?: (ctx: RequestContext) => string | undefined;
  /** How long a shopper has to pay. The default is 1,800. */
  holdSeconds?: number;
  /** The longest that a shopper waits for one call to Couponry. The default is 2,000. */
  timeoutMs?: number;
}

export const OPTIONS = Symbol("CouponryPluginOptions");
export const LOG_CONTEXT = "Couponry";
