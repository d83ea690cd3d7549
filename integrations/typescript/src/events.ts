import { setTimeout as sleep } from "node:timers/promises";
import type { Couponry } from "./client";
import type { Schemas } from "./schemas";

export interface FollowOptions {
  /** The `cursor` of the last batch that was handled. Without it, the log is read from its oldest event. */
  cursor?: string;
  /** Names of event types, or their starts followed by `*`. */
  types?: string[];
  /** How long to wait at the end of the log before asking again. The default is a second. */
  pollMs?: number;
  /** Ends the iteration, without an error. */
  signal?: AbortSignal;
}

export interface EventBatch {
  /** Up to 200, oldest first. There are none when the cursor has only passed events of other types. */
  events: Schemas["CloudEvent"][];
  /** Store it once the events are handled, to carry on from here after a restart. */
  cursor: string;
}

/** Follows the event log until `signal` is aborted, or a request has failed all its attempts. */
export async function* followEvents(
  couponry: Couponry,
  { cursor, types, pollMs = 1000, signal }: FollowOptions = {},
): AsyncGenerator<EventBatch, void> {
  try {
    for (;;) {
      const query = { cursor, type: types?.join(","), limit: 200 };
      const page: Schemas["EventPage"] = await couponry.get("/admin/v1/events", { params: { query }, signal });
      if (page.next_cursor !== cursor) yield { events: page.data, cursor: page.next_cursor };
      cursor = page.next_cursor;
      if (!page.has_more) await sleep(pollMs, undefined, { signal });
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}
