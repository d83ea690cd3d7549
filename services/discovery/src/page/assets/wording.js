// Amounts, times, terms and failures in a customer's words.

import { Problem, serverNow } from "./api.js";

/** @import { Discount, Schedule, SimpleDiscount, TagMatch, Terms, Tier } from "./api.js" */
/** @typedef {{before?: string, figure: string, after?: string}} Headline */

const browserLocale = new Intl.DateTimeFormat().resolvedOptions().locale;
/** The words around them are English, so dates and numbers are too. */
export const LOCALE = browserLocale.startsWith("en") ? browserLocale : "en-GB";
/** @type {Record<string, number>} */
const DECIMALS = JSON.parse(document.documentElement.dataset.decimals || "{}");
export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/** @type {Record<string, string>} */
const REFUSALS = {
  not_started: "This offer has not started yet. Try again in a moment.",
  sold_out: "Sorry, the last one has just gone.",
  customer_limit_reached: "You have already had as many of these as one customer may.",
  template_paused: "This offer is paused for now.",
  template_ended: "This offer has ended.",
  not_claimable: "This offer cannot be claimed here.",
  too_many_follows: "You follow as many shops as one customer may. Unfollow one first.",
  unauthenticated: "You are signed out. Sign in to carry on.",
};

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Problem)) {
    reportError(error);
    return "Something went wrong on this page. Try again.";
  }
  if (error.status === 0) return "We could not reach the server. Check your connection and try again.";
  if (error.status === 429) {
    const seconds = error.retryAfterSeconds || 60;
    return `Too many tries. Try again in ${duration(seconds < 60 ? seconds : Math.ceil(seconds / 60) * 60)}.`;
  }
  if (error.status >= 500) return "Something went wrong on our side. Try again in a moment.";
  return REFUSALS[error.code] ?? (error.message || "That did not work. Try again.");
}

/** @param {number} number */
export const count = (number) => number.toLocaleString(LOCALE);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.replace(/^./u, (letter) => letter.toUpperCase());

/** @param {string[]} items @param {"conjunction" | "disjunction"} type */
const listed = (items, type = "conjunction") => new Intl.ListFormat(LOCALE, { type }).format(items);

/** @param {number} minorUnits @param {string} currency */
function money(minorUnits, currency) {
  const decimals = DECIMALS[currency] ?? 2;
  const amount = minorUnits / 10 ** decimals;
  const digits = Number.isInteger(amount) ? 0 : decimals;
  const precision = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return amount.toLocaleString(LOCALE, { style: "currency", currency, ...precision });
}

/** @param {number} metres */
export function distance(metres) {
  return metres < 995 ? `${Math.round(metres / 10) * 10} m` : `${count(Math.round(metres / 100) / 10)} km`;
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 86_400 && seconds % 86_400 === 0) return counted(seconds / 86_400, "day");
  if (seconds >= 3600 && seconds % 3600 === 0) return counted(seconds / 3600, "hour");
  return seconds % 60 ? counted(seconds, "second") : counted(seconds / 60, "minute");
}

