import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { type PaidOrder, readPaidOrder, type Schemas } from "@couponry/sdk";
import { CouponryOrder, CouponryPlugin, type CouponryPluginOptions } from "@couponry/vendure-plugin";
import {
  ConfigService,
  DefaultJobQueuePlugin,
  Injector,
  LanguageCode,
  mergeConfig,
  PaymentMethodHandler,
  TransactionalConnection,
  type VendureConfig,
} from "@vendure/core";
import { SimpleGraphQLClient, TestServer, testConfig } from "@vendure/testing";
import gql from "graphql-tag";
import { MoreThan } from "typeorm";
import { extractExample } from "../../testing/readme";
import { all, Server, until } from "../../testing/server";
import { newDatabase } from "./database";

process.env.VENDURE_DISABLE_TELEMETRY = "true";

/** A card that does what the payment's `outcome` says. A gateway that has charged it already says how much. */
const card = new PaymentMethodHandler({
  code: "card",
  description: [{ languageCode: LanguageCode.en, value: "Card" }],
  args: {},
  createPayment: (_ctx, _order, amount, _args, metadata) => ({
    amount: metadata.charged ?? amount,
    state: metadata.outcome,
  }),
  settlePayment: () => ({ success: true }),
  createRefund: () => ({ state: "Settled" }),
});

interface ShopOptions {
  pricesIncludeTax: boolean;
  /** Without these, the plug-in is set up by the README's example. */
  plugin?: Partial<CouponryPluginOptions>;
  vendure?: Parameters<typeof mergeConfig>[1];
  /** Runs before the first test. */
  setUp?: () => Promise<void>;
}

