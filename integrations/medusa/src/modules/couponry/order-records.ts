import type { Schemas } from "@couponry/sdk";
import type { Knex } from "@medusajs/framework/mikro-orm/postgresql";
import type { ComputeActions } from "@medusajs/framework/types";

const TABLE = "couponry_order";

/** An order change as Couponry priced it, which becomes an amendment once Medusa has confirmed it. */
export interface PricedChange {
  changeId: string;
  cart: Schemas["Cart"];
  /** Tells whether the change is still the one that was priced. */
  fingerprint: string;
  actions: ComputeActions[];
}

export interface OrderRecord {
  order_id: string;
  cart_id: string;
  /** As it was placed, before any amendment. */
  hold: Schemas["Redemption"] | null;
  is_confirmed: boolean;
  /** Why Couponry will never confirm the order. */
  refusal: string | null;
  /** Couponry's id for each line that it has seen, by Medusa's. An order's lines have other ids than its cart's. */
  line_ids: Record<string, string>;
  priced_change: PricedChange | null;
  /** The order's version for which Couponry last made or refused an amendment. */
  amended_version: number;
  /** Grows each time that the order is seen to have changed. */
  changes: number;
}

/** What Couponry has been told of each order, and which orders it is due to hear of. */
export class OrderRecords {
  constructor(private readonly database: Knex) {}

  find(orderId: string): Promise<OrderRecord | undefined> {
    return this.database(TABLE).where({ order_id: orderId }).first();
  }

  /** Changes `record` too. */
  async update(record: OrderRecord, fields: Partial<OrderRecord>): Promise<void> {
    await this.database(TABLE).where({ order_id: record.order_id }).update(fields);
    Object.assign(record, fields);
  }

  /** Passes over an order whose cart the plug-in never saw, such as one from before it was installed. */
  async markDue(orderId: string, cartId: string): Promise<void> {
    const due = { due_at: this.database.fn.now(), changes: this.database.raw(`${TABLE}.changes + 1`) };
    if (await this.database(TABLE).where({ order_id: orderId }).update(due)) return;
    if (!(await this.database("couponry_cart").where({ cart_id: cartId }).first("cart_id"))) return;
    await this.database(TABLE).insert({ order_id: orderId, cart_id: cartId }).onConflict("order_id").merge(due);
  }

  /** The order stays due if it has changed since `record` was read. */
  async markReported({ order_id, changes }: OrderRecord): Promise<void> {
    await this.database(TABLE).where({ order_id, changes }).update({ due_at: null });
  }

  /** Moves the order behind the others, so that one that keeps failing holds none of them up. */
  async postpone(orderId: string): Promise<void> {
    await this.database(TABLE).where({ order_id: orderId }).update({ due_at: this.database.fn.now() });
  }

  dueOrderIds(limit: number): Promise<string[]> {
    return this.database(TABLE).whereNotNull("due_at").orderBy("due_at").limit(limit).pluck("order_id");
  }

  /** Every order that changed before this time has been marked as due. */
  async scannedUntil(): Promise<Date> {
    return (await this.database("couponry_scan").first("scanned_until")).scanned_until;
  }

  async setScannedUntil(time: Date): Promise<void> {
    await this.database("couponry_scan").update({ scanned_until: time });
  }
}
