import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  amendOrder,
  Couponry,
  changeTo,
  confirmHold,
  holdQuoted,
  isOutage,
  isRefusal,
  lookUpCode,
  readPaidOrder,
  refundOrder,
  renewHold,
  shareRefund,
} from "@couponry/sdk";
import { Server } from "../../testing/server";
import { listen } from "./listener";

const server = new Server();
before(async () => {
  await server.start();
  await server.template({ per_customer_limit: null }, "TEN");
});
after(() => server.stop());

const cartOf = (socks: number, hats: number) => ({
  currency: "EUR",
  lines: [
    { id: "socks", unit_price: 700, quantity: socks },
    { id: "hats", unit_price: 1000, quantity: hats },
  ],
});

async function held(order_id: string) {
  const order = { order_id, customer_id: "ann", cart: cartOf(3, 1) };
  const quote = await server.operator.post("/v1/quotes", { body: { ...order, codes: ["TEN"] } });
  return { quote, hold: await holdQuoted(server.operator, order, quote) };
}

test("a typed code is found in Couponry's spelling", async () => {
  const request = { customer_id: "bo", cart: cartOf(1, 1) };
  assert.deepEqual(await lookUpCode(server.operator, request, " ten"), { code: "TEN" });
  assert.deepEqual(await lookUpCode(server.operator, request, "eleven"), { refusal: "code_not_found" });
});

test("a live hold is renewed with no request, and a released one is refused for good", async () => {
  const { hold, quote } = await held("released");
  assert.equal(await renewHold(new Couponry({}), hold, quote), hold);
  await server.operator.post("/v1/redemptions/{id}/release", { params: { path: { id: hold.id } } });
  assert.deepEqual(await confirmHold(server.operator, hold.id), { refusal: "hold_released" });
});

test("an outage, a refusal and a mistake are told apart", async (t) => {
  const { hold } = await held("unconfirmed");
  const paid = await readPaidOrder(server.operator, hold);
  const { url } = await listen(t, (response) => response.destroy());
  const errors = await Promise.all(
    [
      confirmHold(new Couponry({ engineUrl: url, attempts: 1 }), hold.id),
      refundOrder(server.operator, paid, [{ id: "hats", quantity: 1 }]),
      confirmHold(new Couponry({ engineUrl: server.engineUrl, key: "wrong" }), hold.id),
    ].map((call) => call.catch((error: unknown) => error)),
  );
  assert.deepEqual(errors.map(isOutage), [true, false, false]);
  assert.deepEqual(errors.map(isRefusal), [false, true, false]);
});

test("a paid order follows its cart through refunds and an amendment, and a repeat changes nothing", async () => {
  const couponry = server.operator;
  const { hold } = await held("changing");
  await confirmHold(couponry, hold.id);
  const read = () => readPaidOrder(couponry, hold);
  const first = await read();
  assert.equal(changeTo(first, cartOf(3, 1)), undefined);
  const refund = [{ id: "hats", quantity: 1 }];
  assert.deepEqual(changeTo(first, cartOf(3, 0)), { refund });
  await Promise.all([refundOrder(couponry, first, refund), refundOrder(couponry, first, refund)]);
  await assert.rejects(amendOrder(couponry, first, cartOf(4, 1)), { code: "version_changed" });

  const second = await read();
  assert.deepEqual(shareRefund(second.lines, 9999), [{ id: "socks", amount: 1890 }]);
  await refundOrder(couponry, second, shareRefund(second.lines, 90));
  assert.deepEqual(changeTo(await read(), cartOf(3, 1)), { amendment: cartOf(3, 1) });
  assert.equal((await amendOrder(couponry, await read(), cartOf(4, 1))).amount_due, 630 + 900);

  const last = await read();
  assert.deepEqual(
    last.lines.map(({ quantity, paid }) => [quantity, paid]),
    [
      [4, 2520 - 90],
      [1, 900],
    ],
  );
  assert.deepEqual(
    last.refunds.map(({ amount }) => amount),
    [900, 90],
  );
  const rest = await couponry.post("/v1/redemptions/{id}/refunds", {
    params: { path: { id: hold.id } },
    body: { refund_id: "rest" },
  });
  assert.equal(rest.amount, 2430 + 900);
});
