// The customer's coupons.

import { callAsCustomer, PAGE_SIZE, serverNow } from "./api.js";
import { button, element, fill, heading, linkButton, message, pagedList } from "./elements.js";
import { conditionList, issuerOf, ticket } from "./offers.js";
import { progressList } from "./progress.js";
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

const SVG = "http://www.w3.org/2000/svg";

/** @param {{code: string, qr_code: {size: number, path: string}}} own */
function codeToShow({ code, qr_code: { size, path } }) {
  const picture = document.createElementNS(SVG, "svg");
  picture.setAttribute("viewBox", `0 0 ${size} ${size}`);
  picture.setAttribute("role", "img");
  picture.setAttribute("aria-label", "The code, for a scanner");
  picture.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", path);
  const inGroups = element("strong", { tabindex: "-1" }, code.replace(/.{4}(?!$)/g, "$&-"));
  return { picture, inGroups };
}

/** @param {Coupon} coupon @param {string} issuer */
function whereItWorks({ terms, works_at_a_counter }, issuer) {
  if (!works_at_a_counter) {
    return `Enter this code at the ${terms.shop_id ? `checkout of ${issuer}` : "online checkout"}. A counter cannot take it.`;
  }
  return `Show this at the counter of ${terms.shop_id ? issuer : "any of our shops"}, or enter it at the checkout.`;
}

/** @param {Coupon} coupon @param {string} issuer */
function codePanel(coupon, issuer) {
  const panel = element("div", "own-code");
  const show = async () => {
    const { picture, inGroups } = codeToShow(await callAsCustomer("POST", `/coupons/${coupon.id}/code`));
    const warning = " Whoever has the code can spend the coupon.";
    fill(panel, picture, inGroups, element("p", "quiet", whereItWorks(coupon, issuer), warning));
    inGroups.focus();
  };
  return fill(panel, button("button primary", show, coupon.works_at_a_counter ? "Use it in a shop" : "Show its code"));
}

/** Its terms unfold in place, since a coupon can outlive its offer's screen. @param {Coupon} coupon */
async function couponCard(coupon) {
  const { id, status, terms, wording, valid_from, expires_at, unusable_because, is_budget_low } = coupon;
  const issuer = await issuerOf(terms);
  const isAvailable = status === "available";
  const isEarly = isAvailable && Date.parse(valid_from) > serverNow() + 60_000;
  const obstacle = unusable_because && (OBSTACLES[unusable_because] ?? "Not usable just now");
  const state = isAvailable
    ? obstacle || (is_budget_low && "Nearly used up: small orders only")
    : (STATUSES[status] ?? status);
  const face = ticket(
    wording,
    element("h2", "", terms.name),
    element("p", "issuer", issuer),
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
  const isUsable = isAvailable && !obstacle;
  return element("div", isUsable ? "coupon" : "coupon spent", face, isUsable && codePanel(coupon, issuer), details);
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
  return [
    heading("Wallet", "Your coupons, all in one place."),
    element("div", "filters", filter),
    list(),
    progressList(),
  ];
}
