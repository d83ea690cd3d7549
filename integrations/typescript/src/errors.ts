import type { Schemas } from "./schemas";

/** The codes that this version knows. `unexpected_reply` is the SDK's own, for a reply such as a proxy's error page. */
export type ErrorCode = Schemas["ErrorCode"] | "unexpected_reply";

/** The server answered with an error. */
export class CouponryError extends Error {
  override readonly name = "CouponryError";
  readonly status: number;
  /** A later server may send a code that this version does not know. */
  readonly code: ErrorCode | (string & {});
  readonly problem: Schemas["Problem"];
  readonly requestId: string | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(response: Response, body: unknown) {
    const { status, statusText, headers } = response;
    const problem = isProblem(body)
      ? body
      : { type: "about:blank", title: statusText, status, code: "unexpected_reply", detail: `HTTP status ${status}` };
    super(`${problem.code}: ${problem.detail}`);
    this.status = status;
    this.code = problem.code;
    this.problem = problem;
    this.requestId = headers.get("x-request-id") ?? undefined;
    this.retryAfterSeconds = secondsToWait(headers.get("retry-after"));
  }
}

/** No whole reply arrived, so a write may or may not have been committed. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";
}

/** A hold did not cost what its quote said, and was released. Quote again. */
export class PriceChangedError extends Error {
  override readonly name = "PriceChangedError";
}

/** The wait for an upload ended. The server carries on with it, under `id`. */
export class WaitTimeoutError extends Error {
  override readonly name = "WaitTimeoutError";

  constructor(readonly id: string) {
    super(`${id} is still running`);
  }
}

/** Whether the server refused with one of these codes. A mistyped code does not compile. */
export function hasCode<Code extends ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is CouponryError & { code: Code } {
  return error instanceof CouponryError && codes.some((code) => code === error.code);
}

/** Whether Couponry is down, out of reach or too busy, so that the same request may succeed later. */
export function isOutage(error: unknown): error is ConnectionError | CouponryError {
  if (!(error instanceof CouponryError)) return error instanceof ConnectionError;
  // That limit is meant to reach the customer who is guessing.
  if (error.code === "too_many_guesses") return false;
  return error.status === 408 || error.status === 429 || error.status >= 500;
}

/**
 * Whether Couponry judged an order and said no, as when a coupon has gone. An error that is neither this nor an outage
 * is a mistake in the request or in the settings, such as a wrong key.
 */
export function isRefusal(error: unknown): error is CouponryError | PriceChangedError {
  if (!(error instanceof CouponryError)) return error instanceof PriceChangedError;
  return error.status === 409 || error.code === "too_many_guesses";
}

function isProblem(body: unknown): body is Schemas["Problem"] {
  return typeof body === "object" && body !== null && "code" in body && typeof body.code === "string";
}

function secondsToWait(retryAfter: string | null): number | undefined {
  if (retryAfter === null) return undefined;
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
