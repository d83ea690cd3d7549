import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";

const PIECE_BYTES = 2 ** 20;

/**
 * Sends a request with `file` as its body. `fetch` is no use for this: it keeps all that it has sent, in case of a
 * redirect, and gives up after five minutes with no reply.
 */
export async function sendFile({ url, method, headers }: Request, file: Blob, signal: AbortSignal): Promise<Response> {
  const request = (url.startsWith("https:") ? httpsRequest : httpRequest)(url, {
    method,
    headers: { ...Object.fromEntries(headers), "content-length": file.size },
    signal,
  });
  const pieces = Readable.from(piecesOf(file), { objectMode: false });
  pieces.on("error", (error) => request.destroy(error)).pipe(request);
  // A server that refuses early may close the connection, and the failed write must not hide its reply.
  request.on("error", () => pieces.destroy());
  try {
    const [reply] = (await once(request, "response")) as [IncomingMessage];
    const body = await text(reply);
    return new Response(body || null, {
      status: reply.statusCode,
      statusText: reply.statusMessage,
      headers: Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]),
    });
  } finally {
    pieces.destroy();
    if (!request.writableFinished) request.destroy();
  }
}

async function* piecesOf(file: Blob): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < file.size; start += PIECE_BYTES) {
    yield new Uint8Array(await file.slice(start, start + PIECE_BYTES).arrayBuffer());
  }
}
