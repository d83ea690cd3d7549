// The service's API: what it sends, who is calling it, and what its clock says.

/**
 * @typedef {{shop_id: string | null, name: string, description: string, per_customer_limit: number | null,
 *   claimable: boolean, starts_at: string, ends_at: string, automatic?: boolean}} Terms
 * @typedef {{before?: string, figure: string, after?: string}} Headline
 * @typedef {{summary: string, headline: Headline, main_condition?: string, conditions: string[]}} Wording
 * @typedef {Terms & {id: string, status: string, stock: number | null, remaining: number | null,
 *   budget_exhausted: boolean, wording: Wording, likes?: number}} Offer
 * @typedef {{id: string, template_id: string, status: string, valid_from: string, expires_at: string,
 *   terms: Terms, wording: Wording, unusable_because?: string, is_budget_low?: boolean,
 *   works_at_a_counter: boolean}} Coupon
 * @typedef {{id: string, shop_id: string, name: string, category: string, address: string | null, latitude: number,
 *   longitude: number}} Place
 * @typedef {{id: string, name: string, locations: Place[]}} Shop
 * @typedef {{customerId: string, token: string}} Session
 * @typedef {{query?: Record<string, string | number | null>, body?: object, headers?: Record<string, string>}} Options
 */

/**
 * @template Item
 * @typedef {{data: Item[], next_cursor: string | null}} Page
 */

export const PAGE_SIZE = 20;
const SESSION_KEY = "couponry.session";
const VISITOR_KEY = "couponry.visitor";
/** Longer than the service waits for the engine. */
const TIMEOUT_MS = 40_000;
/** The Date header drops the fraction of a second, and servers renew it only now and then. */
const DATE_HEADER_LAG_MS = 2000;

export class Problem extends Error {
  /**
   * @param {number} status 0 when no reply came.
   * @param {{code?: string, detail?: string, field?: string}} body
   */
  constructor(status, body = {}, retryAfterSeconds = 0) {
    super(body.detail);
    this.status = status;
    this.code = body.code ?? "";
    this.field = body.field;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Stands in for storage in a browser that forbids it. @type {Map<string, string | null>} */
const unsaved = new Map();

/** @param {string} key */
function recall(key) {
  try {
    return unsaved.has(key) ? unsaved.get(key) : localStorage.getItem(key);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string | null} value */
function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

/**
 * Keeps something across a reload, for a while.
 * @param {string} name @param {unknown} value Null forgets it. @param {number} forMs
 */
export function keepBriefly(name, value, forMs = 0) {
  remember(`couponry.${name}`, value === null ? null : JSON.stringify({ value, until: Date.now() + forMs }));
}

/** @param {string} name */
export function keptBriefly(name) {
  const kept = JSON.parse(recall(`couponry.${name}`) ?? "null");
  return kept?.until > Date.now() ? kept.value : null;
}

/** @returns {Session | null} */
export const session = () => JSON.parse(recall(SESSION_KEY) ?? "null");

/** @param {Session | null} next */
export const setSession = (next) => remember(SESSION_KEY, next && JSON.stringify(next));

/** Calls back when the service refuses the session, or another tab changes it. @param {() => void} listener */
export function onSessionChange(listener) {
  addEventListener("sessionrefused", listener);
  addEventListener("storage", ({ key }) => (key === SESSION_KEY || key === null) && listener());
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function visitorId() {
  const id = recall(VISITOR_KEY) ?? randomId();
  remember(VISITOR_KEY, id);
  return id;
}

/** @type {number | null} */
let clockOffset = null;

/** Never ahead of the server, so that a countdown does not end before the offer starts. */
export const serverNow = () => Date.now() + (clockOffset ?? 0);

/** @param {Response} reply @param {number} sentAt */
function setClock(reply, sentAt) {
  const date = Date.parse(reply.headers.get("Date") ?? "");
  if (Number.isNaN(date)) return;
  const [least, most] = [date - Date.now(), date + DATE_HEADER_LAG_MS - sentAt];
  if (clockOffset === null || clockOffset < least || clockOffset > most) clockOffset = least;
}

/**
 * @param {string} method @param {string} path @param {Options} options
 * @returns {Promise<any>} The reply's JSON. Anything but success is thrown as a {@link Problem}.
 */
export async function call(method, path, { query = {}, body, headers } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]]));
  const noReply = () => Promise.reject(new Problem(0));
  const sentAt = Date.now();
  const reply = await fetch(`/v1${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`, {
    method,
    headers: { ...headers, ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(noReply);
  setClock(reply, sentAt);
  if (reply.ok) return reply.status === 204 ? null : reply.json().catch(noReply);
  throw new Problem(reply.status, await reply.json().catch(() => ({})), Number(reply.headers.get("Retry-After")));
}

/** Calls a route under the signed-in customer. @param {string} method @param {string} path @param {Options} options */
export async function callAsCustomer(method, path, options = {}) {
  const caller = session();
  if (!caller) throw new Problem(401, { code: "unauthenticated" });
  const headers = { ...options.headers, Authorization: `Bearer ${caller.token}` };
  try {
    return await call(method, `/customers/${encodeURIComponent(caller.customerId)}${path}`, { ...options, headers });
  } catch (error) {
    if (error instanceof Problem && error.status === 401 && session()?.token === caller.token) {
      setSession(null);
      dispatchEvent(new Event("sessionrefused"));
    }
    throw error;
  }
}

/**
 * Whether the customer's list has a match. A visitor's has none.
 * @param {string} path @param {Options["query"]} query
 */
export async function customerHas(path, query) {
  return session() !== null && (await callAsCustomer("GET", path, { query })).data.length > 0;
}

/**
 * Asks once for each id. A failure gives null, and is asked again the next time.
 * @template Value
 * @param {(id: string) => Promise<Value>} load
 * @returns {(id: string) => Promise<Value | null>}
 */
export function onceEach(load) {
  const known = new Map();
  return (id) => {
    const forget = () => {
      known.delete(id);
      return null;
    };
    if (!known.has(id)) known.set(id, load(id).catch(forget));
    return known.get(id);
  };
}

/** @param {string} id */
export const shopPath = (id) => `/shops/${encodeURIComponent(id)}`;

/** @type {(id: string) => Promise<string | null>} */
export const shopName = onceEach(async (id) => (await call("GET", shopPath(id))).name);
