import { setTimeout as sleep } from "node:timers/promises";
import type { Couponry } from "./client";
import { WaitTimeoutError } from "./errors";
import type { operations } from "./generated/api";
import type { Schemas } from "./schemas";

// The server allows an upload an hour.
const UPLOAD_TIMEOUT_MS = 3_600_000;
const POLL_MS = 250;

export interface WaitOptions {
  /** How long to wait once the file is stored. The default is 10 minutes. */
  waitMs?: number;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

type Query<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;

/**
 * Grants a coupon to each customer in a CSV or xlsx file, and waits while the distribution is running. Check the
 * `status` that it gives, which may also be `scheduled`, `cancelled` or `failed`. `fs.openAsBlob` reads a file as it
 * is sent.
 */
export async function distribute(
  couponry: Couponry,
  templateId: string,
  file: Blob,
  { waitMs, idempotencyKey, signal, ...query }: Query<"create_distribution"> & WaitOptions = {},
): Promise<Schemas["Distribution"]> {
  const started = await couponry.post("/admin/v1/templates/{id}/distributions", {
    params: { path: { id: templateId }, query, header: { "Idempotency-Key": idempotencyKey } },
    body: file,
    timeoutMs: UPLOAD_TIMEOUT_MS,
    signal,
  });
  return whileRunning(started, { waitMs, signal }, (id) =>
    couponry.get("/admin/v1/distributions/{id}", { params: { path: { id } }, signal }),
  );
}

/** Imports the codes in a CSV or xlsx file, and waits while the import is running. */
export async function importCodes(
  couponry: Couponry,
  templateId: string,
  file: Blob,
  { waitMs, idempotencyKey, signal, ...query }: Query<"create_code_import"> & WaitOptions = {},
): Promise<Schemas["CodeImport"]> {
  const started = await couponry.post("/admin/v1/templates/{id}/code-imports", {
    params: { path: { id: templateId }, query, header: { "Idempotency-Key": idempotencyKey } },
    body: file,
    timeoutMs: UPLOAD_TIMEOUT_MS,
    signal,
  });
  return whileRunning(started, { waitMs, signal }, (id) =>
    couponry.get("/admin/v1/code-imports/{id}", { params: { path: { id } }, signal }),
  );
}

async function whileRunning<Upload extends { id: string; status: string }>(
  started: Upload,
  { waitMs = 600_000, signal }: WaitOptions,
  read: (id: string) => Promise<Upload>,
): Promise<Upload> {
  const deadline = performance.now() + waitMs;
  let upload = started;
  while (upload.status === "running") {
    if (performance.now() >= deadline) throw new WaitTimeoutError(upload.id);
    await sleep(POLL_MS, undefined, { signal });
    upload = await read(upload.id);
  }
  return upload;
}