/** Vendure and Couponry, which run from a file's first test to its last. Templates end with their test. */
export class Shop {
  readonly couponry = new Server();
  /** The wait between two attempts of a job. */
  backoffMs = 1000;
  promotionId = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "couponry-vendure-"));
  private vendure!: TestServer;
  private adminClient!: SimpleGraphQLClient;
  private templates: string[] = [];

  constructor(private readonly options: ShopOptions) {
    before(() => this.start());
    afterEach(() => this.endTemplates());
    after(async () => {
      await this.vendure?.destroy();
      await this.couponry.stop();
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  get services(): Injector {
    return new Injector(this.vendure.app as never);
  }

  url(api: "shop-api" | "admin-api"): string {
    const { port } = this.vendure.app.getHttpServer().address() as AddressInfo;
    return `http://127.0.0.1:${port}/${api}`;
  }

  client(api: "shop-api" | "admin-api"): SimpleGraphQLClient {
    return new SimpleGraphQLClient(testConfig, this.url(api));
  }

  /** Gives the one field of the reply, and fails on an error result. */
  async admin(document: string, variables = {}) {
    const reply = await this.adminClient.query(gql(document), variables);
    const result = reply[Object.keys(reply)[0]];
    assert.equal(result?.errorCode, undefined, `${result?.errorCode}: ${result?.message}`);
    return result;
  }

  createPromotion(): Promise<{ id: string }> {
    return this.admin(`mutation { createPromotion(input: {
      enabled: true, translations: [{ languageCode: en, name: "Discounts" }],
      conditions: [{ code: "couponry", arguments: [] }],
      actions: [{ code: "couponry_goods", arguments: [] }, { code: "couponry_shipping", arguments: [] }]
    }) { ... on Promotion { id } ... on ErrorResult { errorCode message } } }`);
  }

  async template(terms: Partial<Schemas["TemplateDraft"]>, code?: string): Promise<string> {
    const id = await this.couponry.template({ shop_id: "corner", ...terms }, code);
    this.templates.push(id);
    if (terms.automatic) await until("the offer to reach quotes", () => this.isQuoted(id));
    return id;
  }

  async redemptions(order_id: string): Promise<Schemas["Redemption"][]> {
    return all(this.couponry.operator.list("/v1/redemptions", { params: { query: { order_id } } }));
  }

  async statuses(order_id: string): Promise<string[]> {
    return (await this.redemptions(order_id)).map(({ status }) => status);
  }

  /** The discount that the ledger has for an order or one shop's part of it, once Couponry has been told everything. */
  async ledger(order_id: string, shop_id?: string): Promise<number> {
    await until("the plug-in's jobs", async () => (await this.unreportedOrders()) === 0);
    const entries = await all(this.couponry.operator.list("/admin/v1/ledger", { params: { query: { order_id } } }));
    return entries.reduce((sum, entry) => (shop_id && entry.shop_id !== shop_id ? sum : sum + entry.amount), 0);
  }

  /** Oldest first, once Couponry has been told everything. */
  async refunds(order_id: string): Promise<Schemas["Refund"][]> {
    return (await this.paidOrder(order_id)).refunds;
  }

  async amountsDue(order_id: string): Promise<number[]> {
    return (await this.paidOrder(order_id)).amendments.map(({ amount_due }) => amount_due);
  }

  async notes(orderId: string): Promise<string> {
    const { history } = await this.admin(`{ order(id: "${orderId}") { history { items { data } } } }`);
    return history.items.map(({ data }: { data: { note?: string } }) => data.note ?? "").join("");
  }

  /** Uses a code at a till, as somebody else. */
  async spendElsewhere(code: string): Promise<void> {
    const cart = { currency: "EUR", lines: [{ id: "1", shop_id: "corner", unit_price: 900, quantity: 1 }] };
    const body = { order_id: `till-${code}`, customer_id: "till", codes: [code], cart, confirm: true };
    await this.couponry.operator.post("/v1/redemptions", { body });
  }

  async whileCouponryIsDown<T>(work: () => Promise<T>): Promise<T> {
    await this.couponry.kill();
    try {
      return await work();
    } finally {
      await this.couponry.start();
    }
  }

  async createShippingMethod(code: string, price: number): Promise<string> {
    const { id } = await this.admin(`mutation { createShippingMethod(input: {
      code: "${code}", fulfillmentHandler: "manual-fulfillment", translations: [{ languageCode: en, name: "Post" }],
      checker: { code: "default-shipping-eligibility-checker", arguments: [{ name: "orderMinimum", value: "0" }] },
      calculator: { code: "default-shipping-calculator", arguments: [
        { name: "rate", value: "${price}" }, { name: "includesTax", value: "auto" }, { name: "taxRate", value: "0" }
      ] }
    }) { id } }`);
    return id;
  }

  async giveFacetValues(variant: number, facet: string, codes: string[]): Promise<void> {
    const named = (code: string) => ({ code, translations: [{ languageCode: "en", name: code }] });
    const { values } = await this.admin(
      "mutation ($input: CreateFacetInput!) { createFacet(input: $input) { values { id } } }",
      {
        input: { ...named(facet), isPrivate: false, values: codes.map(named) },
      },
    );
    await this.admin(
      "mutation ($input: UpdateProductVariantInput!) { updateProductVariants(input: [$input]) { id } }",
      {
        input: { id: variant, facetValueIds: values.map(({ id }: { id: string }) => id) },
      },
    );
  }

  createPaymentMethod(code: string, checker: string): Promise<{ id: string }> {
    return this.admin(`mutation { createPaymentMethod(input: {
      code: "${code}", enabled: true, translations: [{ languageCode: en, name: "Card" }],
      handler: { code: "card", arguments: [] }, checker: ${checker}
    }) { id } }`);
  }

  async runSweep(): Promise<unknown> {
    const { tasks } = this.vendure.app.get(ConfigService).schedulerOptions;
    const task = tasks?.find(({ id }) => id === "couponry-sweep");
    return task?.execute(this.services);
  }

  private async paidOrder(order_id: string): Promise<PaidOrder> {
    await this.ledger(order_id);
    const [latest] = await this.redemptions(order_id);
    return readPaidOrder(this.couponry.operator, latest);
  }

  private unreportedOrders(): Promise<number> {
    const table = this.services.get(TransactionalConnection).rawConnection.getRepository(CouponryOrder);
    return table.countBy({ unreportedChanges: MoreThan(0) });
  }

  /** Automatic templates are cached. A probe that meets the tags of each tells when the cache has this one. */
  private async isQuoted(id: string): Promise<boolean> {
    const { line_tags, cart_tags, applies_to, shop_id, sets } = await this.couponry.operator.get(
      "/admin/v1/templates/{id}",
      {
        params: { path: { id } },
      },
    );
    const line = { shop_id, unit_price: 100_000, quantity: 9, tags: line_tags?.all };
    const lines = [
      { ...line, id: "goods" },
      { ...line, id: "bought", tags: sets?.buy_tags?.all },
      { ...line, id: "other", kind: applies_to },
    ];
    const body = { customer_id: "probe", automatic: true, cart: { currency: "EUR", tags: cart_tags?.all, lines } };
    const { applied, unusable } = await this.couponry.operator.post("/v1/quotes", { body });
    return [...applied, ...unusable].some((entry) => entry.template_id === id);
  }

  private async endTemplates(): Promise<void> {
    for (const id of this.templates.splice(0)) {
      await this.couponry.operator.post("/admin/v1/templates/{id}/pause", { params: { path: { id } } });
      await this.couponry.operator.post("/admin/v1/templates/{id}/end", { params: { path: { id } } });
      await until("the offer to leave quotes", async () => !(await this.isQuoted(id)));
    }
  }

  private async plugin(): Promise<typeof CouponryPlugin> {
    const { engineUrl, operator } = this.couponry;
    await operator.post("/admin/v1/shops", { body: { id: "corner", name: "Corner Shop" } });
    const { secret: key } = await operator.post("/admin/v1/keys", { body: { role: "checkout" } });
    assert.ok(key);
    if (this.options.plugin) return CouponryPlugin.init({ engineUrl, key, shopId: "corner", ...this.options.plugin });
    Object.assign(process.env, { COUPONRY_ENGINE_URL: engineUrl, COUPONRY_KEY: key });
    return require(extractExample(join(__dirname, ".."), "example.ts")).couponry;
  }

  private async start(): Promise<void> {
    await this.couponry.start();
    const config: Required<VendureConfig> = mergeConfig(mergeConfig(testConfig, this.options.vendure ?? {}), {
      apiOptions: { port: 0 },
      dbConnectionOptions: newDatabase(this.folder),
      paymentOptions: { paymentMethodHandlers: [card] },
      plugins: [
        await this.plugin(),
        ...((this.options.vendure?.plugins ?? []) as Required<VendureConfig>["plugins"]),
        DefaultJobQueuePlugin.init({ pollInterval: 50, backoffStrategy: () => this.backoffMs }),
      ],
    });
    this.vendure = new TestServer(config);
    await this.vendure.init({
      productsCsvPath: join(__dirname, "products.csv"),
      customerCount: 0,
      initialData: {
        defaultLanguage: LanguageCode.en,
        defaultZone: "Europe",
        countries: [{ name: "Ireland", code: "IE", zone: "Europe" }],
        taxRates: [{ name: "standard", percentage: 20 }],
        shippingMethods: [{ name: "Post", price: 500 }],
        paymentMethods: [],
        collections: [
          {
            name: "Footwear",
            filters: [{ code: "facet-value-filter", args: { facetValueNames: ["shoes"], containsAny: false } }],
          },
        ],
      },
    });
    this.adminClient = this.client("admin-api");
    await this.adminClient.asSuperAdmin();
    await this.setUpAsTheReadmeSays();
    await this.options.setUp?.();
  }

  private async setUpAsTheReadmeSays(): Promise<void> {
    await this.admin(`mutation { updateChannel(input: {
      id: 1, pricesIncludeTax: ${this.options.pricesIncludeTax}, defaultCurrencyCode: EUR
    }) { ... on ErrorResult { errorCode message } } }`);
    this.promotionId = (await this.createPromotion()).id;
    await this.createPaymentMethod("card", `{ code: "couponry_hold", arguments: [] }`);
    await this.createPaymentMethod("unchecked-card", "null");
  }
}
