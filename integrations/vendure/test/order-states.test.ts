import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKOUT_REFUSALS } from "@couponry/vendure-plugin";
import { defaultOrderProcess, type OrderPlacedStrategy, type OrderProcess } from "@vendure/core";
import { reportCharge, tryGoingToPayment } from "./gateway";
import { moveTo } from "./merchant";
import { off } from "./offers";
import { Shop } from "./shop";
import { Shopper, SOCKS, withThreeSocks } from "./shopper";

const customStates: OrderProcess<string> = {
  transitions: {
    AddingItems: { to: ["CheckingAge", "PayingAtDoor"] },
    CheckingAge: { to: ["ArrangingPayment", "Invoiced"] },
    PayingAtDoor: { to: ["PaymentAuthorized", "PaymentSettled"] },
    ArrangingPayment: { to: ["AwaitingTransfer", "Invoiced"] },
    AwaitingTransfer: { to: ["Invoiced"] },
    Invoiced: { to: ["Shipped"] },
  },
};
const orderPlacedStrategy: OrderPlacedStrategy = {
  shouldSetAsPlaced: (_ctx, _from, to) => ["Invoiced", "PaymentAuthorized", "PaymentSettled"].includes(to),
};

// Three pairs of socks and their shipping cost 2600.
const shop = new Shop({
  pricesIncludeTax: true,
  vendure: { orderOptions: { process: [defaultOrderProcess, customStates], orderPlacedStrategy } },
});

test("a gateway that only tries the move to payment reserves the coupon, and its charge spends it", async () => {
  await shop.template({ ...off(200), stock: 1 }, "TRIED");
  const shopper = await withThreeSocks(shop, "TRIED");
  await tryGoingToPayment(shop, await shopper.order());
  const order = await shopper.setAddress();
  assert.deepEqual([order.state, await shop.statuses(order.code)], ["AddingItems", ["held"]]);
  assert.equal(await reportCharge(shop, order), "PaymentSettled");
  assert.deepEqual([await shop.ledger(order.code), await shop.statuses(order.code)], [200, ["confirmed"]]);
});

test("a code that is removed after that try is released, and is not spent on an order paid in full", async () => {
  await shop.template(off(200), "REMOVED");
  const shopper = await withThreeSocks(shop, "REMOVED");
  await tryGoingToPayment(shop, await shopper.order());
  await shopper.remove("REMOVED");
  const { code, totalWithTax } = await shopper.buy();
  assert.deepEqual([totalWithTax, await shop.ledger(code), await shop.statuses(code)], [2600, 0, ["released"]]);
});

test("nor is a hold spent on an order that lost its discounts while Couponry was down", async () => {
  await shop.template(off(200), "LOST");
  const shopper = await withThreeSocks(shop, "LOST");
  await tryGoingToPayment(shop, await shopper.order());
  const { code, totalWithTax } = await shop.whileCouponryIsDown(async () => {
    await shopper.add(SOCKS, 1);
    return shopper.buy();
  });
  assert.deepEqual([totalWithTax, await shop.ledger(code)], [3300, 0]);
});

for (const { change, undo, total, ledger } of [
  { change: 'endsAt: "2001-01-01T00:00:00Z"', undo: "endsAt: null", total: 2600, ledger: 0 },
  { change: "enabled: false", undo: "enabled: true", total: 2400, ledger: 200 },
]) {
  test(`the ledger agrees with an order that is priced again during payment, after ${change}`, async () => {
    const update = (fields: string) =>
      shop.admin(`mutation { updatePromotion(input: { id: "${shop.promotionId}", ${fields} }) { __typename } }`);
    await shop.template(off(200), "SWITCHED");
    const shopper = await withThreeSocks(shop, "SWITCHED");
    await shopper.goTo("ArrangingPayment");
    await update(change);
    try {
      await shopper.setAddress();
      const { code, totalWithTax } = await shopper.pay();
      assert.deepEqual([totalWithTax, await shop.ledger(code)], [total, ledger]);
    } finally {
      await update(undo);
    }
  });
}

test("a charged order is accepted at its price although its coupon has gone, and gets a note", async () => {
  await shop.template({ ...off(200), stock: 1 }, "TAKEN");
  const order = await (await withThreeSocks(shop, "TAKEN")).order();
  await shop.spendElsewhere("TAKEN");
  assert.equal(await reportCharge(shop, order), "PaymentSettled");
  assert.equal(await shop.ledger(order.code), 0);
  assert.match(await shop.notes(order.id), /did not confirm .*sold_out/);
});

