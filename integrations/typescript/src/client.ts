import { randomUUID } from "node:crypto";
import createClient, { type ParamsOption, type RequestBodyOption } from "openapi-fetch";
import type { PathsWithMethod, RequiredKeysOf, ResponseObjectMap, SuccessResponse } from "openapi-typescript-helpers";
import { ConnectionError, CouponryError } from "./errors";
import type { paths } from "./generated/api";
import { withRetries } from "./retries";
import { sendFile } from "./send-file";

export interface CouponryOptions {
  /** An API key or a customer token. Lookups need none. */
  key?: string;
  /** Needed for the engine's paths under `/v1`. */
  engineUrl?: string;
  /** Needed for discovery's paths under `/v1`. */
  discoveryUrl?: string;
  /** Needed for the paths under `/admin/v1`. */
  adminUrl?: string;
  /** The longest that one attempt may take, reply included. The default is 30 seconds. */
  timeoutMs?: number;
  /** How many times a request is sent at most. The default is 4. */
  attempts?: number;
}

const DISCOVERY_PATH =
  /^\/v1\/(nearby|locations|platform\/|popular|sign-|offers\/|shops\/[^/]+(\/offers)?$|templates\/[^/]+\/(views|likes)$|customers\/[^/]+\/(follows|feed|likes|check-ins))/;

type Method = "get" | "post" | "put" | "patch" | "delete";
type Path<M extends Method> = PathsWithMethod<paths, M>;
type Operation<M extends Method, P extends keyof paths> = paths[P][M];

interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

type Body<Op> = Op extends { requestBody: { content: { "application/octet-stream": unknown } } }
  ? { body: Blob }
  : RequestBodyOption<Op>;
type Init<Op> = ParamsOption<Op> & Body<Op> & CallOptions;
type Arguments<Op> = RequiredKeysOf<Init<Op>> extends never ? [init?: Init<Op>] : [init: Init<Op>];
type Reply<Op> =
  ResponseObjectMap<Op> extends infer Replies extends Record<string | number, unknown>
    ? SuccessResponse<Replies, "application/json">
    : never;
type Item<Op> = Reply<Op> extends { data: (infer T)[] } ? T : never;
type ListPath = { [P in Path<"get">]: [Item<Operation<"get", P>>] extends [never] ? never : P }[Path<"get">];

interface UntypedInit extends CallOptions {
  params?: { path?: Record<string, string>; query?: object; header?: { "Idempotency-Key"?: string } };
  body?: unknown;
}

interface Attempt {
  file?: Blob;
  timeoutMs: number;
  caller?: AbortSignal;
}

/** Calls any route of any of the APIs. Each method gives the reply's body, or throws. */
export class Couponry {
  // Private at run time too, so that logging the client does not log the key.
  readonly #options: CouponryOptions;
  readonly #http = createClient<paths>({ redirect: "manual" });

  constructor(options: CouponryOptions) {
    // `fetch` would refuse such a key too, but would quote it in the error.
    if (options.key !== undefined && !/^[!-~]+$/.test(options.key)) {
      throw new TypeError("The key is empty, or has a space, a line break or another character that no key has");
    }
    this.#options = { ...options };
  }

  get<P extends Path<"get">>(path: P, ...[init]: Arguments<Operation<"get", P>>) {
    return this.#call<Reply<Operation<"get", P>>>("get", path, init as UntypedInit);
  }

  /** Retries carry the same `Idempotency-Key`. To repeat a call after a restart, give one in `params.header`. */
  post<P extends Path<"post">>(path: P, ...[init]: Arguments<Operation<"post", P>>) {
    return this.#call<Reply<Operation<"post", P>>>("post", path, init as UntypedInit);
  }

  put<P extends Path<"put">>(path: P, ...[init]: Arguments<Operation<"put", P>>) {
    return this.#call<Reply<Operation<"put", P>>>("put", path, init as UntypedInit);
  }

  patch<P extends Path<"patch">>(path: P, ...[init]: Arguments<Operation<"patch", P>>) {
    return this.#call<Reply<Operation<"patch", P>>>("patch", path, init as UntypedInit);
  }

  delete<P extends Path<"delete">>(path: P, ...[init]: Arguments<Operation<"delete", P>>) {
    return this.#call<void>("delete", path, init as UntypedInit);
  }

