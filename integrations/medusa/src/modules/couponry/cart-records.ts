import type { Schemas } from "@couponry/sdk";
import type { Knex } from "@medusajs/framework/mikro-orm/postgresql";

const TABLE = "couponry_cart";

export type CartRequest = Schemas["QuoteRequest"] & { order_id: string; codes: string[] };

/** A cart's price, and the hold of exactly that price if there is one. They are only ever stored together. */
export interface Pricing {
  request: CartRequest;
  quote: Schemas["Price"];
  hold?: Schemas["Redemption"];
}

export interface CartRecord {
  /** The customer who has been signed in while using the cart. */
  account_id: string | null;
  /** Null if the cart is empty, or Couponry did not answer. */
  pricing: Pricing | null;
}

/** What Couponry last said of each cart. */
export class CartRecords {
  constructor(private readonly database: Knex) {}

  async find(cartId: string): Promise<CartRecord> {
    const record = await this.database(TABLE).where({ cart_id: cartId }).first("account_id", "pricing");
    return record ?? { account_id: null, pricing: null };
  }

  async write(cartId: string, fields: Partial<CartRecord>): Promise<void> {
    const row = { cart_id: cartId, ...fields, updated_at: this.database.fn.now() };
    await this.database(TABLE).insert(row).onConflict("cart_id").merge();
  }

  /** Keeps the carts whose orders Couponry has yet to hear of. */
  async deleteUnchangedSince(time: Date, limit: number): Promise<void> {
    const unreported = this.database("couponry_order").whereNotNull("due_at").select("cart_id");
    const old = this.database(TABLE).where("updated_at", "<", time).whereNotIn("cart_id", unreported);
    await this.database(TABLE).whereIn("cart_id", old.select("cart_id").limit(limit)).delete();
  }
}
