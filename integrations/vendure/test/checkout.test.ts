import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKOUT_REFUSALS } from "@couponry/vendure-plugin";
import { until } from "../../testing/server";
import { cancel, modify, refund } from "./merchant";
import { FREE, off } from "./offers";
import { Shop } from "./shop";
import { createAccount, SHOES, Shopper, SOCKS, withThreeSocks } from "./shopper";

// Socks cost 700, shoes 4999 and shipping 500, all with tax.
const shop = new Shop({ pricesIncludeTax: true });

test("a 3 for 2 with a code on top agrees with the ledger", async () => {
  const line_tags = { all: ["facet:category:socks"] };
  await shop.template({ name: "3 for 2", automatic: true, discount: FREE, sets: { buy: 2, get: 1 }, line_tags });
  await shop.template({ name: "Newsletter", stack_group: "on top", priority: 1 }, "NEWS10");
  const shopper = new Shopper(shop);
  const [nearly] = (await shopper.add(SOCKS, 2)).couponry.refused;
  assert.deepEqual([nearly.name, nearly.reason, nearly.missingQuantity], ["3 for 2", "below_min_quantity", 1]);
  await shopper.add(SOCKS, 1);
  await shopper.add(SHOES, 1);
  const { order } = await shopper.type("news 10");
  assert.deepEqual(order.couponry.applied, [
    { name: "3 for 2", code: null, couponId: null, amount: 700 },
    { name: "Newsletter", code: "NEWS10", couponId: null, amount: 640 },
  ]);

  const paid = await shopper.buy();
  assert.equal(paid.totalWithTax, 2100 + 4999 + 500 - 1340);
  assert.equal(await shop.ledger(paid.code), 1340);
  const [redemption] = await shop.redemptions(paid.code);
  assert.deepEqual([redemption.status, redemption.total], ["confirmed", paid.totalWithTax]);
});

test("a refused code has its reason, applies once the cart meets its terms, and can be removed", async () => {
  await shop.template({ ...off(300), min_spend: 2000 }, "BIG");
  const shopper = new Shopper(shop);
  for (const typed of ["NOSUCH", "", "x".repeat(500)])
    assert.equal((await shopper.type(typed)).refusal, "code_not_found");
  await shopper.add(SOCKS, 1);
  const { refusal, order } = await shopper.type("big");
  assert.deepEqual([refusal, order.couponry.refused[0].missingSpend], ["below_min_spend", 1300]);
  assert.deepEqual(order.couponry.codes, ["BIG"]);
  assert.equal((await shopper.add(SOCKS, 2)).totalWithTax, 1800);
  assert.equal((await shopper.remove("BIG")).order.totalWithTax, 2100);
});

test("collections, facets, groups and the channel are tags, and shipping is discounted", async () => {
  const account = await createAccount(shop);
  await shop.admin(`mutation { createCustomerGroup(input: { name: "Club", customerIds: ["${account.id}"] }) { id } }`);
  await shop.template({
    automatic: true,
    ...off(1000),
    line_tags: { all: ["collection:footwear", "facet:brand:alpine"] },
  });
  const cart_tags = { all: ["group:Club", "channel:__default_channel__"] };
  await shop.template({ automatic: true, applies_to: "shipping", discount: FREE, cart_tags });
  const [guest, member] = [new Shopper(shop), new Shopper(shop)];
  await guest.add(SOCKS, 1);
  assert.equal((await guest.giveDetails()).totalWithTax, 1200);

  await member.signIn(account.email);
  await member.add(SHOES, 1);
  const paid = await member.buy();
  assert.deepEqual([paid.totalWithTax, paid.shippingWithTax], [3999, 0]);
  assert.equal(await shop.ledger(paid.code), 1500);
});

test("a second promotion with the same condition gives nothing more", async () => {
  await shop.template(off(200), "TWICE");
  const { id } = await shop.createPromotion();
  try {
    const paid = await (await withThreeSocks(shop, "TWICE")).buy();
    assert.deepEqual([paid.totalWithTax, await shop.ledger(paid.code)], [2400, 200]);
  } finally {
    await shop.admin(`mutation { deletePromotion(id: "${id}") { result } }`);
  }
});

test("a declined card keeps the hold, and its retry spends the coupon once", async () => {
  await shop.template({ ...off(200), stock: 1 }, "RETRY");
  const shopper = await withThreeSocks(shop, "RETRY");
  const { code } = await shopper.goTo("ArrangingPayment");
  assert.equal((await shopper.pay("Declined")).errorCode, "PAYMENT_DECLINED_ERROR");
  assert.deepEqual([await shop.ledger(code), await shop.statuses(code)], [0, ["held"]]);

  const paid = await shopper.pay("Authorized");
  assert.deepEqual([await shop.ledger(code), await shop.statuses(code)], [200, ["confirmed"]]);
  await shop.admin(`mutation { settlePayment(id: "${paid.payments.at(-1).id}") { ... on ErrorResult { errorCode } } }`);
  assert.deepEqual([paid.payments.at(-1).amount, await shop.ledger(code)], [2400, 200]);
});

