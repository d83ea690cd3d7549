import assert from "node:assert/strict";
import { it } from "node:test";
import { until } from "../../../testing/server";
import { percentOff, shop } from "../support/shop";
import type { Shopper } from "../support/shopper";

/** A shopper with two of the first of two sizes, each of 40.00, and a code for 25% off. */
async function shopperWithCode(): Promise<[Shopper, string[], string]> {
  const { variants } = await shop.store.product([40, 40]);
  const code = await shop.code(percentOff(25));
  const shopper = await shop.shopper().fill([[variants[0], 2]], "eur", { promo_codes: [code] });
  await shopper.chooseShipping();
  return [shopper, variants, code];
}

it("charges no discount that is not held, and keeps the cart's code for later", async () => {
  const [ann, [small], code] = await shopperWithCode();
  await shop.whileCouponryIsDown(async () => {
    await assert.rejects(ann.startPayment(), { code: "unavailable" });
    await assert.rejects(ann.type("ANOTHER"), { code: "unavailable" });
    assert.equal((await ann.setQuantity(small, 1)).total, 45);
    assert.deepEqual(ann.codes(), [code]);
    assert.equal(await ann.startPayment(), 45);
  });
  assert.equal((await ann.setQuantity(small, 2)).total, 65);
});

it("stops waiting for a Couponry that hangs", async () => {
  const [ann, [small]] = await shopperWithCode();
  shop.couponry.signal("SIGSTOP");
  const cart = await ann.setQuantity(small, 1).finally(() => shop.couponry.signal("SIGCONT"));
  assert.equal(cart.total, 45);
});

it("takes a held order, a return and a refund, and reports them afterwards", async () => {
  const [ann, [small]] = await shopperWithCode();
  await ann.startPayment();
  const sale = await shop.whileCouponryIsDown(async () => {
    assert.equal((await ann.update("", { email: `new-${ann.email}` })).total, 65);
    const placed = await shop.place(ann);
    await placed.capture();
    await placed.fulfil();
    await placed.takeBack([small, 1]);
    await placed.refund(37);
    return placed;
  });
  await shop.runReportJob();
  await sale.untilLedgerHas(800);
  assert.deepEqual(await sale.changes(), { refunds: [3000, 700], amendments: [] });
});

it("confirms an exchange that was priced, and refuses to guess the price of another", async () => {
  const [ann, [small, medium]] = await shopperWithCode();
  const sale = await shop.sell(ann);
  const exchange = await sale.draft("exchange", [small, 1], [medium, 1]);
  await shop.whileCouponryIsDown(async () => {
    await exchange.confirm();
    await sale.receive(exchange.returnId, [small, 1]);
    await sale.takeBack([small, 1]);
    await assert.rejects(sale.edit([medium, 2]), { code: "unavailable" });
  });
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [-30, { refunds: [3000], amendments: [0] }]);
});

it("makes a confirmation, a refund and an amendment once, though their replies are lost", async () => {
  const [ann, [small, medium]] = await shopperWithCode();
  const { repliesToLose } = shop.link;
  const losing = async <T>(path: string, work: () => Promise<T>): Promise<T> => {
    repliesToLose.add(path);
    const result = await work();
    await until(`the reply to ${path} to be lost`, () => repliesToLose.size === 0);
    return result;
  };
  const sale = await losing("/confirm", () => shop.sell(ann));
  await losing("/refunds", () => sale.takeBack([small, 1]));
  await sale.refund(30);
  const exchange = await sale.draft("exchange", [small, 1], [medium, 2]);
  await losing("/amendments", exchange.confirm);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [30, { refunds: [3000], amendments: [3000] }]);
  await sale.untilLedgerHas(2000);
});

it("finds an order whose event was lost", async () => {
  const [ann] = await shopperWithCode();
  await ann.startPayment();
  const { medusa } = shop;
  const sale = await shop.whileCouponryIsDown(async () => {
    const placed = await shop.place(ann);
    await until("the event to be handled", () => medusa.output.includes(`told of the order ${placed.orderId} later`));
    await medusa.sql("DELETE FROM couponry_order WHERE order_id = ?", placed.orderId);
    return placed;
  });
  await medusa.sql(`UPDATE "order" SET updated_at = now() - interval '5 minutes' WHERE id = ?`, sale.orderId);
  await medusa.sql("UPDATE couponry_scan SET scanned_until = now() - interval '6 minutes'");
  await until("the job to find the order", async () => {
    await shop.runReportJob();
    return (await sale.redemption()).status === "confirmed";
  });
});

it("holds and confirms the discounts of a cart that was left for so long that its record is gone", async () => {
  const [ann] = await shopperWithCode();
  await shop.medusa.sql(
    "UPDATE couponry_cart SET updated_at = now() - interval '61 days' WHERE cart_id = ?",
    ann.cart.id,
  );
  await shop.medusa.control("job", { name: "couponry-forget-old-carts" });
  assert.deepEqual((await ann.offers()).applied, []);
  assert.equal(await ann.startPayment(), 65);
  await (await shop.place(ann)).untilLedgerHas(2000);
});
