import assert from "node:assert/strict";
import { test } from "node:test";
import { Marketplace } from "./marketplace";
import { cancel, modify, refund } from "./merchant";
import { FREE, off } from "./offers";
import { Shop } from "./shop";
import { HAT, Shopper, SOCKS } from "./shopper";

// The knitter sells socks at 700 and ships for 300. The hatter sells hats at 1000 and ships for 400.
const SELLERS = [
  { code: "knitter", variant: SOCKS, shipping: 300 },
  { code: "hatter", variant: HAT, shipping: 400 },
];
const shippingMethodIds: string[] = [];

const marketplace = new Marketplace();
const shop: Shop = new Shop({
  pricesIncludeTax: true,
  plugin: { shopId: ({ code }) => (code === "__default_channel__" ? "corner" : code) },
  vendure: {
    orderOptions: { orderSellerStrategy: marketplace },
    shippingOptions: { shippingLineAssignmentStrategy: marketplace },
  },
  async setUp() {
    for (const { code, variant, shipping } of SELLERS) {
      await shop.couponry.operator.post("/admin/v1/shops", { body: { id: code, name: code } });
      const channel = await shop.admin(`mutation { createChannel(input: {
        code: "${code}", token: "${code}", defaultLanguageCode: en, defaultCurrencyCode: EUR, pricesIncludeTax: true,
        defaultTaxZoneId: 1, defaultShippingZoneId: 1
      }) { ... on Channel { id } } }`);
      const method = await shop.createShippingMethod(code, shipping);
      shippingMethodIds.push(method);
      for (const assignment of [
        `assignProductVariantsToChannel(input: { channelId: "${channel.id}", productVariantIds: [${variant}] })`,
        `assignShippingMethodsToChannel(input: { channelId: "${channel.id}", shippingMethodIds: ["${method}"] })`,
      ]) {
        await shop.admin(`mutation { ${assignment} { id } }`);
      }
    }
  },
});

/** Three pairs of socks and two hats, with the order that each seller gets. */
async function buyFromBoth(...codes: string[]) {
  const shopper = new Shopper(shop);
  shopper.shippingMethodIds = shippingMethodIds;
  await shopper.add(SOCKS, 3);
  await shopper.add(HAT, 2);
  for (const code of codes) assert.equal((await shopper.type(code)).refusal, null);
  const whole = await shopper.buy();
  await shop.ledger(whole.code);
  const { sellerOrders } = await shop.admin(`{ order(id: "${whole.id}") {
    sellerOrders { couponry { codes applied { name code amount } } id lines { id quantity } payments { id amount } }
  } }`);
  const [knitter, hatter] = [3, 2].map((quantity) =>
    sellerOrders.find(({ lines }: { lines: { quantity: number }[] }) => lines[0].quantity === quantity),
  );
  return { whole, knitter, hatter };
}

const byPlatform = { shop_id: null };
const ledgers = async (code: string) => [await shop.ledger(code, "knitter"), await shop.ledger(code, "hatter")];
const oneOf = (order: { lines: { id: string }[] }) => [{ orderLineId: order.lines[0].id, quantity: 1 }];

test("sellers are paid from the discounted price, and the ledger has each one's share", async () => {
  await shop.template(byPlatform, "ALL");
  const { whole, knitter, hatter } = await buyFromBoth("ALL");
  assert.deepEqual([knitter.payments[0].amount, hatter.payments[0].amount], [(1890 + 300) * 0.9, (1800 + 400) * 0.9]);
  assert.deepEqual(await ledgers(whole.code), [210, 200]);
});

test("a seller's own offers cover its goods and its shipping, and nobody else's", async () => {
  await shop.template({ shop_id: "hatter", ...off(500), shipping_discount: FREE }, "HATS");
  const { whole, knitter, hatter } = await buyFromBoth("HATS");
  assert.deepEqual([knitter.payments[0].amount, hatter.payments[0].amount], [2400 * 0.9, 1500 * 0.9]);
  assert.deepEqual(await ledgers(whole.code), [0, 900]);
  assert.deepEqual(knitter.couponry, { codes: [], applied: [] });
  assert.deepEqual(hatter.couponry.applied, [{ name: "Offer", code: null, amount: 900 }]);
});

test("a seller's refunds and cancellations reach the ledger, once if the customer's order repeats them", async () => {
  await shop.template(byPlatform, "BACK");
  const { whole, knitter, hatter } = await buyFromBoth("BACK");
  await refund(shop, knitter.payments[0].id, { lines: oneOf(knitter) });
  assert.deepEqual(await ledgers(whole.code), [140, 200]);
  await cancel(shop, whole.id, oneOf(whole));
  await refund(shop, whole.payments[0].id, { lines: oneOf(whole) });
  assert.deepEqual(await ledgers(whole.code), [140, 200]);

  await refund(shop, hatter.payments[0].id, { amount: 450 });
  assert.deepEqual(await ledgers(whole.code), [140, 150]);
  await refund(shop, whole.payments[0].id, { amount: 450 });
  assert.deepEqual(await ledgers(whole.code), [140, 150]);
  await cancel(shop, hatter.id);
  assert.deepEqual(await ledgers(whole.code), [140, 0]);
});

test("goods that are added to both the customer's order and the seller's are discounted once in the ledger", async () => {
  await shop.template(byPlatform, "GROW");
  const { whole, hatter } = await buyFromBoth("GROW");
  const addItems = [{ productVariantId: HAT, quantity: 1 }];
  assert.equal((await modify(shop, whole, { addItems })).totalWithTax, whole.totalWithTax + 900);
  assert.deepEqual(await ledgers(whole.code), [210, 300]);
  assert.equal((await modify(shop, hatter, { addItems })).totalWithTax, hatter.payments[0].amount + 900);
  assert.deepEqual([await ledgers(whole.code), await shop.refunds(whole.code)], [[210, 300], []]);
});

test("a listing shows a seller's own sale", async () => {
  await shop.template({ shop_id: "hatter", automatic: true });
  const { items } = await new Shopper(shop).call(
    "{ products(options: { sort: { id: ASC } }) { items { variants { couponry { priceWithTax } } } } }",
  );
  const prices = items.map(
    ({ variants }: { variants: { couponry: { priceWithTax: number } }[] }) => variants[0].couponry.priceWithTax,
  );
  assert.deepEqual(prices, [700, 4999, 900]);
});
