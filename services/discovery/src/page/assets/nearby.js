// Finding shops: by where the customer is, or by words.

import { call, onceEach, PAGE_SIZE, shopPath } from "./api.js";
import {
  announce,
  button,
  element,
  fill,
  heading,
  icon,
  linkButton,
  message,
  monogram,
  moveFocus,
  pagedList,
} from "./elements.js";
import { WITH_SALES } from "./offers.js";
import { capitalised, distance, withLocalAmounts } from "./wording.js";

/** @import { Offer, Place } from "./api.js" */
/** @typedef {{latitude: string, longitude: string}} Point */
/** @typedef {Place & {shop_name: string, distance_m?: number}} FoundPlace */

const RADII_M = [1000, 5000, 20_000, 50_000];
const MAX_WORDS = 8;
const POSITION_WAIT_MS = 8000;
const POSITION_LIFE_MS = 120_000;

/** They last while the page is open. */
const filters = { radius_m: "5000", category: "", with_offers: false };
let words = "";
/** The API has no list of categories, so these are the ones met so far. @type {Set<string>} */
const categories = new Set();

/** @returns {Point | null} */
function centre() {
  const [latitude, longitude] = document.documentElement.dataset.centre?.split(",") ?? [];
  return longitude ? { latitude, longitude } : null;
}

/**
 * To about ten metres, which is all that the server needs to know.
 * @param {(position: Point) => void} whenLate For one that comes after the wait is over.
 * @returns {Promise<Point | null>}
 */
function locate(whenLate) {
  return new Promise((resolve) => {
    let answer = /** @type {(position: Point) => void} */ (resolve);
    // The browser's own timeout does not run while its question goes unanswered.
    setTimeout(() => {
      answer = whenLate;
      resolve(null);
    }, POSITION_WAIT_MS);
    navigator.geolocation.getCurrentPosition(
      ({ coords }) => answer({ latitude: coords.latitude.toFixed(4), longitude: coords.longitude.toFixed(4) }),
      () => resolve(null),
      { maximumAge: POSITION_LIFE_MS },
    );
  });
}

/** Where to search from, and why if that is not the customer. @param {Point | null} position */
async function chooseOrigin(position) {
  const fallback = centre();
  const instead = fallback ? ", so these shops are round the centre of our area" : "";
  if (!position) return { origin: fallback, reason: `We do not have your location${instead}.` };
  const furthest = Math.max(...RADII_M);
  const query = { ...position, radius_m: furthest, limit: 1 };
  if (!fallback || (await call("GET", "/nearby", { query })).data.length) return { origin: position, reason: "" };
  return { origin: fallback, reason: `No shop is within ${distance(furthest)} of you${instead}.` };
}

/** @param {FoundPlace} place @param {Offer | null} offer */
function placeCard(place, offer) {
  const link = element("a", { class: "covering", href: `#${shopPath(place.shop_id)}/${place.id}` }, place.shop_name);
  const branch = place.name === place.shop_name ? place.address : place.name;
  const about = element(
    "div",
    "",
    element("h2", "", link),
    element("p", "quiet", [capitalised(place.category), branch].filter(Boolean).join(" · ")),
    offer &&
      element(
        "p",
        "tags",
        element(
          "span",
          "tag",
          icon("ticket"),
          withLocalAmounts(offer.wording.summary),
          offer.status === "scheduled" && ", soon",
        ),
      ),
  );
  return element(
    "div",
    "card row",
    monogram(place.shop_id, place.shop_name),
    about,
    place.distance_m !== undefined && element("span", "distance", distance(place.distance_m)),
  );
}

