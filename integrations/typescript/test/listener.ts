import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";

export interface Received {
  request: IncomingMessage;
  body: Buffer<ArrayBuffer>;
  atMs: number;
}

/** Listens until the test ends, and gives its URL. */
export async function listenToStreams(test: TestContext, answer: RequestListener): Promise<string> {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Reads each request whole. `answer` is told how many requests came before this one. */
export async function listen(
  test: TestContext,
  answer: (response: ServerResponse, received: Received, earlier: number) => unknown,
): Promise<{ url: string; received: Received[] }> {
  const received: Received[] = [];
  const url = await listenToStreams(test, async (request, response) => {
    const latest = { request, body: Buffer.from(await buffer(request)), atMs: performance.now() };
    await answer(response, latest, received.push(latest) - 1);
  });
  return { url, received };
}

/** Passes each request on to `target`, but cuts the connection in place of the first reply. */
export function loseFirstReply(test: TestContext, target: string) {
  return listen(test, async (response, { request, body }, earlier) => {
    const { authorization = "", "idempotency-key": key } = request.headers;
    const reply = await fetch(target + request.url, {
      method: request.method,
      headers: { authorization, ...(key ? { "idempotency-key": String(key) } : {}) },
      body: body.length > 0 ? body : undefined,
    });
    const text = await reply.text();
    if (earlier === 0) response.destroy();
    else response.writeHead(reply.status).end(text);
  });
}
