import assert from "node:assert/strict";
import { it } from "node:test";
import type { Sale } from "../support/sale";
import { amountOff, percentOff, shop, type Terms } from "../support/shop";

/** Sells some of a product's first size, of 40.00, with a code. Its other sizes cost 40.00 and 60.00. */
async function sold(quantity: number, terms: Terms): Promise<[Sale, string[]]> {
  const { variants } = await shop.store.product([40, 40, 60]);
  const promo_codes = [await shop.code({ ...terms, stock: 1 })];
  return [await shop.sell(await shop.shopper().fill([[variants[0], quantity]], "eur", { promo_codes })), variants];
}

it("charges nothing for swapping a size, and refunds the new one at what was paid for it", async () => {
  const [sale, [small, medium]] = await sold(2, amountOff(1000));
  const exchange = await sale.draft("exchange", [small, 1], [medium, 1]);
  const previewed = exchange.preview.items.find((item: { variant_id: string }) => item.variant_id === medium);
  assert.equal(previewed.total, 35);
  await exchange.confirm();
  await sale.receive(exchange.returnId, [small, 1]);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [0, { refunds: [], amendments: [0] }]);

  const { items } = await sale.order();
  const { id } = items.find((item: { variant_id: string }) => item.variant_id === medium);
  const fulfillment = { items: [{ id, quantity: 1 }], location_id: shop.store.locationId };
  await shop.medusa.admin(`/orders/${sale.orderId}/fulfillments`, fulfillment);
  await sale.takeBack([medium, 1]);
  await sale.untilLedgerHas(500);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [-35, { refunds: [3500], amendments: [0] }]);
});

it("charges the discounted difference when a claim sends dearer goods", async () => {
  const [sale, [small, , large]] = await sold(1, percentOff(25));
  await (await sale.draft("claim", [small, 1], [large, 1])).confirm();
  await sale.untilLedgerHas(1500);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [15, { refunds: [], amendments: [1500] }]);
});

it("prices an exchange again before it is confirmed, though Medusa does not", async () => {
  const [sale, [small, medium]] = await sold(3, amountOff(1200));
  const exchange = await sale.draft("exchange", [small, 1], [medium, 1]);
  const actions = exchange.preview.items.flatMap((item: { actions?: object[] }) => item.actions ?? []);
  const inbound = actions.find(({ action }: { action: string }) => action === "RETURN_ITEM");
  await shop.medusa.admin(`${exchange.path}/inbound/items/${inbound.id}`, { quantity: 2 });
  await exchange.confirm();
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [-40, { refunds: [], amendments: [-4000] }]);
});

it("puts both sides back when an exchange is cancelled", async () => {
  const [sale, [small, , large]] = await sold(2, amountOff(1000));
  const exchange = await sale.draft("exchange", [small, 1], [large, 1]);
  await exchange.confirm();
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [20, { refunds: [], amendments: [2000] }]);

  await shop.medusa.admin(`${exchange.path}/cancel`, {});
  assert.deepEqual(await sale.changes(), { refunds: [], amendments: [2000, -2000] });
  assert.equal(await sale.outstanding(), 0);
  await sale.untilLedgerHas(1000);
});

it("sells the new goods at their full price if staff switch the discounts off", async () => {
  const [sale, [small, medium]] = await sold(1, percentOff(25));
  const exchange = await sale.draft("exchange", [small, 1], [medium, 1]);
  await shop.medusa.admin(`/order-changes/${exchange.preview.order_change.id}`, { carry_over_promotions: false });
  await exchange.confirm();
  await sale.receive(exchange.returnId, [small, 1]);
  await sale.untilLedgerHas(0);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [10, { refunds: [3000], amendments: [] }]);
});

it("judges a threshold again in an edit, and keeps the discount on shipping", async () => {
  const { variants } = await shop.store.product([40]);
  const promo_codes = [
    await shop.code({ ...amountOff(1000), min_spend: 8000 }),
    await shop.code({ ...percentOff(100), applies_to: "shipping" }),
  ];
  const ann = await shop.shopper().fill([[variants[0], 2]], "eur", { promo_codes });
  assert.equal(await ann.startPayment(), 70);
  const sale = await shop.place(ann);
  await sale.capture();

  await sale.edit([variants[0], 1]);
  await sale.untilLedgerHas(500);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [-30, { refunds: [], amendments: [-3000] }]);
});

it("leaves Medusa's own discounts, and those with no code, as they were", async () => {
  const [small, medium] = (await shop.store.product([40, 40])).variants;
  const application_method = {
    type: "fixed",
    target_type: "order",
    allocation: "across",
    value: 10,
    currency_code: "eur",
  };
  const own = { code: "TEN", status: "active", type: "standard", is_tax_inclusive: true, application_method };
  const { promotion } = await shop.medusa.admin("/promotions", own);
  const ann = await shop.shopper().fill([[small, 2]], "eur", { promo_codes: ["TEN"] });
  await shop.medusa.control("adjust-item", { item_id: ann.cart.items[0].id, amount: 6, is_tax_inclusive: true });
  assert.equal((await ann.type(await shop.code(percentOff(25)))).total, 48);
  const sale = await shop.sell(ann);

  await shop.medusa.admin(`/promotions/${promotion.id}`, undefined, "DELETE");
  await sale.edit([medium, 1]);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [30, { refunds: [], amendments: [3000] }]);
});

it("tells staff once if the budget has gone when an exchange is cancelled", async () => {
  const [dear, cheap] = (await shop.store.product([60, 20])).variants;
  const promo_codes = [await shop.code({ ...percentOff(25), budget: 1500 })];
  const sale = await shop.sell(await shop.shopper().fill([[dear, 1]], "eur", { promo_codes }));
  const exchange = await sale.draft("exchange", [dear, 1], [cheap, 1]);
  await exchange.confirm();
  await sale.untilLedgerHas(500);
  await (await shop.shopper().fill([[cheap, 2]], "eur", { promo_codes })).startPayment();

  await shop.medusa.admin(`${exchange.path}/cancel`, {});
  assert.deepEqual([await sale.changes(), await sale.outstanding()], [{ refunds: [], amendments: [-3000] }, 0]);
  assert.deepEqual(await sale.notifications(), ["change_refused"]);
});

it("does not ask back what an earlier return left unpaid", async () => {
  const [sale, [small, medium]] = await sold(3, { ...amountOff(3000), min_spend: 12_000 });
  await sale.takeBack([small, 2]);
  await sale.refund(60);
  await sale.edit([medium, 1]);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [40, { refunds: [6000], amendments: [4000] }]);
});

it("refuses an edit that the offer's budget cannot pay for", async () => {
  const [sale, [small]] = await sold(1, { ...percentOff(25), budget: 1500 });
  await assert.rejects(sale.edit([small, 2]), { code: "change_refused", message: /budget_exhausted/ });
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [0, { refunds: [], amendments: [] }]);
});

it("amends an order that has no discount", async () => {
  const [small, large] = (await shop.store.product([40, 60])).variants;
  const sale = await shop.sell(await shop.shopper().fill([[small, 1]]));
  await sale.changes();
  await sale.edit([large, 1]);
  assert.deepEqual([await sale.outstanding(), await sale.changes()], [60, { refunds: [], amendments: [6000] }]);
});
