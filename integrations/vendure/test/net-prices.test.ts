import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKOUT_REFUSALS } from "@couponry/vendure-plugin";
import { LanguageCode, PaymentMethodEligibilityChecker } from "@vendure/core";
import { until } from "../../testing/server";
import { reportCharge } from "./gateway";
import { modify, refund } from "./merchant";
import { Shop } from "./shop";
import { type Shopper, SOCKS, withThreeSocks } from "./shopper";

const limit = new PaymentMethodEligibilityChecker({
  code: "limit",
  description: [{ languageCode: LanguageCode.en, value: "The order is small enough" }],
  args: { most: { type: "int" } },
  check: (_ctx, order, { most }) => order.totalWithTax <= most || `Over ${most}`,
});

// Socks cost 700 before a tax of 20%, and shipping 500 with no tax. Holds lapse soon, so that tests can wait for it.
const shop = new Shop({
  pricesIncludeTax: false,
  plugin: { shopId: () => "corner", holdSeconds: 2 },
  vendure: { paymentOptions: { paymentMethodEligibilityCheckers: [limit] } },
});

const discount = { type: "amount_off", amount: 200 } as const;

async function withLapsedHold(code: string): Promise<Shopper> {
  const shopper = await withThreeSocks(shop, code);
  const order = await shopper.goTo("ArrangingPayment");
  await until("the hold to lapse", async () => (await shop.redemptions(order.code))[0].status === "expired");
  return shopper;
}

test("discounts come off net prices, tax follows them, and refunds are converted back", async () => {
  await shop.template({ discount }, "NET");
  const paid = await (await withThreeSocks(shop, "NET")).buy();
  assert.deepEqual([paid.total, paid.totalWithTax, await shop.ledger(paid.code)], [2400, 2280 + 500, 200]);
  assert.equal((await shop.redemptions(paid.code))[0].total, paid.total);

  await refund(shop, paid.payments[0].id, { shipping: 500 });
  await refund(shop, paid.payments[0].id, { amount: 1140 });
  assert.equal(await shop.ledger(paid.code), 100);
});

test("an amendment of net prices is charged with tax, and a later refund is converted back", async () => {
  await shop.template({ discount: { type: "percent_off", basis_points: 1000 } }, "MORE");
  const paid = await (await withThreeSocks(shop, "MORE")).buy();
  const modified = await modify(shop, paid, { adjustOrderLines: [{ orderLineId: paid.lines[0].id, quantity: 4 }] });
  assert.deepEqual([modified.totalWithTax - paid.totalWithTax, await shop.amountsDue(paid.code)], [756, [630]]);
  await refund(shop, paid.payments[0].id, { amount: 1512 });
  assert.equal(await shop.ledger(paid.code), 140);
});

test("a lapsed hold is renewed before the charge", async () => {
  await shop.template({ discount }, "SLOW");
  const paid = await (await withLapsedHold("SLOW")).pay();
  assert.deepEqual([paid.total, await shop.ledger(paid.code)], [2400, 200]);
  assert.equal((await shop.redemptions(paid.code)).length, 2);
});

test("nobody is charged once a lapsed hold's coupon has gone", async () => {
  await shop.template({ discount, stock: 1 }, "GONE");
  const shopper = await withLapsedHold("GONE");
  await shop.spendElsewhere("GONE");
  assert.equal((await shopper.pay()).eligibilityCheckerMessage, CHECKOUT_REFUSALS.holdLost);
  assert.deepEqual((await shopper.order()).payments, []);
});

test("without the checker, that shopper pays what was shown and the order gets a note", async () => {
  await shop.template({ discount, stock: 1 }, "BORNE");
  const shopper = await withLapsedHold("BORNE");
  await shop.spendElsewhere("BORNE");
  const paid = await shopper.pay("Settled", "unchecked-card");
  assert.deepEqual([paid.total, await shop.ledger(paid.code)], [2400, 0]);
  assert.match(await shop.notes(paid.id), /did not confirm .*hold_expired/);
});

test("the shop's own checker and Couponry's can guard one payment method", async () => {
  const checker = (most: number) => `{ code: "limit+couponry_hold", arguments: [{ name: "most", value: "${most}" }] }`;
  await shop.createPaymentMethod("small-card", checker(1000));
  await shop.createPaymentMethod("large-card", checker(9000));
  await shop.template({ discount, stock: 1 }, "BOTH");
  const shopper = await withLapsedHold("BOTH");
  await shop.spendElsewhere("BOTH");
  assert.equal((await shopper.pay("Settled", "small-card")).eligibilityCheckerMessage, "Over 1000");
  assert.equal((await shopper.pay("Settled", "large-card")).eligibilityCheckerMessage, CHECKOUT_REFUSALS.holdLost);

  await shop.template({ discount }, "NEITHER");
  const paid = await (await withLapsedHold("NEITHER")).pay("Settled", "large-card");
  assert.equal(await shop.ledger(paid.code), 200);
});

test("the checker lets a gateway's payment in, though the lapsed hold's coupon has gone", async () => {
  await shop.template({ discount, stock: 1 }, "CHARGED");
  const order = await (await withLapsedHold("CHARGED")).order();
  await shop.spendElsewhere("CHARGED");
  assert.equal(await reportCharge(shop, order), "PaymentSettled");
  assert.equal(await shop.ledger(order.code), 0);
  assert.match(await shop.notes(order.id), /did not confirm .*hold_expired/);
});

test("yen are converted from Vendure's hundredths", async () => {
  await shop.admin(`mutation { updateChannel(input: { id: 1, defaultCurrencyCode: JPY }) { __typename } }`);
  await shop.admin(`mutation { updateProductVariants(input: [{ id: ${SOCKS}, price: 70000 }]) { id } }`);
  await shop.template({ discount, currency: "JPY" }, "YEN");
  const paid = await (await withThreeSocks(shop, "YEN")).buy();
  assert.deepEqual([paid.total, paid.couponry.applied[0].amount], [210_000 - 20_000 + 500, 20_000]);
  assert.equal(await shop.ledger(paid.code), 200);
});