/** @param {string} time */
export function moment(time) {
  const [date, now] = [new Date(time), new Date(serverNow())];
  const hour = date.toLocaleTimeString(LOCALE, { timeStyle: "short" });
  if (date.toDateString() === now.toDateString()) return `today, ${hour}`;
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString(LOCALE, { day: "numeric", month: "short", year })}, ${hour}`;
}

/** The latest time that can be written stands for no end. @param {string} lead @param {string} time */
export const ending = (lead, time) => (time.startsWith("9999") ? "No end date" : `${lead} ${moment(time)}`);

/** @param {Discount} discount @returns {Tier[]} */
const tiersOf = (discount) => (discount.type === "tiered" ? discount.tiers : [{ min_spend: 0, discount }]);

/** @param {SimpleDiscount} discount */
const sizeOf = (discount) => (discount.type === "percent_off" ? discount.basis_points : discount.amount);

/**
 * @param {SimpleDiscount} discount
 * @param {Pick<Terms, "currency" | "applies_to" | "sets">} terms
 * @returns {Headline}
 */
function simpleHeadline(discount, { currency, applies_to, sets }) {
  const size = sizeOf(discount);
  const isPercentage = discount.type === "percent_off";
  const isPrice = discount.type === "fixed_price";
  const isFree = isPercentage ? size === 10_000 && !discount.max_amount : size === 0;
  const amount = isPercentage ? `${count(size / 100)}%` : money(size, currency);
  if (sets) {
    const { buy, get } = sets;
    if (buy && isFree && !sets.buy_tags) return { figure: `${buy + get} for ${buy}` };
    const items = buy ? `buy ${buy}, get ${get}` : counted(get, "item");
    if (isFree) return { before: items, figure: "free" };
    if (isPrice) return { before: `${items} for`, figure: amount };
    if (buy) return { before: `${items} at`, figure: amount, after: "off" };
    return { figure: amount, after: get === 1 ? "off each item" : `off every ${items}` };
  }
  if (applies_to === "shipping") {
    if (isFree) return { figure: "Free", after: "shipping" };
    return isPrice ? { before: "shipping for", figure: amount } : { figure: amount, after: "off shipping" };
  }
  if (isFree) return { figure: "Free" };
  return isPrice ? { before: "for just", figure: amount } : { figure: amount, after: "off" };
}

/** Tiers that cannot be compared are headed by the first. @param {Terms} terms @returns {Headline} */
export function headline(terms) {
  const steps = tiersOf(terms.discount).map((tier) => tier.discount);
  const areComparable = steps.every(({ type }) => type === steps[0].type && type !== "fixed_price");
  if (steps.length === 1 || !areComparable || terms.sets) return simpleHeadline(steps[0], terms);
  const best = steps.reduce((most, step) => (sizeOf(step) > sizeOf(most) ? step : most));
  return { ...simpleHeadline(best, terms), before: "up to" };
}

/** @param {Headline} parts */
export const inOneLine = ({ before, figure, after }) => capitalised([before, figure, after].filter(Boolean).join(" "));

/** @param {Discount} discount @param {Pick<Terms, "currency" | "applies_to" | "sets">} terms */
function spelledOut(discount, terms) {
  return tiersOf(discount).map(({ min_spend, discount: step }) => {
    const cap = step.type === "percent_off" && step.max_amount;
    return [
      inOneLine(simpleHeadline(step, terms)),
      step.type === "fixed_price" && !terms.sets && terms.applies_to === "goods" && ", for the items together",
      min_spend > 0 && ` when you spend ${money(min_spend, terms.currency)}`,
      cap && `, saving at most ${money(cap, terms.currency)}`,
    ]
      .filter(Boolean)
      .join("");
  });
}

/** Empty for a match that asks nothing. @param {TagMatch | null | undefined} tags */
function marked(tags) {
  /** @param {string[]} names */
  const quoted = (names = []) => names.map((name) => `“${name}”`);
  const wanted = [listed(quoted(tags?.any), "disjunction"), listed(quoted(tags?.all))]
    .filter(Boolean)
    .join(" and also ");
  const unwanted = listed(quoted(tags?.none), "disjunction");
  return [wanted && `marked ${wanted}`, unwanted && `not marked ${unwanted}`].filter(Boolean).join(" but ");
}

/** @param {Schedule} schedule */
function hours({ days, from, to, time_zone }) {
  const chosen = WEEKDAYS.filter((day) => days?.includes(day.slice(0, 3).toLowerCase())).map((day) => `${day}s`);
  const when = [days ? `On ${listed(chosen)}` : "Every day", from && `from ${from} to ${to}`].filter(Boolean);
  return `${when.join(" ")} (${time_zone.replaceAll("_", " ")} time)`;
}

/** The condition that matters most, for a card. @param {Terms} terms */
export function mainCondition(terms) {
  const least = Math.max(terms.min_spend, tiersOf(terms.discount)[0].min_spend);
  if (least > 0) return `Spend ${money(least, terms.currency)} or more`;
  if (terms.sku_count || marked(terms.line_tags)) return "On selected items";
  return terms.schedule ? "At set times" : "";
}

/** @param {Terms} terms */
export function conditions(terms) {
  const { currency, sets, per_customer_limit: limit } = terms;
  const [items, orders, bought] = [terms.line_tags, terms.cart_tags, sets?.buy_tags].map(marked);
  const isNarrowed = terms.applies_to === "goods" && Boolean(terms.sku_count || items);
  const spent = [
    terms.applies_to === "shipping" && "on goods",
    isNarrowed && (terms.min_spend_on === "cart" ? "on the whole basket" : "on those items alone"),
    terms.min_spend_after_discounts && "after other discounts",
  ]
    .filter(Boolean)
    .join(", ");
  const shipping = terms.shipping_discount
    ? spelledOut(terms.shipping_discount, { currency, applies_to: "shipping" })
    : [];
  return [
    ...spelledOut(terms.discount, terms),
    ...shipping.map((line) => `Also: ${line}`),
    terms.sku_count &&
      `Only on ${counted(terms.sku_count, terms.applies_to === "goods" ? "selected product" : "shipping option")}`,
    items && `Only on items ${items}`,
    bought && `The items you pay for in full must be ${bought}`,
    sets?.max && `At most ${sets.max === 1 ? "once" : `${count(sets.max)} times`} in an order`,
    terms.min_spend > 0 && `Spend ${money(terms.min_spend, currency)} or more ${spent}`.trim(),
    terms.min_spend === 0 && terms.discount.type === "tiered" && spent && `What counts is your spend ${spent}`,
    terms.min_quantity && `Buy ${counted(terms.min_quantity, "item")} or more`,
    orders && `Only for orders ${orders}`,
    terms.schedule && hours(terms.schedule),
    terms.exclusive && "Cannot be combined with similar offers",
    terms.valid_for_seconds && `Valid for ${duration(terms.valid_for_seconds)} once it is yours`,
    limit && `${counted(limit, terms.automatic ? "order" : "coupon")} for each customer`,
  ].flatMap((line) => (typeof line === "string" && line ? [line] : []));
}
