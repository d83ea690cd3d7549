// Shops: those nearby, those followed, and one on its own screen.

import { call, callAsCustomer, customerHas, onceEach, PAGE_SIZE, shopPath } from "./api.js";
import {
  announce,
  backButton,
  button,
  element,
  fill,
  forScreenReaders,
  heading,
  icon,
  linkButton,
  message,
  monogram,
  moveFocus,
  pagedList,
  toggle,
} from "./elements.js";
import { offerList } from "./offers.js";
import { capitalised, distance, withLocalAmounts } from "./wording.js";

/** @import { Offer, Place, Shop } from "./api.js" */
/** @typedef {{latitude: string, longitude: string}} Point */
/** @typedef {Place & {id: string, shop_id: string, shop_name: string, distance_m: number}} NearbyPlace */

const RADII_M = [1000, 5000, 20_000, 50_000];
const POSITION_WAIT_MS = 8000;
const POSITION_LIFE_MS = 120_000;

/** They last while the page is open. */
const filters = { radius_m: "5000", category: "", with_offers: false };
/** The API has no list of categories, so these are the ones met so far. @type {Set<string>} */
const categories = new Set();

/** @returns {Point | null} */
function centre() {
  const [latitude, longitude] = document.documentElement.dataset.centre?.split(",") ?? [];
  return longitude ? { latitude, longitude } : null;
}

/** To about ten metres, which is all that the server needs to know. @returns {Promise<Point | null>} */
function locate() {
  return new Promise((resolve) => {
    // The browser's own timeout does not run while its question goes unanswered.
    setTimeout(resolve, POSITION_WAIT_MS, null);
    navigator.geolocation.getCurrentPosition(
      ({ coords }) => resolve({ latitude: coords.latitude.toFixed(4), longitude: coords.longitude.toFixed(4) }),
      () => resolve(null),
      { maximumAge: POSITION_LIFE_MS },
    );
  });
}

/** Where to search from, and why if that is not the customer. @param {Point | null} position */
async function chooseOrigin(position) {
  const fallback = centre();
  if (!position) {
    const instead = fallback ? ", so distances are from the centre of our area" : "";
    return { origin: fallback, reason: `We do not have your location${instead}.` };
  }
  const query = { ...position, radius_m: filters.radius_m, limit: 1 };
  if (!fallback || (await call("GET", "/nearby", { query })).data.length) return { origin: position, reason: "" };
  const radius = distance(Number(filters.radius_m));
  return {
    origin: fallback,
    reason: `No shop is within ${radius} of you, so distances are from the centre of our area.`,
  };
}

/** @param {NearbyPlace} place @param {Offer | null} offer */
function placeCard(place, offer) {
  const link = element("a", { class: "covering", href: `#${shopPath(place.shop_id)}` }, place.shop_name);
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
    element("span", "distance", distance(place.distance_m)),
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

export function nearbyScreen() {
  const [notice, results] = [element("div", { role: "status" }), element("div")];
  const { bar, addCategories } = filterBar(search);
  /** @type {(id: string) => Promise<Offer | null>} */
  const newestOffer = onceEach(
    async (id) => (await call("GET", `${shopPath(id)}/offers`, { query: { limit: 1 } })).data[0],
  );
  let position = locate();

  async function locateAgain() {
    position = locate();
    if (!(await position)) return announce("Your location is still not available. Check this site’s permissions.");
    search();
    moveFocus(results);
  }

  function search() {
    const query = { ...filters, category: filters.category || null, with_offers: String(filters.with_offers) };
    /** @type {Point | null} */
    let origin = null;
    /** @param {string | null} cursor */
    const load = async (cursor) => {
      if (!cursor) {
        const own = await position;
        const chosen = await chooseOrigin(own);
        origin = chosen.origin;
        const words = element("p", "", chosen.reason, " ", !own && button("link", locateAgain, "Use my location"));
        if (results.contains(list)) fill(notice, chosen.reason && element("div", "notice", icon("pin"), words));
      }
      if (!origin) return { data: [], next_cursor: null };
      const page = await call("GET", "/nearby", { query: { ...origin, ...query, limit: PAGE_SIZE, cursor } });
      for (const place of page.data) categories.add(place.category.toLowerCase());
      addCategories();
      return page;
    };
    /** @param {NearbyPlace} place */
    const draw = async (place) => placeCard(place, await newestOffer(place.shop_id));
    const empty = () =>
      message(
        "pin",
        "No shops found",
        "Try a longer distance, or fewer filters.",
        linkButton("#/popular", "See popular offers"),
      );
    const list = pagedList({ load, draw, empty });
    fill(results, list);
  }

  search();
  return [heading("Nearby", "Good things, just around the corner."), bar, notice, results];
}

export function followingScreen() {
  const shops = pagedList({
    load: (cursor) => callAsCustomer("GET", "/follows", { query: { limit: PAGE_SIZE, cursor } }),
    /** @param {{shop_id: string, shop_name: string}} follow */
    draw: ({ shop_id, shop_name }) =>
      element("a", { href: `#${shopPath(shop_id)}` }, monogram(shop_id, shop_name), element("span", "", shop_name)),
    empty: () => element("p", "quiet", "You do not follow any shops yet."),
    layout: "shelf",
  });
  const empty = () =>
    message(
      "shop",
      "Nothing new yet",
      "When a shop that you follow has an offer, it shows up here.",
      linkButton("#/nearby", "Find shops"),
    );
  return [
    heading("Following"),
    element("h2", "section", "Your shops"),
    shops,
    element("h2", "section", "Their latest offers"),
    offerList((page) => callAsCustomer("GET", "/feed", page), empty),
  ];
}

/** @param {Place} place */
function addressCard({ name, category, address, latitude, longitude }) {
  const href = `https://www.openstreetmap.org/?mlat=${latitude}&mlon=${longitude}&zoom=17`;
  const map = element(
    "a",
    { class: "button small", href, target: "_blank", rel: "noreferrer" },
    icon("pin"),
    "Map",
    forScreenReaders(` of ${name}, in a new tab`),
  );
  return element(
    "li",
    "card row",
    element("div", "", element("h3", "", name), element("p", "quiet", address ?? capitalised(category))),
    map,
  );
}

/** @param {string} id */
export async function shopScreen(id) {
  /** @type {[Shop, boolean]} */
  const [shop, isFollowed] = await Promise.all([
    call("GET", shopPath(id)),
    customerHas("/follows", { shop_id: id }).catch(() => false),
  ]);
  /** @param {boolean} isOn */
  const save = async (isOn) => {
    await callAsCustomer(isOn ? "PUT" : "DELETE", `/follows/${encodeURIComponent(id)}`);
    return isOn ? `You now follow ${shop.name}.` : `You no longer follow ${shop.name}.`;
  };
  const kinds = [...new Set(shop.locations.map((place) => capitalised(place.category)))].slice(0, 3).join(" · ");
  const follow = toggle({ isOn: isFollowed, symbol: "shop", on: "Unfollow", off: "Follow", save });
  const empty = () => message("ticket", "No offers right now", "Follow this shop to see its next one in your feed.");
  const hasPlaces = shop.locations.length > 0;
  return [
    backButton(),
    element("div", "card profile", monogram(id, shop.name), heading(shop.name, kinds), follow),
    element("h2", "section", "Offers"),
    offerList((page) => call("GET", `${shopPath(id)}/offers`, page), empty),
    hasPlaces && element("h2", "section", "Where to find it"),
    hasPlaces && element("ul", { class: "cards", role: "list" }, ...shop.locations.map(addressCard)),
  ];
}
