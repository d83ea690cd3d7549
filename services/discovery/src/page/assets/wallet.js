// The customer's coupons.

import { callAsCustomer, PAGE_SIZE, serverNow } from "./api.js";
import { element, fill, heading, linkButton, message, pagedList } from "./elements.js";
import { conditionList, issuerOf, ticket } from "./offers.js";
import { ending, moment } from "./wording.js";

/** @import { Coupon } from "./api.js" */

/** @type {Record<string, string>} */
const STATUSES = {
  held: "In an open order",
  redeemed: "Used",
  expired: "Expired",
  revoked: "Withdrawn",
  refunded: "Refunded",
};

/** Why checkout would refuse a coupon that is still the customer's. @type {Record<string, string>} */
const OBSTACLES = {
  template_paused: "Paused for now",
  budget_exhausted: "The offer is used up",
  outside_schedule: "Not at this time",
  not_started: "Not valid yet",
};

/** Its terms unfold in place, since a coupon can outlive its offer's screen. @param {Coupon} coupon */
async function couponCard({ id, status, terms, wording, valid_from, expires_at, unusable_because, is_budget_low }) {
  const isAvailable = status === "available";
  const isEarly = isAvailable && Date.parse(valid_from) > serverNow() + 60_000;
  const obstacle = unusable_because && (OBSTACLES[unusable_because] ?? "Not usable just now");
  const state = isAvailable
    ? obstacle || (is_budget_low && "Nearly used up: small orders only")
    : (STATUSES[status] ?? status);
  const face = ticket(
    wording,
    element("h2", "", terms.name),
    element("p", "issuer", await issuerOf(terms)),
    isEarly && element("p", "quiet", `Valid from ${moment(valid_from)}`),
    isAvailable && element("p", "quiet", ending("Use by", expires_at)),
    state && element("p", "tags", element("span", "tag plain", state)),
  );
  const details = element(
    "details",
    "",
    element("summary", "", "How it works"),
    terms.description && element("p", "description", terms.description),
    conditionList(wording),
    element("p", "quiet", "Coupon number ", element("code", "", id)),
  );
  return element("div", isAvailable && !obstacle ? "coupon" : "coupon spent", face, details);
}

export function walletScreen() {
  const coupons = element("div");
  const withPast = element("input", { id: "with-past", type: "checkbox" });
  const list = () => {
    const status = withPast.checked ? null : "available";
    const empty = () =>
      message(
        "ticket",
        "No coupons to use yet",
        "Claim an offer or check in, and its coupon will wait for you here.",
        linkButton("#/popular", "Browse offers"),
      );
    /** @param {string | null} cursor */
    const load = (cursor) => callAsCustomer("GET", "/coupons", { query: { status, limit: PAGE_SIZE, cursor } });
    return fill(coupons, pagedList({ load, draw: couponCard, empty }));
  };
  withPast.addEventListener("change", list);
  const filter = element("label", { class: "chip", for: withPast.id }, withPast, "Show used and expired");
  return [heading("Wallet", "Your coupons, all in one place."), element("div", "filters", filter), list()];
}
