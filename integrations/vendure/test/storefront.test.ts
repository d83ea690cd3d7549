import assert from "node:assert/strict";
import { test } from "node:test";
import { HttpAdapterHost } from "@nestjs/core";
import { DefaultSearchPlugin } from "@vendure/core";
import { until } from "../../testing/server";
import { modify, refund } from "./merchant";
import { FREE, HAT_WITH_SHOES } from "./offers";
import { Shop } from "./shop";
import { createAccount, HAT, SHOES, Shopper, SOCKS, withThreeSocks } from "./shopper";

// Socks cost 700, shoes 4999 and a hat 1000, before a tax of 20%. Shipping costs 500.
const shop = new Shop({
  pricesIncludeTax: false,
  plugin: {
    floorPrice: ({ sku }) => (sku === "SHOES" ? 4800 : undefined),
    discountSteps: { HUF: 100 },
    isTagUsed: (tag) => !tag.startsWith("facet:unused:"),
  },
  vendure: { plugins: [DefaultSearchPlugin] },
});

const PRICE = "couponry { price priceWithTax applied { name amount } offers { name summary } validUntil }";

async function listing(shopper = new Shopper(shop)) {
  const { items } = await shopper.call(
    `{ products(options: { sort: { id: ASC } }) { items { variants { ${PRICE} } } } }`,
  );
  const [socks, shoes, hat] = items.map(({ variants }: { variants: { couponry: unknown }[] }) => variants[0].couponry);
  return { socks, shoes, hat };
}

async function sellIn(currency: string, socksPrice: number): Promise<void> {
  await shop.admin(`mutation { updateChannel(input: { id: 1, defaultCurrencyCode: ${currency} }) { __typename } }`);
  await shop.admin(`mutation { updateProductVariants(input: [{ id: ${SOCKS}, price: ${socksPrice} }]) { id } }`);
}

test("a gift that is due names the variant to add, which is then free", async () => {
  await shop.template({ ...HAT_WITH_SHOES, automatic: true });
  const shopper = new Shopper(shop);
  await shopper.add(SHOES, 1);
  const read = () =>
    shopper.call(
      "{ activeOrder { total couponry { giftsDue { name missing { quantity skus variants { id name } } } } } }",
    );
  const missing = [{ quantity: 1, skus: ["HAT"], variants: [{ id: `T_${HAT}`, name: "Hat" }] }];
  assert.deepEqual((await read()).couponry.giftsDue, [{ name: "Free hat", missing }]);
  await shopper.add(HAT, 1);
  assert.deepEqual(await read(), { total: 4999, couponry: { giftsDue: [] } });
});

test("a refused bundle says what is missing", async () => {
  const parts = [{ skus: ["SOCKS"] }, { quantity: 2, tags: { all: ["facet:category:hats"] } }];
  await shop.template({ sets: { parts } }, "BUNDLE");
  const shopper = new Shopper(shop);
  await shopper.add(SOCKS, 1);
  await shopper.type("BUNDLE");
  const { couponry } = await shopper.call(
    "{ activeOrder { couponry { giftsDue { name } refused { missing { quantity skus tags { all any none } } } } } }",
  );
  const missing = [{ quantity: 2, skus: [], tags: { all: ["facet:category:hats"], any: [], none: [] } }];
  assert.deepEqual(couponry, { giftsDue: [], refused: [{ missing }] });
});

