import assert from "node:assert/strict";
import { it } from "node:test";
import { amountOff, percentOff, shop } from "../support/shop";

it("refunds a return once it is received, and not again when the money is paid back", async () => {
  const [small, large] = (await shop.store.product([20, 40])).variants;
  const ann = await shop.shopper().fill([
    [small, 2],
    [large, 1],
  ]);
  await ann.type(await shop.code(amountOff(800)));
  const sale = await shop.sell(ann);

  const returnId = await sale.requestReturn([small, 1]);
  assert.deepEqual(await sale.changes(), { refunds: [], amendments: [] });
  await sale.receive(returnId, [small, 1]);
  await sale.untilLedgerHas(600);
  assert.equal(await sale.outstanding(), -18);
  await sale.refund(18);
  assert.deepEqual(await sale.changes(), { refunds: [1800], amendments: [] });
});

it("refunds money that is paid back without goods, less the tax that Medusa added", async () => {
  const { variants } = await shop.store.product([50]);
  const ann = await shop.shopper().fill([[variants[0], 1]], "usd");
  await ann.type(await shop.code({ currency: "USD", ...percentOff(10) }));
  const sale = await shop.sell(ann);

  await sale.refund(11);
  await sale.untilLedgerHas(400);
  await sale.refund(44);
  await sale.untilLedgerHas(0);
  assert.deepEqual(await sale.changes(), { refunds: [1000, 4000], amendments: [] });
});

it("refunds a cancelled order, and so gives its code back", async () => {
  const { variants } = await shop.store.product([50]);
  const code = await shop.code({ ...amountOff(500), stock: 1, restore_on_refund: true });
  const ann = await shop.shopper().fill([[variants[0], 1]], "eur", { promo_codes: [code] });
  await ann.startPayment();
  const sale = await shop.place(ann);
  await sale.capture();
  await sale.untilLedgerHas(500);

  await shop.medusa.admin(`/orders/${sale.orderId}/cancel`, {});
  await sale.untilLedgerHas(0);
  assert.deepEqual(await sale.changes(), { refunds: [5000], amendments: [] });
  assert.equal((await (await shop.shopper().fill([[variants[0], 1]])).type(code)).total, 45);
});