  /** Reads a report or an export as CSV, whole. */
  csv<P extends Path<"get">>(path: P, ...[init]: Arguments<Operation<"get", P>>) {
    return this.#call<string>("get", path, init as UntypedInit, "text");
  }

  /** Gives every item of a list. It holds one page at a time, and asks for the next only when that is used up. */
  async *list<P extends ListPath>(
    path: P,
    ...[typedInit]: Arguments<Operation<"get", P>>
  ): AsyncGenerator<Item<Operation<"get", P>>, void> {
    type Page = { data: Item<Operation<"get", P>>[]; next_cursor?: string | null; has_more?: boolean };
    let init = (typedInit ?? {}) as UntypedInit;
    for (;;) {
      const page = await this.#call<Page>("get", path, init);
      yield* page.data;
      // The event log always has a cursor, and tells its end by `has_more`.
      if (!page.next_cursor || page.has_more === false) return;
      init = { ...init, params: { ...init.params, query: { ...init.params?.query, cursor: page.next_cursor } } };
    }
  }

  async #call<T>(method: Method, path: string, init: UntypedInit = {}, parseAs: "json" | "text" = "json"): Promise<T> {
    const { key, attempts = 4, timeoutMs = 30_000 } = this.#options;
    const { header, ...params } = init.params ?? {};
    refuseIdsThatChangeThePath(params.path);
    const file = init.body instanceof Blob ? init.body : undefined;
    const request = {
      baseUrl: this.#baseUrl(path),
      params,
      parseAs,
      body: file ? undefined : init.body,
      headers: {
        Accept: parseAs === "text" ? "text/csv" : "application/json",
        Authorization: key && `Bearer ${key}`,
        "Content-Type": file && "application/octet-stream",
        "Idempotency-Key": idempotencyKey(method, path, header?.["Idempotency-Key"]),
      },
    };
    // A repeat would be a second text, or a code that is used already.
    return withRetries(path.startsWith("/v1/sign-in") ? 1 : attempts, init.signal, () =>
      this.#send<T>(method, path, request, { file, timeoutMs: init.timeoutMs ?? timeoutMs, caller: init.signal }),
    );
  }

  async #send<T>(method: Method, path: string, request: object, { file, timeoutMs, caller }: Attempt): Promise<T> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(new Error(`No reply within ${timeoutMs} ms`)), timeoutMs);
    const signal = caller ? AbortSignal.any([caller, timeout.signal]) : timeout.signal;
    let wasSent = false;
    const send = (built: Request) => {
      wasSent = true;
      return file ? sendFile(built, file, signal) : fetch(built, { signal });
    };
    const untyped = this.#http.request as (
      ...call: [Method, string, object]
    ) => Promise<{ data?: T; error?: unknown; response: Response }>;
    const reply = await untyped(method, path, { ...request, fetch: send })
      .catch((cause: unknown) => {
        if (!wasSent || caller?.aborted) throw cause;
        throw new ConnectionError(`Couponry did not answer ${method.toUpperCase()} ${path}`, { cause });
      })
      .finally(() => clearTimeout(timer));
    if (!reply.response.ok) throw new CouponryError(reply.response, reply.error);
    return reply.data as T;
  }

  #baseUrl(path: string): string {
    const option = path.startsWith("/admin/") ? "adminUrl" : DISCOVERY_PATH.test(path) ? "discoveryUrl" : "engineUrl";
    const url = this.#options[option];
    if (!url) throw new TypeError(`${path} needs the option ${option}`);
    return url;
  }
}

/** `fetch` resolves dot segments even when they are percent-encoded, which would send the call to another route. */
function refuseIdsThatChangeThePath(ids: Record<string, string> = {}): void {
  for (const [name, id] of Object.entries(ids)) {
    if (["", ".", ".."].includes(id ?? "")) throw new TypeError(`The ${name} "${id}" cannot be sent in a path`);
  }
}

function idempotencyKey(method: Method, path: string, given: string | undefined): string | undefined {
  // A header holds only ASCII. `%` is encoded too, so that different keys stay different.
  if (given !== undefined) return given.replace(/[^!-$&-~]/gu, encodeURIComponent);
  // Checkout recognises a repeat by its own ids, so a key would only make the server store each reply.
  const isCheckout = path.startsWith("/v1/redemptions") || path === "/v1/quotes" || path === "/v1/prices";
  return method === "post" && !isCheckout ? randomUUID() : undefined;
}