test("going back releases the hold, and so does cancelling an unpaid order", async () => {
  await shop.template({ ...off(200), stock: 1 }, "BACK");
  const shopper = await withThreeSocks(shop, "BACK");
  const { id, code } = await shopper.goTo("ArrangingPayment");
  await shopper.goTo("AddingItems");
  assert.deepEqual(await shop.statuses(code), ["released"]);
  assert.equal((await shopper.goTo("ArrangingPayment")).totalWithTax, 2400);
  await cancel(shop, id);
  assert.deepEqual(await shop.statuses(code), ["released", "released"]);
});

test("the held price stands although the offer is paused and the order is priced again", async () => {
  const id = await shop.template(off(200), "STANDS");
  const shopper = await withThreeSocks(shop, "STANDS");
  await shopper.goTo("ArrangingPayment");
  await shop.couponry.operator.post("/admin/v1/templates/{id}/pause", { params: { path: { id } } });
  assert.equal((await shopper.remove("STANDS")).refusal, "order_not_open");
  assert.equal((await shopper.setAddress()).totalWithTax, 2400);
  assert.equal(await shop.ledger((await shopper.pay()).code), 200);
});

test("of two shoppers racing for the last coupon, one gets it and the other is shown the full price", async () => {
  await shop.template({ ...off(200), stock: 1 }, "LAST");
  const shoppers = [await withThreeSocks(shop, "LAST"), await withThreeSocks(shop, "LAST")];
  const replies = await Promise.all(shoppers.map((shopper) => shopper.goTo("ArrangingPayment")));
  assert.deepEqual(replies.map((reply) => reply.transitionError).sort(), [CHECKOUT_REFUSALS.priceChanged, undefined]);
  const [winner, loser] = replies[0].transitionError ? shoppers.reverse() : shoppers;

  const shown = await loser.order();
  assert.deepEqual([shown.state, shown.totalWithTax], ["AddingItems", 2600]);
  assert.equal(shown.couponry.refused[0].reason, "sold_out");
  const [won, lost] = [await winner.pay(), await loser.buy()];
  assert.deepEqual([won.payments[0].amount, await shop.ledger(won.code)], [2400, 200]);
  assert.deepEqual([lost.payments[0].amount, await shop.ledger(lost.code)], [2600, 0]);
});

for (const socksInAccount of [0, 1]) {
  test(`a guest who signs in keeps the code and gains the wallet, with ${socksInAccount} in the account's cart`, async () => {
    const account = await createAccount(shop);
    await shop.template(off(200), "GUEST");
    const coupon = await shop.couponry.operator.post("/admin/v1/templates/{id}/grants", {
      params: { path: { id: await shop.template({ ...off(300), stack_group: "wallet" }) } },
      body: { customer_id: account.couponryId },
    });
    if (socksInAccount > 0) {
      const earlier = new Shopper(shop);
      await earlier.signIn(account.email);
      await earlier.add(SOCKS, socksInAccount);
    }
    const shopper = new Shopper(shop);
    await shopper.add(SHOES, 1);
    await shopper.type("GUEST");
    await shopper.signIn(account.email);

    const { totalWithTax, couponry } = await shopper.order();
    assert.equal(totalWithTax, 4999 + 700 * socksInAccount - 500);
    assert.deepEqual([couponry.applied[0].code, couponry.applied[1].couponId], ["GUEST", coupon.id]);
    const paid = await shopper.buy();
    assert.equal(await shop.ledger(paid.code), 500);
    assert.equal((await shop.redemptions(paid.code))[0].customer_id, account.couponryId);
  });
}

test("a guest who types an earlier guest's address gets neither their wallet nor their once-only code", async () => {
  await shop.template(off(200), "ONCE");
  const [first, second] = [new Shopper(shop), new Shopper(shop)];
  await first.add(SOCKS, 3);
  await first.type("ONCE");
  await first.giveDetails("same@example.com");
  const paid = await first.buy();
  await shop.ledger(paid.code);
  const [{ customer_id }] = await shop.redemptions(paid.code);
  assert.ok(customer_id);
  await shop.couponry.operator.post("/admin/v1/templates/{id}/grants", {
    params: { path: { id: await shop.template(off(300)) } },
    body: { customer_id },
  });

  await second.add(SOCKS, 3);
  await second.type("ONCE");
  const { totalWithTax, couponry } = await second.giveDetails("same@example.com");
  assert.deepEqual([totalWithTax, couponry.refused[0].reason], [2600, "customer_limit_reached"]);
});