test("a listing has a cart's prices and badges, and a page of search results has them from one call", async (t) => {
  await shop.template({ name: "Sale", automatic: true });
  const line_tags = { all: ["facet:category:socks"] };
  await shop.template({ name: "Three pairs", automatic: true, discount: FREE, sets: { buy: 2, get: 1 }, line_tags });
  const { socks, shoes } = await listing();
  assert.deepEqual(socks, {
    price: 630,
    priceWithTax: 756,
    applied: [{ name: "Sale", amount: 70 }],
    offers: [{ name: "Three pairs", summary: "3 for 2" }],
    validUntil: "2099-01-01T00:00:00.000Z",
  });
  assert.deepEqual([shoes.price, (await new Shopper(shop).add(SHOES, 1)).total], [4800, 4800]);

  await shop.admin("mutation { reindex { id } }");
  const search = (fields: string) =>
    new Shopper(shop).call(`{ search(input: { sort: { price: ASC } }) { items { ${fields} } } }`);
  await until("the search index", async () => (await search("sku")).items.length === 3);
  const { mock } = t.mock.method(globalThis, "fetch");
  const { items } = await search(PRICE);
  assert.deepEqual([items[0].couponry, items[2].couponry], [socks, shoes]);
  assert.equal(mock.calls.filter(({ arguments: [sent] }) => (sent as Request).url?.endsWith("/v1/prices")).length, 1);
});

test("a listing follows the shopper's groups, and has no prices of Couponry's while it is down", async () => {
  const account = await createAccount(shop);
  await shop.admin(`mutation { createCustomerGroup(input: { name: "Club", customerIds: ["${account.id}"] }) { id } }`);
  await shop.template({ automatic: true, cart_tags: { all: ["group:Club"] } });
  const member = new Shopper(shop);
  await member.signIn(account.email);
  assert.deepEqual([(await listing(member)).hat.price, (await listing()).hat.price], [900, 1000]);
  assert.deepEqual(await shop.whileCouponryIsDown(listing), { socks: null, shoes: null, hat: null });
});

test("a product with over 100 tags is discounted once the shop leaves out those that no offer uses", async () => {
  const codes = Array.from({ length: 101 }, (_, index) => `value-${index}`);
  await shop.giveFacetValues(HAT, "unused", codes);
  await shop.template({ automatic: true });
  assert.equal((await new Shopper(shop).add(HAT, 1)).total, 900);
});

test("a new cart gives a guest no new guesses at codes, and other addresses keep theirs", async () => {
  // Vendure's test server does not read the option `trustProxy`.
  shop.services.get(HttpAdapterHost).httpAdapter.getInstance().set("trust proxy", true);
  const guess = async (address: string, code: string) => {
    const reply = await fetch(shop.url("shop-api"), {
      method: "POST",
      headers: { "content-type": "application/json", "x-forwarded-for": address },
      body: JSON.stringify({ query: `mutation { applyCouponryCode(code: "${code}") { refusal } }` }),
    });
    return (await reply.json()).data.applyCouponryCode.refusal;
  };
  let guesses = 0;
  while (guesses < 30 && (await guess(`2001:db8::${guesses + 1}`, `WRONG${guesses}`)) !== "too_many_guesses") guesses++;
  assert.ok(guesses >= 10 && guesses < 30, `${guesses} guesses were allowed`);
  assert.equal(await guess("203.0.113.7", "WRONG"), "code_not_found");
});

for (const { currency, price, discount, step, refunded } of [
  { currency: "ANG", price: 1990, discount: 896, step: 1, refunded: 2388 },
  // Vendure keeps hundredths of a dinar, and Couponry thousandths.
  { currency: "KWD", price: 1990, discount: 896, step: 10, refunded: 2388 },
  { currency: "HUF", price: 199_000, discount: 89_600, step: 100, refunded: 238_807 },
]) {
  test(`discounts, amendments and refunds in ${currency} keep to its step`, async () => {
    await sellIn(currency, price);
    await shop.template({ currency, discount: { type: "percent_off", basis_points: 1500 } }, "STEP");
    const paid = await (await withThreeSocks(shop, "STEP")).buy();
    assert.deepEqual([paid.total, await shop.ledger(paid.code)], [3 * price - discount + 500, 896 * step]);

    await modify(shop, paid, { adjustOrderLines: [{ orderLineId: paid.lines[0].id, quantity: 4 }] });
    assert.equal(await shop.ledger(paid.code), 1194 * step);
    await refund(shop, paid.payments[0].id, { amount: refunded });
    assert.equal((await shop.refunds(paid.code))[0].amount, 1990 * step);
  });
}