/** @param {() => void} search */
function filterBar(search) {
  const radii = RADII_M.map((metres) => new Option(`Within ${distance(metres)}`, String(metres)));
  const radius = element("select", { id: "radius" }, ...radii);
  const category = element("select", { id: "category" }, new Option("All kinds", ""));
  const withOffers = element("input", { id: "with-offers", type: "checkbox" });
  const addCategories = () => {
    const listed = [...category.options].map((option) => option.value);
    for (const name of categories) if (!listed.includes(name)) category.add(new Option(capitalised(name), name));
  };
  addCategories();
  [radius.value, category.value, withOffers.checked] = [filters.radius_m, filters.category, filters.with_offers];
  const bar = element(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    element("label", { class: "unseen", for: radius.id }, "Distance"),
    radius,
    element("label", { class: "unseen", for: category.id }, "Kind of shop"),
    category,
    element("label", { class: "chip", for: withOffers.id }, withOffers, "Has offers"),
  );
  bar.addEventListener("change", () => {
    Object.assign(filters, { radius_m: radius.value, category: category.value, with_offers: withOffers.checked });
    search();
  });
  return { bar, addCategories };
}

/** @param {() => void} search */
function searchBox(search) {
  const hint = "Search by name or town";
  const input = element("input", { id: "words", type: "search", placeholder: hint, value: words, maxlength: "100" });
  const label = element("label", { class: "unseen", for: input.id }, hint);
  const form = element(
    "form",
    { class: "search", role: "search" },
    label,
    input,
    element("button", "button", "Search"),
  );
  const searchAnew = () => {
    words = input.value.trim();
    search();
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    searchAnew();
  });
  input.addEventListener("input", () => words && !input.value && searchAnew());
  return form;
}

export function nearbyScreen() {
  const [notice, results] = [element("div", { role: "status" }), element("div")];
  const { bar, addCategories } = filterBar(search);
  /** @type {(id: string) => Promise<Offer | null>} */
  const newestOffer = onceEach(
    async (id) => (await call("GET", `${shopPath(id)}/offers`, { query: { ...WITH_SALES, limit: 1 } })).data[0],
  );
  /** @param {FoundPlace} place */
  const draw = async (place) => placeCard(place, await newestOffer(place.shop_id));
  let position = locate(searchFrom);

  /** @param {Point} found */
  function searchFrom(found) {
    position = Promise.resolve(found);
    if (!words) search();
  }

  async function locateAgain() {
    const found = await locate(searchFrom);
    if (!found) return announce("Your location is still not available. Check this site’s permissions.");
    searchFrom(found);
    moveFocus(results);
  }

  function byWords() {
    const query = { words: words.split(/[\s,]+/, MAX_WORDS).join(" "), limit: PAGE_SIZE };
    return pagedList({
      load: (cursor) => call("GET", "/locations", { query: { ...query, cursor } }),
      draw,
      empty: () => message("pin", "No shops found", "Check the spelling, or try fewer words."),
    });
  }

  function byPosition() {
    const { radius_m, category, with_offers } = filters;
    const query = { ...WITH_SALES, radius_m, category: category || null, with_offers: String(with_offers) };
    /** @type {{origin: Point | null, reason: string}} */
    let chosen;
    /** @param {string | null} cursor */
    const load = async (cursor) => {
      if (!cursor) {
        const own = await position;
        chosen = await chooseOrigin(own);
        const said = element("p", "", chosen.reason, " ", !own && button("link", locateAgain, "Use my location"));
        if (results.contains(list)) fill(notice, chosen.reason && element("div", "notice", icon("pin"), said));
      }
      if (!chosen.origin) return { data: [], next_cursor: null };
      const page = await call("GET", "/nearby", { query: { ...chosen.origin, ...query, limit: PAGE_SIZE, cursor } });
      for (const place of page.data) {
        categories.add(place.category.toLowerCase());
        // A distance from anywhere else would be read as one from the customer.
        if (chosen.reason) place.distance_m = undefined;
      }
      addCategories();
      return page;
    };
    const advice = "Try a longer distance, fewer filters, or a search by name or town.";
    const empty = () => message("pin", "No shops found", advice, linkButton("#/popular", "See popular offers"));
    const list = pagedList({ load, draw, empty });
    return list;
  }

  function search() {
    bar.hidden = words !== "";
    if (words) fill(notice);
    fill(results, words ? byWords() : byPosition());
  }

  search();
  return [heading("Nearby", "Good things, just around the corner."), searchBox(search), bar, notice, results];
}