test("a charged order is accepted while Couponry is down, and reaches the ledger afterwards", async () => {
  await shop.template(off(200), "LATER");
  const order = await (await withThreeSocks(shop, "LATER")).order();
  assert.equal(await shop.whileCouponryIsDown(() => reportCharge(shop, order)), "PaymentSettled");
  assert.deepEqual([await shop.ledger(order.code), await shop.notes(order.id)], [200, ""]);
});

test("a paid order whose hold was released behind its back is held again", async () => {
  await shop.template(off(200), "AGAIN");
  const shopper = await withThreeSocks(shop, "AGAIN");
  const { code } = await shopper.goTo("ArrangingPayment");
  const [{ id }] = await shop.redemptions(code);
  await shop.couponry.operator.post("/v1/redemptions/{id}/release", { params: { path: { id } } });
  await shopper.pay();
  assert.deepEqual([await shop.ledger(code), await shop.statuses(code)], [200, ["confirmed", "released"]]);
});

test("a draft whose coupon has gone is refused, since nobody has been charged", async () => {
  await shop.template({ ...off(200), automatic: true, stock: 1 });
  const { id } = await shop.admin("mutation { createDraftOrder { id } }");
  for (const change of [
    `addItemToDraftOrder(orderId: "${id}", input: { productVariantId: ${SOCKS}, quantity: 3 })`,
    `setCustomerForDraftOrder(orderId: "${id}", input: { emailAddress: "d@example.com", firstName: "D", lastName: "E" })`,
    `setDraftOrderShippingMethod(orderId: "${id}", shippingMethodId: 1)`,
  ]) {
    await shop.admin(`mutation { ${change} { __typename } }`);
  }
  const faster = new Shopper(shop);
  await faster.add(SOCKS, 1);
  await shop.ledger((await faster.buy()).code);
  await assert.rejects(moveTo(shop, id, "ArrangingPayment"), /ORDER_STATE_TRANSITION_ERROR/);
  assert.equal((await shop.admin(`{ order(id: "${id}") { totalWithTax } }`)).totalWithTax, 2600);
});

test("an order in a custom state before payment is still priced, and takes codes", async () => {
  await shop.template(off(200), "AGE");
  await shop.template({ ...off(100), stack_group: "more" }, "MORE");
  const shopper = await withThreeSocks(shop, "AGE");
  await shopper.goTo("CheckingAge");
  assert.equal((await shopper.setAddress()).totalWithTax, 2400);
  assert.equal((await shopper.type("MORE")).order.totalWithTax, 2300);
  await shopper.goTo("ArrangingPayment");
  assert.equal(await shop.ledger((await shopper.pay()).code), 300);
});

test("a custom state that takes payments holds the discounts", async () => {
  await shop.template(off(200), "DOOR");
  const shopper = await withThreeSocks(shop, "DOOR");
  const { code } = await shopper.goTo("PayingAtDoor");
  assert.deepEqual(await shop.statuses(code), ["held"]);
  await shopper.pay();
  assert.equal(await shop.ledger(code), 200);
});

for (const states of [["ArrangingPayment", "AwaitingTransfer"], ["CheckingAge"]]) {
  test(`an order that is placed on account from ${states.at(-1)} is confirmed`, async () => {
    await shop.template(off(200), "ACCOUNT");
    const shopper = await withThreeSocks(shop, "ACCOUNT");
    for (const state of states) await shopper.goTo(state);
    assert.equal((await shopper.setAddress()).totalWithTax, 2400);
    const { code } = await shopper.goTo("Invoiced");
    assert.deepEqual([await shop.ledger(code), await shop.statuses(code)], [200, ["confirmed"]]);
  });
}

test("neither a refused hold nor a typed code changes the order's currency", async () => {
  await shop.admin(`mutation { updateChannel(input: { id: 1, availableCurrencyCodes: [EUR, USD] }) { __typename } }`);
  await shop.admin(`mutation {
    updateProductVariants(input: [{ id: ${SOCKS}, prices: [{ currencyCode: USD, price: 900 }] }]) { id }
  }`);
  const id = await shop.template({ ...off(200), currency: "USD" }, "DOLLAR");
  const shopper = new Shopper(shop);
  shopper.parameters = { currencyCode: "USD" };
  await shopper.add(SOCKS, 3);
  await shopper.type("DOLLAR");
  assert.equal((await shopper.giveDetails()).totalWithTax, 3000);
  await shop.couponry.operator.post("/admin/v1/templates/{id}/pause", { params: { path: { id } } });

  shopper.parameters = {};
  assert.equal((await shopper.goTo("ArrangingPayment")).transitionError, CHECKOUT_REFUSALS.priceChanged);
  for (const order of [await shopper.order(), (await shopper.type("DOLLAR")).order]) {
    assert.deepEqual([order.currencyCode, order.totalWithTax], ["USD", 3200]);
  }
});
