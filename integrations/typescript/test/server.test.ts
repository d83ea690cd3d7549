import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import {
  Couponry,
  distribute,
  followEvents,
  hasCode,
  holdQuoted,
  importCodes,
  PriceChangedError,
  verifyWebhook,
  WaitTimeoutError,
  WebhookVerificationError,
} from "@couponry/sdk";
import { extractExample } from "../../testing/readme";
import { all, Server, until } from "../../testing/server";
import { listen, loseFirstReply } from "./listener";

const server = new Server();
before(() => server.start());
after(() => server.stop());

const byId = (id: string) => ({ params: { path: { id } } });
const claim = (couponry: Couponry, customer: string, template_id: string) =>
  couponry.post("/v1/customers/{id}/coupons", { ...byId(customer), body: { template_id } });
const wallet = (customer: string) => all(server.operator.list("/v1/customers/{id}/coupons", byId(customer)));

async function shop(id: string) {
  await server.operator.post("/admin/v1/shops", { body: { id, name: id } });
  return { currency: "EUR", lines: [{ id: "1", shop_id: id, unit_price: 1000, quantity: 3 }] };
}

test("the README's example pays for a discounted order", async () => {
  await shop("corner");
  await server.template({ shop_id: "corner" }, "SPRING");
  const example = extractExample(join(__dirname, ".."), "example.mts");
  const env = { ...process.env, COUPONRY_KEY: server.key, COUPONRY_ENGINE_URL: server.engineUrl };
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", example], { env });
  assert.equal(stdout, "Charge 3600\n");
  const { data } = await server.operator.get("/v1/redemptions", { params: { query: { order_id: "1042" } } });
  assert.equal(data[0].status, "confirmed");
});

test("a claim whose reply is lost issues one coupon", async (t) => {
  const template = await server.template({ per_customer_limit: null });
  const proxy = await loseFirstReply(t, server.engineUrl);
  const coupon = await claim(new Couponry({ key: server.key, engineUrl: proxy.url }), "unlucky", template);
  assert.equal(proxy.received.length, 2);
  assert.deepEqual(
    (await wallet("unlucky")).map(({ id }) => id),
    [coupon.id],
  );
});

test("the caller's idempotency keys may be any text, and stay distinct", async () => {
  const body = { template_id: await server.template({ per_customer_limit: null }) };
  for (const key of ["заказ 1\n", "заказ 1\n", "é", "%C3%A9"]) {
    const params = { path: { id: "keyed" }, header: { "Idempotency-Key": key } };
    await server.operator.post("/v1/customers/{id}/coupons", { params, body });
  }
  assert.equal((await wallet("keyed")).length, 3);
});

test("ids stay text in paths and queries", async () => {
  const template = await server.template();
  for (const customer_id of ["a/b", "a?b#c", "100%", "%2F", "../x", "a+b &c=d", "Çağrı 🛒", "$&"]) {
    assert.equal((await claim(server.operator, customer_id, template)).customer_id, customer_id);
    const { data } = await server.operator.get("/admin/v1/coupons", { params: { query: { customer_id } } });
    assert.equal(data.length, 1);
  }
  for (const id of ["", ".", ".."]) await assert.rejects(claim(server.operator, id, template), TypeError);
});

test("a refusal has its code, and a mistake its field", async () => {
  const template = await server.template({ stock: 1 });
  await claim(server.operator, "first", template);
  const error = await claim(server.operator, "second", template).catch((thrown: unknown) => thrown);
  assert.ok(hasCode(error, "sold_out") && error.status === 409 && error.requestId);
  assert.ok(!hasCode(error, "template_ended"));
  await assert.rejects(
    server.template({ currency: "euros" }),
    (thrown) => hasCode(thrown, "invalid_request") && thrown.problem.field === "currency",
  );
});

test("a patch changes only what it names, and a deleted key stops being listed", async () => {
  const id = await server.template({ description: "Kept" });
  const patched = await server.operator.patch("/admin/v1/templates/{id}", { ...byId(id), body: { name: "New" } });
  assert.deepEqual([patched.name, patched.description], ["New", "Kept"]);
  const key = await server.operator.post("/admin/v1/keys", { body: { role: "checkout" } });
  await server.operator.delete("/admin/v1/keys/{id}", byId(key.id));
  assert.ok((await all(server.operator.list("/admin/v1/keys"))).every((listed) => listed.id !== key.id));
});

test("holding a quote holds its automatic offer, its code and its coupon", async () => {
  const cart = await shop("stack");
  await server.template({ shop_id: "stack", automatic: true });
  await server.template({ shop_id: "stack", stack_group: "code" }, "TOP");
  await claim(server.operator, "bo", await server.template({ shop_id: "stack", stack_group: "wallet" }));
  const request = { order_id: "stacked", customer_id: "bo", cart, codes: ["top"], automatic: true };
  const quote = await until("the offer to be cached", async () => {
    const price = await server.operator.post("/v1/quotes", { body: request });
    return price.applied.length === 3 ? price : undefined;
  });
  assert.equal((await holdQuoted(server.operator, request, quote)).total, 2187);
});

