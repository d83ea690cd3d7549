import assert from "node:assert/strict";
import { it } from "node:test";
import { until } from "../../../testing/server";
import type { Reply } from "../support/medusa";
import { amountOff, percentOff, shop, type Terms } from "../support/shop";
import type { Shopper } from "../support/shopper";
import { CARD, INVOICE } from "../support/store";

/** Two shoppers with goods of 50.00 and shipping, who have both typed a code that only one order can have. */
async function rivals(terms: Terms = amountOff(500)): Promise<[Shopper, Shopper, string]> {
  const { variants } = await shop.store.product([50]);
  const code = await shop.code({ ...terms, stock: 1 });
  const [ann, bob] = [shop.shopper(), shop.shopper()];
  for (const shopper of [ann, bob]) {
    await shopper.fill([[variants[0], 1]], "eur", { promo_codes: [code] });
    await shopper.chooseShipping();
  }
  return [ann, bob, code];
}

async function statuses({ cart }: Shopper): Promise<string[]> {
  return (await shop.redemptions(cart.id)).map(({ status }) => status);
}

it("holds before the payment, refuses a rival before theirs, and confirms with the order", async () => {
  const [ann, bob] = await rivals();
  assert.equal(await ann.startPayment(), 50);
  assert.deepEqual(await statuses(ann), ["held"]);

  await assert.rejects(bob.startPayment(), { status: 400, code: "discounts_changed" });
  assert.equal((await bob.reload()).total, 55);
  assert.equal(await bob.startPayment(), 55);

  const sale = await shop.place(ann);
  await sale.untilLedgerHas(500);
  assert.deepEqual(await statuses(ann), ["confirmed"]);
  const { total, metadata } = await sale.redemption();
  assert.deepEqual([total, (metadata as Reply).medusa_order_id], [5000, sale.orderId]);
  assert.equal((await ann.complete()).id, sale.orderId);
});

it("releases the hold when the code is removed, and confirms the order that was paid in full", async () => {
  const [ann, bob, code] = await rivals();
  await ann.startPayment();
  await ann.remove(code);
  assert.equal(await bob.startPayment(), 50);

  assert.equal(await ann.startPayment(), 55);
  const sale = await shop.place(ann);
  await until("the confirmation", async () => (await statuses(ann))[0] === "confirmed");
  const { total, discount } = await sale.redemption();
  assert.deepEqual([total, discount, await statuses(ann)], [5500, 0, ["confirmed", "released"]]);
});

it("moves the hold to another code when the total, and so the payment session, stays", async () => {
  const [ann, bob] = await rivals();
  const other = await shop.code({ ...amountOff(500), stock: 1 });
  await ann.startPayment();
  await ann.update("", { promo_codes: [other] });
  await assert.rejects(bob.type(other), { code: "sold_out" });

  const sale = await shop.place(ann);
  await sale.untilLedgerHas(500);
  assert.equal((await sale.redemption()).applied[0].code, other);
  assert.equal(await bob.startPayment(), 50);
});

it("honours a hold whose offer is paused during the payment", async () => {
  const [ann] = await rivals();
  await ann.startPayment();
  const [{ applied }] = await shop.redemptions(ann.cart.id);
  const params = { path: { id: applied[0].template_id } };
  await shop.couponry.operator.post("/admin/v1/templates/{id}/pause", { params });
  assert.equal((await ann.update("", { metadata: { note: "Ring twice" } })).total, 50);
  await (await shop.place(ann)).untilLedgerHas(500);
});

it("confirms an order whose hold lapsed, if its coupon is still there", async () => {
  const [ann] = await rivals();
  await shop.startLapsingPayment(ann, CARD);
  await (await shop.place(ann)).untilLedgerHas(500);
});

it("places an order that may have been charged though its coupon has gone, and tells staff", async () => {
  const [ann, bob] = await rivals();
  await shop.startLapsingPayment(ann, CARD);
  await bob.startPayment();
  const sale = await shop.place(ann);
  assert.equal((await sale.order()).total, 50);

  await until("the notification", async () => (await sale.notifications()).includes("hold_expired"));
  assert.ok(!(await statuses(ann)).includes("confirmed"));
  await sale.edit([ann.cart.items[0].variant_id, 2]);
  assert.equal((await sale.order()).total, 100, "the order keeps the discount that the shop bears");
});

it("places an order in which nothing can be discounted, and troubles nobody", async () => {
  const { variants } = await shop.store.product([0], { discountable: false, shipping_profile_id: undefined });
  const sale = await shop.place(await shop.shopper().fill([[variants[0], 1]]));
  assert.deepEqual([await sale.changes(), await sale.notifications()], [{ refunds: [], amendments: [] }, []]);
});

it("refuses an order on invoice whose coupon has gone", async () => {
  const [ann, bob] = await rivals();
  await shop.startLapsingPayment(ann, INVOICE);
  await bob.startPayment();
  await assert.rejects(ann.complete(), { code: "discounts_changed" });
  assert.equal((await ann.reload()).total, 55);
});

it("gives a free order, which has no payment, to only one of two who complete at once", async () => {
  const [ann, bob] = await rivals({ ...percentOff(100), shipping_discount: percentOff(100).discount } as Terms);
  assert.deepEqual([ann.cart.total, bob.cart.total], [0, 0]);
  const outcomes = await Promise.allSettled([shop.place(ann), shop.place(bob)]);
  const sales = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  const reasons = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? outcome.reason.code : []));
  assert.deepEqual(reasons, ["discounts_changed"]);
  await sales[0].untilLedgerHas(5500);
});
