// Amounts, times and failures in a customer's words. The server puts an offer's terms into words.

import { Problem, serverNow } from "./api.js";

const browserLocale = new Intl.DateTimeFormat().resolvedOptions().locale;
/** The words around them are English, so dates and numbers are too. */
export const LOCALE = browserLocale.startsWith("en") ? browserLocale : "en-GB";
export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/** @type {Record<string, string>} */
export const REFUSALS = {
  not_started: "This offer has not started yet. Try again in a moment.",
  sold_out: "Sorry, the last one has just gone.",
  budget_exhausted: "Sorry, this offer has been used up.",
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

/**
 * The server writes an amount as `1,250.00 EUR`, since it cannot know the reader's locale.
 * Between quotation marks is a shop's own text, which stays as it is.
 * @param {string} words
 */
export function withLocalAmounts(words) {
  return words.replace(/“[^”]*”|(\d[\d,]*)(?:\.(\d+))?\u00a0([A-Z]{3})/g, (found, whole, fraction = "", currency) => {
    if (!currency) return found;
    const digits = Number(fraction) ? fraction.length : 0;
    const precision = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    const amount = Number(`${whole.replaceAll(",", "")}.${fraction}`);
    return amount.toLocaleString(LOCALE, { style: "currency", currency, ...precision });
  });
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
