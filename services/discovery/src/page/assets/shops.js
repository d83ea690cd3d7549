// Shops: those followed, and one on its own screen.

import { call, callAsCustomer, customerHas, PAGE_SIZE, shopPath } from "./api.js";
import {
  backButton,
  element,
  forScreenReaders,
  heading,
  icon,
  linkButton,
  message,
  monogram,
  pagedList,
  toggle,
} from "./elements.js";
import { offerList, offersAtEveryShop } from "./offers.js";
import { capitalised } from "./wording.js";

/** @import { Place, Shop } from "./api.js" */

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

/** @param {string} id @param {AbortSignal} _left @param {string} branchId The one that was tapped, if any. */
export async function shopScreen(id, _left, branchId) {
  /** @type {[Shop, boolean, Place | null, Node[]]} */
  const [shop, isFollowed, branch, everywhere] = await Promise.all([
    call("GET", shopPath(id)),
    customerHas("/follows", { shop_id: id }).catch(() => false),
    branchId ? call("GET", `/locations/${encodeURIComponent(branchId)}`).catch(() => null) : null,
    offersAtEveryShop(),
  ]);
  // A chain has more branches than its profile lists.
  const tapped = branch?.shop_id === id ? [branch] : [];
  const places = [...tapped, ...shop.locations.filter((place) => place.id !== branch?.id)];
  /** @param {boolean} isOn */
  const save = async (isOn) => {
    await callAsCustomer(isOn ? "PUT" : "DELETE", `/follows/${encodeURIComponent(id)}`);
    return isOn ? `You now follow ${shop.name}.` : `You no longer follow ${shop.name}.`;
  };
  const kinds = [...new Set(places.map((place) => capitalised(place.category)))].slice(0, 3).join(" · ");
  const follow = toggle({ isOn: isFollowed, symbol: "shop", on: "Unfollow", off: "Follow", save });
  const empty = () =>
    message(
      "ticket",
      everywhere.length ? "No offers of its own right now" : "No offers right now",
      "Follow this shop to see its next one in your feed.",
    );
  const hasPlaces = places.length > 0;
  return [
    backButton(),
    element("div", "card profile", monogram(id, shop.name), heading(shop.name, kinds), follow),
    element("h2", "section", "Offers"),
    offerList((page) => call("GET", `${shopPath(id)}/offers`, page), empty),
    ...everywhere,
    hasPlaces && element("h2", "section", "Where to find it"),
    hasPlaces && element("ul", { class: "cards", role: "list" }, ...places.map(addressCard)),
  ];
}
