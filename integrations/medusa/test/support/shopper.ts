import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Reply } from "./medusa";
import { CARD, type Currency, type Store } from "./store";

/** A variant's id, and how many of it. */
export type Wanted = [string, number];

/** Somebody with one cart, who uses the store's API as a storefront would. */
export class Shopper {
  cart: Reply;
  customerId = "";
  private token?: string;

  constructor(
    private readonly store: Store,
    readonly email = `${randomUUID()}@example.com`,
  ) {}

  async register(): Promise<this> {
    const credentials = { email: this.email, password: randomUUID() };
    this.token = (await this.call("/auth/customer/emailpass/register", credentials)).token;
    this.customerId = (await this.call("/store/customers", { email: this.email })).customer.id;
    this.token = (await this.call("/auth/customer/emailpass", credentials)).token;
    return this;
  }

  async fill(items: Wanted[], currency: Currency = "eur", fields: object = {}): Promise<this> {
    const { id, country } = this.store.regions[currency];
    const { cart } = await this.call("/store/carts", {
      region_id: id,
      email: this.email,
      shipping_address: { country_code: country },
      items: items.map(([variant_id, quantity]) => ({ variant_id, quantity })),
      ...fields,
    });
    this.cart = cart;
    return this;
  }

  async update(path: string, body: object, method?: string): Promise<Reply> {
    this.cart = (await this.call(`/store/carts/${this.cart.id}${path}`, body, method)).cart;
    return this.cart;
  }

  type(code: string): Promise<Reply> {
    return this.update("/promotions", { promo_codes: [code] });
  }

  remove(code: string): Promise<Reply> {
    return this.update("/promotions", { promo_codes: [code] }, "DELETE");
  }

  setQuantity(variantId: string, quantity: number): Promise<Reply> {
    const { id } = this.cart.items.find((item: Reply) => item.variant_id === variantId);
    return this.update(`/line-items/${id}`, { quantity });
  }

  chooseShipping(): Promise<Reply> {
    return this.update("/shipping-methods", { option_id: this.store.shippingOptionId });
  }

  async reload(): Promise<Reply> {
    this.cart = (await this.call(`/store/carts/${this.cart.id}`)).cart;
    return this.cart;
  }

  codes(): string[] {
    return this.cart.promotions.map((promotion: Reply) => promotion.code).sort();
  }

  async offers(): Promise<Reply> {
    return (await this.call(`/store/carts/${this.cart.id}/couponry`)).couponry;
  }

  /** Gives the amount that the provider is to charge. */
  async startPayment(provider_id = CARD): Promise<number> {
    if (this.cart.shipping_methods.length === 0) await this.chooseShipping();
    const { id } = (await this.call("/store/payment-collections", { cart_id: this.cart.id })).payment_collection;
    const { payment_collection } = await this.call(`/store/payment-collections/${id}/payment-sessions`, {
      provider_id,
    });
    return payment_collection.payment_sessions[0].amount;
  }

  /** Gives the order. */
  async complete(): Promise<Reply> {
    const reply = await this.call(`/store/carts/${this.cart.id}/complete`, {});
    assert.equal(reply.type, "order", reply.error?.message);
    return reply.order;
  }

  call(path: string, body?: object, method = body ? "POST" : "GET"): Promise<Reply> {
    const signIn: Record<string, string> = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    return this.store.medusa.call(
      method,
      path,
      { "x-publishable-api-key": this.store.publishableKey, ...signIn },
      body,
    );
  }
}
