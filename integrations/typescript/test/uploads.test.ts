import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, openAsBlob, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { ConnectionError, Couponry, importCodes } from "@couponry/sdk";
import { listen, listenToStreams } from "./listener";

const MEBIBYTE = 2 ** 20;
const DONE = JSON.stringify({ id: "i", status: "completed" });

const upload = (adminUrl: string, file: Blob, signal?: AbortSignal) =>
  importCodes(new Couponry({ adminUrl, attempts: 1 }), "t", file, { signal });

function fileOfZeros(t: TestContext, bytes: number): Promise<Blob> {
  const folder = mkdtempSync(join(tmpdir(), "couponry-upload-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "codes.csv");
  writeFileSync(path, "");
  truncateSync(path, bytes);
  return openAsBlob(path);
}

function bytesInUse(): number {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  // A buffer is freed by the collection after the one that finds it unused.
  collectGarbage();
  collectGarbage();
  return process.memoryUsage().arrayBuffers;
}

function stopTheClock(t: TestContext): void {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  // `fetch` winds its timer up again with `refresh`, which does nothing on Node's mock.
  const start = setTimeout;
  globalThis.setTimeout = ((run: () => void, ms: number) =>
    Object.assign(start(run, ms), { refresh: () => start(run, ms) })) as typeof setTimeout;
}

function passMinutes(t: TestContext, minutes: number): void {
  // In small steps, because `fetch` measures its own limit by counting the ticks of a short timer.
  for (let passedMs = 0; passedMs < minutes * 60_000; passedMs += 250) t.mock.timers.tick(250);
}

test("an upload outlasts the five minutes that fetch allows, and ends after an hour", async (t) => {
  stopTheClock(t);
  const { url } = await listen(t, (response, _, earlier) => {
    passMinutes(t, earlier === 0 ? 59 : 61);
    response.end(DONE);
  });
  assert.equal((await upload(url, new Blob(["code\nA\n"]))).status, "completed");
  await assert.rejects(upload(url, new Blob(["code\nA\n"])), ConnectionError);
});

test("a file is never in memory whole", async (t) => {
  const file = await fileOfZeros(t, 128 * MEBIBYTE);
  const inUse: number[] = [];
  let received = 0;
  const url = await listenToStreams(t, async (request, response) => {
    for await (const chunk of request) {
      if (received === 0) inUse.push(bytesInUse());
      received += chunk.length;
    }
    inUse.push(bytesInUse());
    response.end(DONE);
  });
  await upload(url, file);
  assert.equal(received, file.size);
  assert.ok(Math.max(...inUse) < file.size / 4, `${inUse} bytes were in use`);
});

test("a refusal that comes before the file has been sent is thrown, and ends the upload", async (t) => {
  let closed: Promise<unknown> | undefined;
  const url = await listenToStreams(t, (request, response) => {
    closed = new Promise((resolve) => request.socket.on("close", resolve));
    response.writeHead(404).end(JSON.stringify({ code: "template_not_found", detail: "No." }));
  });
  await assert.rejects(upload(url, await fileOfZeros(t, 1024 * MEBIBYTE)), { code: "template_not_found" });
  await closed;
});

test("the caller can abort an upload halfway", async (t) => {
  const caller = new AbortController();
  const url = await listenToStreams(t, (request) => once(request, "readable").then(() => caller.abort()));
  await assert.rejects(upload(url, await fileOfZeros(t, 128 * MEBIBYTE), caller.signal), { name: "AbortError" });
});
