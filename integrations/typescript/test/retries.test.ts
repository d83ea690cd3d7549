import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { ConnectionError, Couponry } from "@couponry/sdk";
import { listen } from "./listener";

const lookUp = (couponry: Couponry, signal?: AbortSignal) =>
  couponry.get("/v1/templates/{id}", { params: { path: { id: "t" } }, signal });
const problem = (code: string) => JSON.stringify({ code, detail: "No." });

test("a retry waits as long as Retry-After says", async (t) => {
  const { url, received } = await listen(t, (response, _, earlier) =>
    earlier === 0 ? response.writeHead(429, { "retry-after": "1" }).end(problem("rate_limited")) : response.end("{}"),
  );
  await lookUp(new Couponry({ engineUrl: url }));
  assert.ok(received[1].atMs - received[0].atMs >= 1000);
});

for (const [status, code, retryAfter] of [
  [409, "sold_out", "0"],
  [409, "a_code_of_a_later_version", "0"],
  [429, "too_many_guesses", "1"],
  [503, "overloaded", "3600"],
] as const) {
  test(`${code} with a Retry-After of ${retryAfter} is thrown at once`, async (t) => {
    const { url, received } = await listen(t, (response) =>
      response.writeHead(status, { "retry-after": retryAfter }).end(problem(code)),
    );
    await assert.rejects(lookUp(new Couponry({ engineUrl: url })), { status, code, retryAfterSeconds: +retryAfter });
    assert.equal(received.length, 1);
  });
}

test("a proxy's error page is retried until the attempts run out", async (t) => {
  const { url, received } = await listen(t, (response) => response.writeHead(502).end("<h1>Bad gateway</h1>"));
  await assert.rejects(lookUp(new Couponry({ engineUrl: url, attempts: 3 })), { code: "unexpected_reply" });
  assert.equal(received.length, 3);
});

test("a reply that stalls halfway times out, and the error does not show the key", async (t) => {
  const { url, received } = await listen(t, (response) => response.writeHead(200).write("{"));
  const couponry = new Couponry({ engineUrl: url, key: "a-secret", attempts: 2, timeoutMs: 500 });
  const error = await lookUp(couponry).catch((thrown) => thrown);
  assert.ok(error instanceof ConnectionError);
  assert.equal(received.length, 2);
  assert.doesNotMatch(inspect([error, couponry], { depth: null, showHidden: true }), /a-secret/);
});

test("a key with a line break is refused without being quoted", () => {
  assert.throws(
    () => new Couponry({ key: "a-secret\n" }),
    (error) => !inspect(error).includes("a-secret"),
  );
});

test("the caller's abort is not retried", async (t) => {
  const caller = new AbortController();
  const { url, received } = await listen(t, () => caller.abort());
  await assert.rejects(lookUp(new Couponry({ engineUrl: url }), caller.signal), { name: "AbortError" });
  assert.equal(received.length, 1);
});

test("unknown fields and values are passed through", async (t) => {
  const later = { status: "hibernating", discount: { type: "lottery" }, colour: "red" };
  const { url } = await listen(t, (response) => response.end(JSON.stringify(later)));
  assert.deepEqual(await lookUp(new Couponry({ engineUrl: url })), later);
});