test("a unit that is refunded and cancelled comes back once, and cancelling the rest empties the ledger", async () => {
  await shop.template(off(200), "PART");
  const paid = await (await withThreeSocks(shop, "PART")).buy();
  const lines = [{ orderLineId: paid.lines[0].id, quantity: 1 }];
  const { total } = await refund(shop, paid.payments[0].id, { lines });
  assert.deepEqual([total, await shop.ledger(paid.code)], [633, 200 - 67]);
  await cancel(shop, paid.id, lines);
  assert.deepEqual(
    (await shop.refunds(paid.code)).map(({ amount }) => amount),
    [633],
  );

  await cancel(shop, paid.id);
  const [, rest] = await shop.refunds(paid.code);
  // A shared code gets its use back, and leaves no coupon in the wallet.
  assert.deepEqual([rest.amount, rest.restored_coupon_ids.length, await shop.ledger(paid.code)], [1767, 0, 0]);
});

test("money that is refunded without goods reverses its share of the discount", async () => {
  await shop.template(off(200), "SCRATCH");
  const paid = await (await withThreeSocks(shop, "SCRATCH")).buy();
  await refund(shop, paid.payments[0].id, { shipping: 500 });
  assert.equal(await shop.ledger(paid.code), 200);
  await refund(shop, paid.payments[0].id, { amount: 950 });
  assert.equal(await shop.ledger(paid.code), 100);
  await refund(shop, paid.payments[0].id, { amount: 950 });
  const refunds = await shop.refunds(paid.code);
  assert.deepEqual([refunds.map(({ amount }) => amount), await shop.ledger(paid.code)], [[500, 950, 950], 0]);
});

test("units that are taken off a paid order leave the rest at the price that was paid", async () => {
  await shop.template(off(1500), "DEEP");
  const paid = await (await withThreeSocks(shop, "DEEP")).buy();
  await shop.ledger(paid.code);
  const modified = await modify(shop, paid, { adjustOrderLines: [{ orderLineId: paid.lines[0].id, quantity: 1 }] });
  assert.deepEqual([modified.totalWithTax, await shop.ledger(paid.code)], [200 + 500, 500]);
});

test("while Couponry is frozen, a cart that shows a discount waits, and one that does not is paid in full", async () => {
  await shop.template(off(200), "DOWN");
  const shopper = await withThreeSocks(shop, "DOWN");
  shop.couponry.signal("SIGSTOP");
  try {
    assert.equal((await shopper.goTo("ArrangingPayment")).transitionError, CHECKOUT_REFUSALS.unavailable);
    assert.equal((await shopper.order()).totalWithTax, 2400);
    const changed = await shopper.add(SOCKS, 1);
    assert.deepEqual([changed.totalWithTax, changed.couponry.priced], [3300, false]);
    await shopper.goTo("ArrangingPayment");
    assert.equal((await shopper.pay()).payments[0].amount, 3300);
  } finally {
    shop.couponry.signal("SIGCONT");
  }
});

async function failedJobs(): Promise<{ state: string }[]> {
  const { items } = await shop.admin(`{ jobs(options: { filter: { queueName: { eq: "couponry" } } }) {
    items { state error }
  } }`);
  return items.filter((job: { state: string; error: unknown }) => job.error && job.state !== "COMPLETED");
}

test("a job confirms the order when Couponry is killed between payment and confirmation", async () => {
  await shop.template(off(200), "KILLED");
  const shopper = await withThreeSocks(shop, "KILLED");
  await shopper.goTo("ArrangingPayment");
  await shop.couponry.kill();
  const paid = await shopper.pay();
  await until("the confirmation to fail", async () => (await failedJobs()).length > 0);
  await shop.couponry.start();
  assert.deepEqual([paid.payments[0].amount, await shop.ledger(paid.code)], [2400, 200]);
});

test("the sweep reports a payment and a refund whose jobs ran out of retries", async () => {
  shop.backoffMs = 0;
  await shop.template(off(200), "SWEPT");
  const shopper = await withThreeSocks(shop, "SWEPT");
  await shopper.goTo("ArrangingPayment");
  await shop.couponry.kill();
  const paid = await shopper.pay();
  await refund(shop, paid.payments[0].id, { lines: [{ orderLineId: paid.lines[0].id, quantity: 1 }] });
  assert.equal((await new Shopper(shop).type("SWEPT")).refusal, "unavailable");
  await until(
    "both jobs to give up",
    async () => (await failedJobs()).filter((job) => job.state === "FAILED").length === 2,
  );
  await shop.couponry.start();

  assert.deepEqual(await shop.runSweep(), { queued: 1 });
  assert.equal(await shop.ledger(paid.code), 200 - 67);
  assert.deepEqual(await shop.runSweep(), { queued: 0 });
});
