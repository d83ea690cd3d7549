import assert from "node:assert/strict";
import { test } from "node:test";
import { CouponryOrder, CouponryPlugin } from "@couponry/vendure-plugin";
import { defaultConfig, getConfigurationFunction, mergeConfig } from "@vendure/core";
import { getMetadataArgsStorage } from "typeorm";
import { cancel, modify, moveTo, refund, submit } from "./merchant";
import { FREE, HAT_WITH_SHOES, off } from "./offers";
import { Shop } from "./shop";
import { HAT, SHOES, Shopper, SOCKS, withThreeSocks } from "./shopper";

// Socks cost 700, shoes 4999, a hat 1000 and shipping 500, all with tax.
const shop = new Shop({
  pricesIncludeTax: true,
  vendure: { customFields: { OrderLine: [{ name: "label", type: "string" }] } },
});

/** Three pairs of socks, at 10% off unless `terms` say otherwise. */
async function paidFor(terms: Parameters<Shop["template"]>[0] = {}) {
  const template = await shop.template(terms, "PAID");
  const paid = await (await withThreeSocks(shop, "PAID")).buy();
  await shop.ledger(paid.code);
  const socks = (quantity: number) => [{ orderLineId: paid.lines[0].id, quantity }];
  return { ...paid, template, socks, payment: paid.payments[0].id };
}

const refunded = async (code: string) => (await shop.refunds(code)).map(({ amount }) => amount);

test("an amount that equals the shipping is a refund of shipping, alone or beside units", async () => {
  const alone = await paidFor(off(200));
  await refund(shop, alone.payment, { amount: 500 });
  assert.deepEqual([await refunded(alone.code), await shop.ledger(alone.code)], [[500], 200]);

  const { code, payments, lines } = await (await withThreeSocks(shop, "PAID")).buy();
  await refund(shop, payments[0].id, { amount: 633 + 500, lines: [{ orderLineId: lines[0].id, quantity: 1 }] });
  assert.deepEqual([await refunded(code), await shop.ledger(code)], [[633, 500], 133]);
});

test("a unit that is cancelled after its price was refunded as an amount counts once", async () => {
  const order = await paidFor(off(300));
  await refund(shop, order.payment, { amount: 600 });
  await shop.ledger(order.code);
  await cancel(shop, order.id, order.socks(1));
  assert.deepEqual([await refunded(order.code), await shop.ledger(order.code)], [[600], 200]);
  await cancel(shop, order.id, order.socks(1));
  await refund(shop, order.payment, { amount: 600 });
  assert.equal(await shop.ledger(order.code), 100);
  await cancel(shop, order.id);
  assert.equal(await shop.ledger(order.code), 0);
});

test("money for a scratch and a later return both count", async () => {
  const order = await paidFor(off(300));
  await refund(shop, order.payment, { amount: 300 });
  await shop.ledger(order.code);
  await cancel(shop, order.id, order.socks(1));
  await shop.ledger(order.code);
  await refund(shop, order.payment, { amount: 600, lines: order.socks(1) });
  const refunds = await shop.refunds(order.code);
  const total = (measure: "amount" | "quantity") =>
    refunds.flatMap(({ lines }) => lines).reduce((sum, line) => sum + line[measure], 0);
  assert.deepEqual([total("amount"), total("quantity"), await shop.ledger(order.code)], [900, 1, 150]);
});

test("goods that are added to a paid order get its offer, and a dry run changes nothing", async () => {
  const order = await paidFor();
  const change = { adjustOrderLines: order.socks(5), addItems: [{ productVariantId: HAT, quantity: 2 }] };
  const preview = await modify(shop, order, { ...change, dryRun: true });
  assert.deepEqual([preview.totalWithTax, await shop.amountsDue(order.code)], [4950 + 500, []]);

  const modified = await modify(shop, order, change);
  assert.deepEqual([modified.totalWithTax, modified.couponry.applied], [4950 + 500, [{ amount: 550 }]]);
  assert.deepEqual([await shop.amountsDue(order.code), await shop.ledger(order.code)], [[3060], 550]);

  const { totalWithTax } = await cancel(shop, order.id, [
    ...order.socks(1),
    { orderLineId: modified.lines[1].id, quantity: 1 },
  ]);
  assert.deepEqual([totalWithTax, await refunded(order.code)], [5450 - 1530, [630 + 900]]);
});

test("an exchange for something cheaper is one amendment, and the money that goes back is no further refund", async () => {
  const order = await paidFor();
  const addItems = [{ productVariantId: HAT, quantity: 1 }];
  const { totalWithTax } = await modify(shop, order, { adjustOrderLines: order.socks(0), addItems });
  assert.deepEqual([totalWithTax, await shop.amountsDue(order.code)], [900 + 500, [-990]]);
  assert.deepEqual([await refunded(order.code), await shop.ledger(order.code)], [[], 100]);
  await refund(shop, order.payment, { amount: 450 });
  assert.deepEqual([await refunded(order.code), await shop.ledger(order.code)], [[450], 50]);
});

test("an offer that has been paused gives added goods no more than it first gave", async () => {
  const order = await paidFor();
  await shop.couponry.operator.post("/admin/v1/templates/{id}/pause", { params: { path: { id: order.template } } });
  const { totalWithTax } = await modify(shop, order, { addItems: [{ productVariantId: SHOES, quantity: 1 }] });
  assert.deepEqual([totalWithTax - order.totalWithTax, await shop.ledger(order.code)], [4999, 210]);
});

