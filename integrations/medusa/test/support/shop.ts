import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Schemas } from "@couponry/sdk";
import { all, Server, until } from "../../../testing/server";
import { LossyLink } from "./lossy-link";
import { Medusa } from "./medusa";
import { Sale } from "./sale";
import { Shopper } from "./shopper";
import { type Product, Store } from "./store";

export type Terms = Partial<Schemas["TemplateDraft"]>;

export function percentOff(percent: number): Terms {
  return { discount: { type: "percent_off", basis_points: percent * 100 } };
}

export function amountOff(amount: number): Terms {
  return { discount: { type: "amount_off", amount } };
}

/** Starts Couponry with the README's shop, and gives a checkout key. */
export async function startCouponry(couponry: Server): Promise<string> {
  await couponry.start();
  await couponry.operator.post("/admin/v1/shops", { body: { id: "corner", name: "Corner Shop" } });
  const { secret } = await couponry.operator.post("/admin/v1/keys", { body: { role: "checkout" } });
  assert.ok(secret);
  return secret;
}

/** Medusa with the plug-in, and Couponry. Tests share it, and keep apart by having products and codes of their own. */
export class Shop {
  readonly couponry = new Server();
  readonly link = new LossyLink();
  readonly medusa = new Medusa();
  readonly store = new Store(this.medusa);

  async start(): Promise<void> {
    const key = await startCouponry(this.couponry);
    await this.medusa.start({ key, engineUrl: await this.link.open(this.couponry.engineUrl) });
    await this.store.open();
  }

  async stop(): Promise<void> {
    this.link.close();
    await Promise.all([this.medusa.stop(), this.couponry.stop()]);
  }

  shopper(email?: string): Shopper {
    return new Shopper(this.store, email);
  }

  /** Creates an offer with a code, and gives the code. */
  async code(terms: Terms): Promise<string> {
    const code = `CODE${randomUUID().slice(0, 8).toUpperCase()}`;
    await this.couponry.template({ shop_id: "corner", stack_group: "codes", priority: 1, ...terms }, code);
    return code;
  }

  /** Creates an automatic offer on the product, and waits until quotes know of it. */
  async automatic(product: Product, terms: Terms): Promise<string> {
    const line_tags = { any: [product.tag] };
    const id = await this.couponry.template({ shop_id: "corner", automatic: true, line_tags, ...terms });
    const lines = [{ id: "1", shop_id: "corner", unit_price: 10_000, quantity: 1, tags: [product.tag] }];
    const body = { automatic: true, cart: { currency: terms.currency ?? "EUR", tags: terms.cart_tags?.any, lines } };
    await until("the offer to apply", async () => {
      const { applied, unusable } = await this.couponry.operator.post("/v1/quotes", { body });
      return [...applied, ...unusable].some(({ template_id }) => template_id === id);
    });
    return id;
  }

  async place(shopper: Shopper): Promise<Sale> {
    return new Sale(this, (await shopper.complete()).id, shopper.cart.id);
  }

  /** Pays for the cart, and has the order fulfilled. */
  async sell(shopper: Shopper): Promise<Sale> {
    await shopper.startPayment();
    const sale = await this.place(shopper);
    await sale.capture();
    await sale.fulfil();
    return sale;
  }

  /** Newest first. */
  redemptions(cartId: string): Promise<Schemas["Redemption"][]> {
    return all(this.couponry.operator.list("/admin/v1/redemptions", { params: { query: { order_id: cartId } } }));
  }

  async runReportJob(): Promise<void> {
    await this.medusa.control("job", { name: "couponry-report-orders" });
  }

  async whileCouponryIsDown<T>(work: () => Promise<T>): Promise<T> {
    await this.couponry.kill();
    return work().finally(() => this.couponry.start());
  }

  /** Starts the payment with a hold that has lapsed when this returns. */
  async startLapsingPayment(shopper: Shopper, provider: string): Promise<void> {
    await this.medusa.control("hold-seconds", { seconds: 1 });
    await shopper.startPayment(provider).finally(() => this.medusa.control("hold-seconds", { seconds: 1800 }));
    await until("the hold to lapse", async () => (await this.redemptions(shopper.cart.id))[0].status === "expired");
  }

  /** The last warnings and errors in Medusa's log. */
  complaints(): string {
    return (this.medusa.output.match(/^.*"level":"(warn|error)".*$/gm) ?? []).slice(-3).join("\n");
  }
}

export const shop = new Shop();
