import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKOUT_REFUSALS } from "@couponry/vendure-plugin";
import { until } from "../../testing/server";
import { refund } from "./merchant";
import { Shop } from "./shop";
import { Shopper, SOCKS } from "./shopper";

// Socks cost 700 before a tax of 20%, and shipping 500 with no tax. Holds lapse soon, so that tests can wait for it.
const shop = new Shop({ pricesIncludeTax: false, holdSeconds: 2 });

const discount = { type: "amount_off", amount: 200 } as const;

async function withThreeSocks(code: string): Promise<Shopper> {
  const shopper = new Shopper(shop);
  await shopper.add(SOCKS, 3);
  await shopper.type(code);
  await shopper.giveDetails();
  return shopper;
}

async function withLapsedHold(code: string): Promise<Shopper> {
  const shopper = await withThreeSocks(code);
  const order = await shopper.goTo("ArrangingPayment");
  await until("the hold to lapse", async () => (await shop.redemptions(order.code))[0].status === "expired");
  return shopper;
}

async function spendElsewhere(code: string, template: string): Promise<void> {
  const cart = { currency: "EUR", lines: [{ id: "1", shop_id: "corner", unit_price: 900, quantity: 1 }] };
  const body = { order_id: `till-${template}`, customer_id: "till", codes: [code], cart, confirm: true };
  await shop.couponry.operator.post("/v1/redemptions", { body });
}

test("discounts come off net prices, tax follows them, and refunds are converted back", async () => {
  await shop.template({ discount }, "NET");
  const paid = await (await withThreeSocks("NET")).buy();
  assert.deepEqual([paid.total, paid.totalWithTax, await shop.ledger(paid.code)], [2400, 2280 + 500, 200]);
  assert.equal((await shop.redemptions(paid.code))[0].total, paid.total);

  await refund(shop, paid.payments[0].id, { shipping: 500 });
  await refund(shop, paid.payments[0].id, { amount: 1140 });
  assert.equal(await shop.ledger(paid.code), 100);
});

test("a lapsed hold is renewed before the charge", async () => {
  await shop.template({ discount }, "SLOW");
  const paid = await (await withLapsedHold("SLOW")).pay();
  assert.deepEqual([paid.total, await shop.ledger(paid.code)], [2400, 200]);
  assert.equal((await shop.redemptions(paid.code)).length, 2);
});

test("nobody is charged once a lapsed hold's coupon has gone", async () => {
  const template = await shop.template({ discount, stock: 1 }, "GONE");
  const shopper = await withLapsedHold("GONE");
  await spendElsewhere("GONE", template);
  assert.equal((await shopper.pay()).eligibilityCheckerMessage, CHECKOUT_REFUSALS.holdLost);
  assert.deepEqual((await shopper.order()).payments, []);
});

test("without the checker, that shopper pays what was shown and the order gets a note", async () => {
  const template = await shop.template({ discount, stock: 1 }, "BORNE");
  const shopper = await withLapsedHold("BORNE");
  await spendElsewhere("BORNE", template);
  const paid = await shopper.pay("Settled", "unchecked-card");
  assert.deepEqual([paid.total, await shop.ledger(paid.code)], [2400, 0]);
  const { history } = await shop.admin(`{ order(id: "${paid.id}") { history { items { data } } } }`);
  assert.match(JSON.stringify(history), /did not confirm .*hold_expired/);
});

test("yen are converted from Vendure's hundredths", async () => {
  await shop.admin(`mutation { updateChannel(input: { id: 1, defaultCurrencyCode: JPY }) { __typename } }`);
  await shop.admin(`mutation { updateProductVariants(input: [{ id: ${SOCKS}, price: 70000 }]) { id } }`);
  await shop.template({ discount, currency: "JPY" }, "YEN");
  const paid = await (await withThreeSocks("YEN")).buy();
  assert.deepEqual([paid.total, paid.couponry.applied[0].amount], [210_000 - 20_000 + 500, 20_000]);
  assert.equal(await shop.ledger(paid.code), 200);
});