test("earlier refunds are neither asked back nor given again by an amendment", async () => {
  const order = await paidFor();
  await refund(shop, order.payment, { amount: 630, lines: order.socks(1) });
  await refund(shop, order.payment, { amount: 100 });
  await shop.ledger(order.code);
  await moveTo(shop, order.id, "Modifying");
  const { totalWithTax } = await submit(shop, order, { addItems: [{ productVariantId: HAT, quantity: 1 }] });
  assert.deepEqual([totalWithTax - order.totalWithTax, await shop.amountsDue(order.code)], [900, [900]]);
  assert.deepEqual(await refunded(order.code), [630, 100]);
});

test("a gift that was kept when its goods went back is not charged for by a later amendment", async () => {
  await shop.template({ ...HAT_WITH_SHOES, automatic: true });
  const shopper = new Shopper(shop);
  await shopper.add(SHOES, 1);
  await shopper.add(HAT, 1);
  const paid = await shopper.buy();
  const without = await modify(shop, paid, { adjustOrderLines: [{ orderLineId: paid.lines[0].id, quantity: 0 }] });
  await shop.ledger(paid.code);
  const { totalWithTax } = await modify(shop, paid, { addItems: [{ productVariantId: SOCKS, quantity: 1 }] });
  assert.deepEqual([totalWithTax - without.totalWithTax, await shop.amountsDue(paid.code)], [700, [700]]);
});

test("free shipping covers a dearer method that is chosen after payment", async () => {
  const order = await paidFor({ applies_to: "goods", shipping_discount: FREE });
  const express = await shop.createShippingMethod("express", 900);
  const { totalWithTax } = await modify(shop, order, { shippingMethodIds: [express] });
  assert.deepEqual([totalWithTax, await shop.ledger(order.code)], [1890, 210 + 900]);
});

test("goods that the budget cannot pay for are refused with the reason", async () => {
  const order = await paidFor({ budget: 300 });
  await assert.rejects(modify(shop, order, { adjustOrderLines: order.socks(9) }), /budget_exhausted/);
  const { totalWithTax } = await shop.admin(`{ order(id: "${order.id}") { totalWithTax } }`);
  assert.deepEqual([totalWithTax, await shop.ledger(order.code)], [order.totalWithTax, 210]);
});

test("while Couponry is down, goods can be taken off a paid order and its address changed, but none added", async () => {
  const order = await paidFor();
  await moveTo(shop, order.id, "Modifying");
  await shop.whileCouponryIsDown(async () => {
    await assert.rejects(submit(shop, order, { adjustOrderLines: order.socks(4) }), /Couponry could not price/);
    const change = { adjustOrderLines: order.socks(2), updateShippingAddress: { city: "Cork" } };
    assert.equal((await submit(shop, order, change)).totalWithTax, 1260 + 500);
  });
  assert.deepEqual([await refunded(order.code), await shop.ledger(order.code)], [[630], 140]);
});

test("a unit that was cancelled and is put back costs what the amendment says", async () => {
  const order = await paidFor();
  await cancel(shop, order.id, order.socks(1));
  await refund(shop, order.payment, { amount: 630, lines: order.socks(1) });
  await shop.ledger(order.code);
  const { totalWithTax } = await modify(shop, order, { adjustOrderLines: order.socks(3) });
  assert.deepEqual([totalWithTax, await refunded(order.code)], [order.totalWithTax, [630]]);
  assert.deepEqual([await shop.amountsDue(order.code), await shop.ledger(order.code)], [[630], 210]);
});

test("an order whose hold is over 64 kB is stored whole", async () => {
  const codes = Array.from({ length: 90 }, (_, index) => `${index}`.padEnd(110, "x"));
  await shop.giveFacetValues(HAT, "long", codes);
  await shop.template({}, "LARGE");
  const shopper = new Shopper(shop);
  await shopper.add(SOCKS, 1);
  assert.equal((await shopper.type("LARGE")).refusal, null);
  for (let line = 0; line < 8; line++) {
    const item = `productVariantId: ${HAT}, quantity: 1, customFields: { label: "For friend ${line}" }`;
    await shopper.call(`mutation { addItemToOrder(${item}) { __typename } }`);
  }
  const { code } = await shopper.buy();
  assert.equal(await shop.ledger(code), 870);
  assert.ok(JSON.stringify((await shop.redemptions(code))[0]).length > 65_536);
});

test("on MySQL, the columns that hold a cart are wider than its text of 64 kB", () => {
  const columns = getMetadataArgsStorage().filterColumns(CouponryOrder);
  const copies = columns.map((column) => ({ ...column, options: { ...column.options } }));
  const configure = getConfigurationFunction(CouponryPlugin);
  const config = mergeConfig(defaultConfig, { dbConnectionOptions: { type: "mysql" } });
  configure?.(config);
  for (const modifier of config.entityOptions.metadataModifiers) modifier({ columns: copies } as never);
  const wide = copies.filter(({ options }) => options.type === "longtext").map(({ propertyName }) => propertyName);
  assert.deepEqual(wide, ["quote", "hold", "unheld", "amendment"]);
});
