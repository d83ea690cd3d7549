import { setTimeout as sleep } from "node:timers/promises";
import { CouponryError, isOutage } from "./errors";

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 8_000;
const LONGEST_RETRY_AFTER_MS = 30_000;

export async function withRetries<T>(
  attempts: number,
  signal: AbortSignal | undefined,
  send: () => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send();
    } catch (error) {
      const askedMs = error instanceof CouponryError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
      if (attempt >= attempts || !isOutage(error) || askedMs > LONGEST_RETRY_AFTER_MS) throw error;
      // The random part keeps clients that failed together from returning together.
      const backoffMs = Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), LONGEST_DELAY_MS) * (0.5 + Math.random() / 2);
      await sleep(askedMs + backoffMs, undefined, { signal });
    }
  }
}
