// Offers: as tickets in a list, and one on its own screen, where it is liked and claimed.

import {
  call,
  callAsCustomer,
  customerHas,
  PAGE_SIZE,
  Problem,
  randomId,
  serverNow,
  session,
  shopName,
  shopPath,
  visitorId,
} from "./api.js";
import {
  announce,
  backButton,
  customersButton,
  element,
  fill,
  heading,
  icon,
  linkButton,
  message,
  pagedList,
  setEnabled,
  toggle,
} from "./elements.js";
import { count, counted, ending, moment, withLocalAmounts } from "./wording.js";

/** @import { Coupon, Offer, Options, Page, Terms, Wording } from "./api.js" */
/** @import { Child } from "./elements.js" */

export const WITH_SALES = { with_automatic: "true" };
const FEW_LEFT = 20;
const TICK_MS = 200;

/** The words on the button, for each state that an offer can be in. */
const CLAIM_LABELS = {
  open: "Claim",
  scheduled: "Not started yet",
  owned: "Claimed",
  soldOut: "Sold out",
  paused: "Paused for now",
  ended: "Ended",
  automatic: "Applied at checkout",
  unclaimable: "By invitation only",
};

/** What a refused claim tells about its offer. @type {Record<string, Partial<Offer>>} */
const NEWS_IN_REFUSALS = {
  sold_out: { remaining: 0 },
  budget_exhausted: { budget_exhausted: true },
  template_paused: { status: "paused" },
  template_ended: { status: "ended" },
};

/** @param {Offer} offer @returns {keyof typeof CLAIM_LABELS} */
function stateOf(offer) {
  if (offer.status === "ended" || serverNow() >= Date.parse(offer.ends_at)) return "ended";
  if (offer.status === "paused") return "paused";
  if (offer.remaining === 0 || offer.budget_exhausted) return "soldOut";
  if (offer.status === "scheduled" && serverNow() < Date.parse(offer.starts_at)) return "scheduled";
  if (offer.automatic) return "automatic";
  return offer.claimable ? "open" : "unclaimable";
}

/** @param {Pick<Terms, "shop_id">} terms */
export async function issuerOf({ shop_id }) {
  return shop_id === null ? "At every shop" : ((await shopName(shop_id)) ?? shop_id);
}

/** @param {Wording} wording */
function stub({ headline }) {
  const { before, after } = headline;
  const figure = withLocalAmounts(headline.figure);
  const made = element(
    "p",
    "stub",
    before && element("span", "", before),
    element("strong", "", figure),
    after && element("span", "", after),
  );
  made.style.setProperty("--letters", String(figure.replaceAll(" ", "").length));
  return made;
}

/**
 * The name comes first for a screen reader, which moves by headings.
 * @param {Wording} wording @param {Child[]} content
 */
export const ticket = (wording, ...content) =>
  element("div", "ticket", element("div", "ticket-body", ...content), stub(wording));

/** @param {Wording} wording */
export function conditionList({ conditions }) {
  const lines = conditions.map((line) => element("li", "", icon("tick"), withLocalAmounts(line)));
  return element("ul", { class: "conditions", role: "list" }, ...lines);
}

/** @param {Offer} offer */
async function offerCard(offer) {
  const { remaining, likes, wording } = offer;
  const isScheduled = stateOf(offer) === "scheduled";
  return ticket(
    wording,
    element("h3", "", element("a", { class: "covering", href: `#/offers/${offer.id}` }, offer.name)),
    element("p", "issuer", await issuerOf(offer)),
    element("p", "quiet", withLocalAmounts(wording.main_condition ?? "") || ending("Ends", offer.ends_at)),
    element(
      "p",
      "tags",
      isScheduled && element("span", "tag", icon("clock"), `Starts ${moment(offer.starts_at)}`),
      remaining !== null &&
        remaining <= FEW_LEFT &&
        element("span", "tag", remaining ? `Only ${remaining} left` : "Sold out"),
      offer.automatic && element("span", "tag plain", CLAIM_LABELS.automatic),
      !!likes && element("span", "tag plain", icon("heart"), counted(likes, "like")),
    ),
  );
}

/**
 * @param {(options: Options) => Promise<Page<Offer>>} load
 * @param {() => Child} empty @param {Options["query"]} filter
 */
export function offerList(load, empty, filter = WITH_SALES) {
  return pagedList({
    load: (cursor) => load({ query: { ...filter, limit: PAGE_SIZE, cursor } }),
    draw: offerCard,
    empty,
  });
}

/** The platform's offers under their heading, or nothing if it has none. */
export async function offersAtEveryShop() {
  const load = (/** @type {Options} */ options) => call("GET", "/platform/offers", options);
  const first = await load({ query: { ...WITH_SALES, limit: 1 } }).catch(() => null);
  return first?.data.length ? [element("h2", "section", "At every shop"), offerList(load, () => null)] : [];
}

export async function popularScreen() {
  const empty = () =>
    message(
      "heart",
      "No favourites yet",
      "Like an offer, and it will show up here.",
      linkButton("#/nearby", "Find shops"),
    );
  return [
    heading("Popular", "The offers that people like most."),
    element("h2", "unseen", "Most liked"),
    offerList((page) => call("GET", "/popular", page), empty, {}),
    ...(await offersAtEveryShop()),
  ];
}

