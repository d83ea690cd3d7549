import { randomUUID } from "node:crypto";
import type { Medusa, Reply } from "./medusa";

export const CARD = "pp_card_test";
export const INVOICE = "pp_system_default";

/** Only the dollar's prices are without tax. */
const REGIONS = {
  eur: { country: "de", taxRate: 19, includesTax: true, shipping: 5 },
  usd: { country: "us", taxRate: 10, includesTax: false, shipping: 5 },
  huf: { country: "hu", taxRate: 27, includesTax: true, shipping: 990 },
  jpy: { country: "jp", taxRate: 10, includesTax: true, shipping: 500 },
  kwd: { country: "kw", taxRate: 0, includesTax: true, shipping: 1 },
};

export type Currency = keyof typeof REGIONS;

export interface Product {
  id: string;
  /** The tag that Couponry knows it by. */
  tag: string;
  /** One variant for each price. */
  variants: string[];
}

/** A Medusa shop's regions, shipping and products, set up through the admin API. */
export class Store {
  publishableKey = "";
  channelId = "";
  locationId = "";
  shippingOptionId = "";
  readonly regions = {} as Record<Currency, { id: string; country: string }>;
  private shippingProfileId = "";

  constructor(readonly medusa: Medusa) {}

  async open(): Promise<void> {
    const post = (path: string, body: object): Promise<Reply> => this.medusa.admin(path, body);
    const regions = Object.entries(REGIONS);
    this.channelId = (await post("/sales-channels", { name: "Web" })).sales_channel.id;
    const { api_key } = await post("/api-keys", { title: "Web", type: "publishable" });
    this.publishableKey = api_key.token;
    await post(`/api-keys/${api_key.id}/sales-channels`, { add: [this.channelId] });
    for (const [currency_code, { country, taxRate, includesTax }] of regions) {
      const payment_providers = [CARD, INVOICE];
      const body = { name: country.toUpperCase(), currency_code, countries: [country], payment_providers };
      this.regions[currency_code as Currency] = { id: (await post("/regions", body)).region.id, country };
      await this.medusa.sql("DELETE FROM price_preference WHERE value = ?", currency_code);
      await post("/price-preferences", {
        attribute: "currency_code",
        value: currency_code,
        is_tax_inclusive: includesTax,
      });
      const default_tax_rate = { name: "Tax", code: "TAX", rate: taxRate };
      await post("/tax-regions", { country_code: country, provider_id: "tp_system", default_tax_rate });
    }

    this.locationId = (await post("/stock-locations", { name: "Warehouse" })).stock_location.id;
    const location = `/stock-locations/${this.locationId}`;
    await post(`${location}/sales-channels`, { add: [this.channelId] });
    await post(`${location}/fulfillment-providers`, { add: ["manual_manual"] });
    const sets = await post(`${location}/fulfillment-sets?fields=*fulfillment_sets`, {
      name: "Post",
      type: "shipping",
    });
    const { fulfillment_set } = await post(
      `/fulfillment-sets/${sets.stock_location.fulfillment_sets[0].id}/service-zones`,
      {
        name: "World",
        geo_zones: regions.map(([, { country }]) => ({ type: "country", country_code: country })),
      },
    );
    this.shippingProfileId = (
      await post("/shipping-profiles", { name: "Parcel", type: "default" })
    ).shipping_profile.id;
    const { shipping_option } = await post("/shipping-options", {
      name: "Post",
      service_zone_id: fulfillment_set.service_zones[0].id,
      shipping_profile_id: this.shippingProfileId,
      provider_id: "manual_manual",
      price_type: "flat",
      type: { label: "Post", code: "post" },
      prices: regions.map(([currency_code, { shipping }]) => ({ currency_code, amount: shipping })),
    });
    this.shippingOptionId = shipping_option.id;
  }

  /** Each variant costs the same number in every currency. */
  async product(prices: number[], fields: object = {}): Promise<Product> {
    const handle = `item-${randomUUID().slice(0, 8)}`;
    const sizes = prices.map((_, index) => String(index));
    const { product } = await this.medusa.admin("/products", {
      title: handle,
      handle,
      status: "published",
      shipping_profile_id: this.shippingProfileId,
      sales_channels: [{ id: this.channelId }],
      options: [{ title: "Size", values: sizes }],
      variants: sizes.map((size, index) => ({
        title: size,
        sku: `${handle}-${size}`,
        manage_inventory: false,
        options: { Size: size },
        prices: Object.keys(REGIONS).map((currency_code) => ({ currency_code, amount: prices[index] })),
      })),
      ...fields,
    });
    const variants = sizes.map((size) => product.variants.find((variant: Reply) => variant.title === size).id);
    return { id: product.id, tag: `product:${handle}`, variants };
  }
}
