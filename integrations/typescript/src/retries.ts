import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, CouponryError } from "./errors";

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 8_000;
const LONGEST_RETRY_AFTER_SECONDS = 30;

export async function withRetries<T>(
  attempts: number,
  signal: AbortSignal | undefined,
  send: () => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send();
    } catch (error) {
      if (attempt >= attempts || !isWorthRetrying(error)) throw error;
      const askedMs = error instanceof CouponryError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
      // The random part keeps clients that failed together from returning together.
      const backoffMs = Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), LONGEST_DELAY_MS) * (0.5 + Math.random() / 2);
      await sleep(askedMs + backoffMs, undefined, { signal });
    }
  }
}

function isWorthRetrying(error: unknown): boolean {
  if (!(error instanceof CouponryError)) return error instanceof ConnectionError;
  // That limit is meant to reach the customer who is guessing.
  if (error.code === "too_many_guesses") return false;
  if ((error.retryAfterSeconds ?? 0) > LONGEST_RETRY_AFTER_SECONDS) return false;
  return error.status === 408 || error.status === 429 || error.status >= 500;
}
