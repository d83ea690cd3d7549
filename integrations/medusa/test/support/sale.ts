import type { Schemas } from "@couponry/sdk";
import { all, until } from "../../../testing/server";
import type { Reply } from "./medusa";
import type { Shop } from "./shop";
import type { Wanted } from "./shopper";

/** A placed order, as staff handle it in Medusa and as Couponry has it. */
export class Sale {
  constructor(
    private readonly shop: Shop,
    readonly orderId: string,
    readonly cartId: string,
  ) {}

  async order(): Promise<Reply> {
    return (await this.admin(`/orders/${this.orderId}?fields=+discount_total`)).order;
  }

  /** What the customer owes or, if it is negative, is owed. */
  async outstanding(): Promise<number> {
    return Math.round((await this.order()).summary.pending_difference * 100) / 100;
  }

  async capture(): Promise<void> {
    await this.admin(`/payments/${await this.paymentId()}/capture`, {});
  }

  async fulfil(): Promise<void> {
    const items = (await this.order()).items.map(({ id, quantity }: Reply) => ({ id, quantity }));
    await this.admin(`/orders/${this.orderId}/fulfillments`, { items, location_id: this.shop.store.locationId });
  }

  async refund(amount: number): Promise<void> {
    await this.admin(`/payments/${await this.paymentId()}/refund`, { amount });
  }

  /** Gives the return's id. */
  async requestReturn(units: Wanted): Promise<string> {
    const { id } = (await this.admin("/returns", { order_id: this.orderId, location_id: this.shop.store.locationId }))
      .return;
    await this.admin(`/returns/${id}/request-items`, await this.itemsOf(units));
    await this.admin(`/returns/${id}/request`, {});
    return id;
  }

  async receive(returnId: string, units: Wanted): Promise<void> {
    await this.admin(`/returns/${returnId}/receive`, {});
    await this.admin(`/returns/${returnId}/receive-items`, await this.itemsOf(units));
    await this.admin(`/returns/${returnId}/receive/confirm`, {});
  }

  async takeBack(units: Wanted): Promise<void> {
    await this.receive(await this.requestReturn(units), units);
  }

  /** Leaves it for the test to confirm. */
  async draft(kind: "exchange" | "claim", inbound: Wanted, [variant_id, quantity]: Wanted): Promise<Draft> {
    const body = { order_id: this.orderId, ...(kind === "claim" && { type: "replace" }) };
    const path = `/${kind}s/${(await this.admin(`/${kind}s`, body))[kind].id}`;
    const { return: back } = await this.admin(`${path}/inbound/items`, await this.itemsOf(inbound));
    await this.admin(`/returns/${back.id}`, { location_id: this.shop.store.locationId });
    const { order_preview } = await this.admin(`${path}/outbound/items`, { items: [{ variant_id, quantity }] });
    return { path, returnId: back.id, preview: order_preview, confirm: () => this.admin(`${path}/request`, {}) };
  }

  /** Sets the quantity of a variant, which need not be in the order. */
  async edit([variant_id, quantity]: Wanted): Promise<void> {
    const path = `/order-edits/${this.orderId}`;
    const item = (await this.order()).items.find((each: Reply) => each.variant_id === variant_id);
    await this.admin("/order-edits", { order_id: this.orderId });
    if (item) await this.admin(`${path}/items/item/${item.id}`, { quantity });
    else await this.admin(`${path}/items`, { items: [{ variant_id, quantity }] });
    await this.admin(`${path}/request`, {});
    await this.admin(`${path}/confirm`, {});
  }

  async redemption(): Promise<Schemas["Redemption"]> {
    return (await this.shop.redemptions(this.cartId))[0];
  }

  /** The reasons in what the admin has been told of the order. */
  async notifications(): Promise<string[]> {
    const pattern = new RegExp(`#${(await this.order()).display_id} \\((\\w+)\\)`);
    const { notifications } = await this.admin("/notifications?channel=feed");
    return notifications.flatMap(({ data }: Reply) => pattern.exec(data.description)?.[1] ?? []);
  }

  /** Waits until Couponry has this discount in its ledger. */
  async untilLedgerHas(discount: number): Promise<void> {
    let found: number | undefined;
    await until("the ledger", async () => {
      const query = { order_id: this.cartId };
      const entries = await all(this.shop.couponry.operator.list("/admin/v1/ledger", { params: { query } }));
      found = entries.reduce((total, { amount }) => total + amount, 0);
      return found === discount;
    }).catch((cause) => {
      throw new Error(`The ledger has ${found}, not ${discount}: ${this.shop.complaints()}`, { cause });
    });
  }

  /** Waits until the plug-in has nothing more to send, and gives the amounts of Couponry's changes, oldest first. */
  async changes(): Promise<{ refunds: number[]; amendments: number[] }> {
    await this.shop.medusa.sql("UPDATE couponry_order SET due_at = now() WHERE order_id = ?", this.orderId);
    await until("the order to be reported", async () => {
      await this.shop.runReportJob();
      const sql = "SELECT 1 FROM couponry_order WHERE order_id = ? AND due_at IS NULL";
      return (await this.shop.medusa.sql(sql, this.orderId)).length > 0;
    });
    const { operator } = this.shop.couponry;
    const params = { path: { id: (await this.redemption()).id } };
    const refunds = await all(operator.list("/v1/redemptions/{id}/refunds", { params }));
    const amendments = await all(operator.list("/v1/redemptions/{id}/amendments", { params }));
    return {
      refunds: refunds.map(({ amount }) => amount).reverse(),
      amendments: amendments.sort((one, other) => one.version - other.version).map(({ amount_due }) => amount_due),
    };
  }

  private admin(path: string, body?: object): Promise<Reply> {
    return this.shop.medusa.admin(path, body);
  }

  private async paymentId(): Promise<string> {
    return (await this.order()).payment_collections.flatMap((collection: Reply) => collection.payments)[0].id;
  }

  private async itemsOf([variantId, quantity]: Wanted): Promise<object> {
    const { id } = (await this.order()).items.find((item: Reply) => item.variant_id === variantId);
    return { items: [{ id, quantity }] };
  }
}

interface Draft {
  path: string;
  returnId: string;
  preview: Reply;
  confirm: () => Promise<Reply>;
}