/** A timer is read when a screen reader comes to it, and not at each change. @param {string} time */
function countdown(time) {
  const units = Object.entries({ days: 86_400, hours: 3600, min: 60, sec: 1 });
  const digits = units.map(() => element("strong"));
  const cells = units.map(([name], place) => element("span", "", digits[place], ` ${name} `));
  const update = () => {
    let left = Math.max(0, Math.ceil((Date.parse(time) - serverNow()) / 1000));
    cells[0].hidden = left < 86_400;
    for (const [place, [, seconds]] of units.entries()) {
      const text = String(Math.floor(left / seconds)).padStart(2, "0");
      if (digits[place].textContent !== text) digits[place].textContent = text;
      left %= seconds;
    }
  };
  const timer = element(
    "div",
    { class: "countdown", role: "timer" },
    element("p", "", "Starts in"),
    element("div", "", ...cells),
  );
  return { timer, update };
}

/** @param {Offer} offer */
function stockGauge({ stock, remaining }) {
  if (!stock || remaining === null) return null;
  const bar = element("span", "gauge");
  bar.style.setProperty("--share", `${(100 * remaining) / stock}%`);
  return element("p", "stock", bar, `${count(remaining)} of ${count(stock)} left`);
}

/** @param {Offer} offer @param {number} owned @param {Node} likeButton @param {AbortSignal} left */
function claimPanel(offer, owned, likeButton, left) {
  const { timer, update } = countdown(offer.starts_at);
  const [facts, receipt] = [element("div", "facts"), element("div")];
  const claimButton = customersButton("Claim", "button primary", claim, owned === 0);
  const currentState = () => (owned >= (offer.per_customer_limit ?? Infinity) ? "owned" : stateOf(offer));
  let state = currentState();
  // It changes only with a success, so that pressing again after a lost reply cannot claim twice.
  let key = randomId();

  async function claim() {
    try {
      await callAsCustomer("POST", "/coupons", {
        body: { template_id: offer.id },
        headers: { "Idempotency-Key": key },
      });
      key = randomId();
      owned += 1;
      if (offer.remaining) offer.remaining -= 1;
      announce("Claimed! The coupon is in your wallet.");
    } catch (error) {
      if (error instanceof Problem) Object.assign(offer, NEWS_IN_REFUSALS[error.code]);
      throw error;
    } finally {
      draw();
    }
  }

  function draw() {
    state = currentState();
    const when = state === "scheduled" ? `Starts ${moment(offer.starts_at)}` : ending("Ends", offer.ends_at);
    const isOver = state === "ended" || state === "soldOut";
    const verdict = state === "ended" ? "This offer has ended." : "All of these have gone.";
    fill(
      facts,
      state === "scheduled" && timer,
      !isOver && stockGauge(offer),
      element("p", "quiet", isOver ? verdict : when),
    );
    fill(claimButton, state === "open" && owned ? "Claim another" : CLAIM_LABELS[state]);
    setEnabled(claimButton, state === "open");
    fill(
      receipt,
      owned > 0 && element("a", { class: "receipt", href: "#/wallet" }, icon("tick"), "See it in your wallet"),
    );
    panel.classList.toggle("over", isOver);
  }

  function tick() {
    update();
    if (currentState() === state) return;
    if (state === "scheduled" && currentState() === "open") announce("The offer has started. You can claim it now.");
    draw();
  }

  const panel = element("div", "claim", facts, element("div", "actions", claimButton, likeButton), receipt);
  if (!left.aborted) {
    const ticking = setInterval(tick, TICK_MS);
    left.addEventListener("abort", () => clearInterval(ticking));
  }
  update();
  draw();
  return panel;
}

/** Looks only among the newest coupons: the engine has the last word on the limit. @param {string} id */
async function couponsOwned(id) {
  /** @type {Coupon[]} */
  const coupons = session() ? (await callAsCustomer("GET", "/coupons")).data : [];
  return coupons.filter(({ template_id, status }) => template_id === id && status !== "revoked").length;
}

/** @param {string} id @param {AbortSignal} left */
export async function offerScreen(id, left) {
  /** @type {Offer} */
  let offer;
  try {
    offer = await call("GET", `/offers/${encodeURIComponent(id)}`);
  } catch (error) {
    if (!(error instanceof Problem && error.status === 410)) throw error;
    const words = "If you claimed it, your wallet shows whether the coupon can still be used.";
    return [
      backButton(),
      message("clock", "This offer has ended", words, linkButton("#/popular", "See other offers"), "h1"),
    ];
  }
  // The offer is worth showing even if these fail.
  call("POST", `/templates/${offer.id}/views`, { body: { visitor_id: visitorId() } }).catch(() => null);
  const [issuer, isLiked, owned] = await Promise.all([
    issuerOf(offer),
    customerHas("/likes", { template_id: offer.id }).catch(() => false),
    couponsOwned(offer.id).catch(() => 0),
  ]);

  /** @param {boolean} isOn */
  const save = async (isOn) => {
    await callAsCustomer(isOn ? "PUT" : "DELETE", `/likes/${offer.id}`);
    return isOn ? "You like this offer." : "You no longer like this offer.";
  };
  const likeButton = toggle({ isOn: isLiked, symbol: "heart", on: "Liked", off: "Like", save });
  const shop =
    offer.shop_id === null ? issuer : element("a", { href: `#${shopPath(offer.shop_id)}` }, issuer, icon("right"));
  const about = element(
    "div",
    "offer-body",
    element("h1", "", offer.name),
    element("p", "issuer", shop),
    offer.description && element("p", "description", offer.description),
    claimPanel(offer, owned, likeButton, left),
  );
  return [
    backButton(),
    element("article", "offer", stub(offer.wording), about),
    element("h2", "section", "How it works"),
    conditionList(offer.wording),
  ];
}