test("a hold that costs other than its quote is released", async () => {
  const cart = await shop("changed");
  await server.template({ shop_id: "changed" }, "TEN");
  const order = { order_id: "changed", customer_id: "cy", cart };
  const quote = await server.operator.post("/v1/quotes", { body: { ...order, codes: ["TEN"] } });
  cart.lines[0].quantity = 4;
  await assert.rejects(holdQuoted(server.operator, order, quote), PriceChangedError);
  const { data } = await server.operator.get("/v1/redemptions", { params: { query: { order_id: "changed" } } });
  assert.equal(data[0].status, "released");
});

test("a file whose reply is lost is granted once, and its coupons are listed across pages", async (t) => {
  const template_id = await server.template({ per_customer_limit: null });
  const customers = Array.from({ length: 25 }, (_, index) => `file-${index}`);
  const file = new Blob([["customer_id", ...customers, "file-0"].join("\n")]);
  const proxy = await loseFirstReply(t, server.adminUrl);
  const couponry = new Couponry({ key: server.key, adminUrl: proxy.url });

  const done = await distribute(couponry, template_id, file, { name: "mai & juin.csv" });
  assert.deepEqual([done.status, done.granted, done.skipped, done.name], ["completed", 25, 1, "mai & juin.csv"]);
  const coupons = await all(couponry.list("/admin/v1/coupons", { params: { query: { template_id, limit: 10 } } }));
  assert.deepEqual(coupons.map((coupon) => coupon.customer_id).sort(), customers.sort());
  assert.match(await couponry.csv("/admin/v1/distributions/{id}/report", byId(done.id)), /file-0,duplicate_row/);
});

test("the wait for a file is bounded", async () => {
  const template = await server.template();
  await server.operator.post("/admin/v1/templates/{id}/pause", byId(template));
  const file = new Blob(["customer_id\nann\n"]);
  await assert.rejects(distribute(server.operator, template, file, { waitMs: 300 }), WaitTimeoutError);
});

test("codes are imported from a file", async () => {
  const done = await importCodes(server.operator, await server.template(), new Blob(["code\nOLD-1\nOLD-2\n"]));
  assert.deepEqual([done.status, done.imported], ["completed", 2]);
});

test("following the log resumes at a stored cursor, and sees later events", { timeout: 60_000 }, async () => {
  const types = ["couponry.template.resumed"];
  const pauseAndResume = async () => {
    const id = await server.template();
    await server.operator.post("/admin/v1/templates/{id}/pause", byId(id));
    await server.operator.post("/admin/v1/templates/{id}/resume", byId(id));
    return id;
  };
  const readOne = async (cursor?: string) => {
    const stop = new AbortController();
    const seen: unknown[] = [];
    for await (const batch of followEvents(server.operator, { cursor, types, pollMs: 20, signal: stop.signal })) {
      seen.push(...batch.events.map((event) => event.data.id));
      cursor = batch.cursor;
      if (seen.length > 0) stop.abort();
    }
    return { seen, cursor };
  };
  const firstId = await pauseAndResume();
  const first = await readOne();
  const [second, secondId] = await Promise.all([readOne(first.cursor), pauseAndResume()]);
  assert.deepEqual([first.seen, second.seen], [[firstId], [secondId]]);
  const listed = await all(
    server.operator.list("/admin/v1/events", { params: { query: { type: types[0], limit: 1 } } }),
  );
  assert.equal(listed.length, 2);
});

test("a real delivery verifies, and an altered one does not", async (t) => {
  const { url, received } = await listen(t, (response) => response.end());
  const { secret } = await server.operator.post("/admin/v1/webhooks", {
    body: { url, types: ["couponry.template.created"] },
  });
  assert.ok(secret);
  await server.template({ name: "Çok güzel" });
  const { request, body } = await until("a delivery", () => received.find((each) => each.body.includes("Çok")));
  assert.equal(verifyWebhook(secret, body, request.headers).data.name, "Çok güzel");
  const fetchHeaders = new Headers(request.headers as Record<string, string>);
  assert.equal(verifyWebhook(secret, body.toString(), fetchHeaders).type, "couponry.template.created");
  assert.throws(() => verifyWebhook(secret, `${body} `, request.headers), WebhookVerificationError);
  assert.throws(() => verifyWebhook(secret, body, {}), WebhookVerificationError);
});

test("a quoted hold counts against its identities, and can be amended once it is paid", async () => {
  const cart = await shop("identities");
  await server.template({ shop_id: "identities" }, "ONCEONLY");
  const quote = (customer_id: string) =>
    server.operator.post("/v1/quotes", { body: { customer_id, cart, codes: ["ONCEONLY"], identities: ["card"] } });
  const order = { order_id: "by card", customer_id: "first id", cart, identities: ["card"] };
  const { id } = await holdQuoted(server.operator, order, await quote("first id"));
  await server.operator.post("/v1/redemptions/{id}/confirm", byId(id));
  assert.equal((await quote("second id")).unusable[0].reason, "customer_limit_reached");

  const body = { amendment_id: "one more", cart: { ...cart, lines: [{ ...cart.lines[0], quantity: 4 }] } };
  assert.equal((await server.operator.post("/v1/redemptions/{id}/amendments", { ...byId(id), body })).amount_due, 900);
});
