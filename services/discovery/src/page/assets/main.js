// Shows the screen that the address names.

import { onSessionChange, Problem, session } from "./api.js";
import { checkInScreen } from "./check-in.js";
import { announce, byId, element, failure, fill, linkButton, loading, message, moveFocus } from "./elements.js";
import { nearbyScreen } from "./nearby.js";
import { offerScreen, popularScreen } from "./offers.js";
import { followingScreen, shopScreen } from "./shops.js";
import { acceptHandedOverToken, accountScreen, invitation } from "./sign-in.js";
import { walletScreen } from "./wallet.js";

/** @import { Child } from "./elements.js" */
/** @typedef {(id: string, left: AbortSignal, part: string) => Child[] | Promise<Child[]>} Screen */

/** @type {Record<string, Screen>} */
const SCREENS = {
  nearby: nearbyScreen,
  popular: popularScreen,
  shops: shopScreen,
  offers: offerScreen,
  account: accountScreen,
  following: () =>
    session() ? followingScreen() : invitation("Following", "shop", "Keep up with your favourite shops"),
  wallet: () => (session() ? walletScreen() : invitation("Wallet", "ticket", "Keep your coupons in one place")),
  "check-in": () => (session() ? checkInScreen() : invitation("Check-in", "gift", "Build a streak, day by day")),
};
/** These are the same for everybody, so going back to one can find it as it was left. */
const KEPT_SCREENS = ["nearby", "popular"];
/** Such a screen is long, and so is only read again once it is this old. */
const KEPT_FOR_MS = 300_000;

const main = byId("screen");
let visit = new AbortController();
let depth = -1;
let builtAt = 0;
/** @type {{depth: number, name: string, view: HTMLElement, builtAt: number, scroll: number,
 *   focus: Element | null} | null} */
let kept = null;

const notFound = () => [
  message("pin", "Nothing here", "The link may be old, or mistyped.", linkButton("#/nearby", "Find shops"), "h1"),
];

function route() {
  const [, section, id = "", part = ""] = location.hash.split("/");
  return { name: section || "nearby", id, part };
}

/** @param {ReturnType<typeof route>} route @param {AbortSignal} left */
async function build({ name, id, part }, left) {
  try {
    return await (Object.hasOwn(SCREENS, name) ? SCREENS[name](decodeURIComponent(id), left, part) : notFound());
  } catch (error) {
    const isUnknown = error instanceof URIError || (error instanceof Problem && [404, 422].includes(error.status));
    return isUnknown ? notFound() : [failure(error, show, "h1")];
  }
}

/** @param {string} name */
function drawFrame(name) {
  fill(byId("account"), session() ? "Account" : "Sign in");
  for (const link of document.querySelectorAll("nav a, #account")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#/${name}` ? "page" : "false");
  }
}

async function show({ isReturn = false, takesFocus = true, isRefresh = false } = {}) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { name, id } = route();
  drawFrame(name);

  const isKept = isReturn && kept?.depth === depth && kept.name === name && Date.now() - kept.builtAt < KEPT_FOR_MS;
  const restored = isKept ? kept : null;
  if (!isRefresh) fill(main, loading());
  const view = restored?.view ?? element("div", `screen ${id && "narrow"}`, ...(await build(route(), signal)));
  if (signal.aborted) return;
  const scroll = isRefresh ? scrollY : (restored?.scroll ?? 0);
  fill(main, view);
  builtAt = restored?.builtAt ?? Date.now();
  scrollTo(0, scroll);
  const title = view.querySelector("h1");
  document.title = `${title?.textContent} · ${document.documentElement.dataset.name}`;
  const focus = restored?.focus instanceof HTMLElement && view.contains(restored.focus) ? restored.focus : title;
  if (takesFocus && focus) moveFocus(focus);

  if (!KEPT_SCREENS.includes(name)) return;
  const place = { depth, name, view, builtAt };
  signal.addEventListener("abort", () => {
    kept = { ...place, scroll: scrollY, focus: document.activeElement };
  });
}

function arrive(takesFocus = true) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) acceptHandedOverToken(token);
  const isReturn = history.state !== null;
  depth = history.state?.depth ?? depth + 1;
  history.replaceState({ depth }, "", token === null ? location.href : "#/nearby");
  show({ isReturn, takesFocus });
}

/** A phone may show the page again after days. Signing in is left alone, since its code is read in another app. */
function refresh() {
  const { name } = route();
  const isFresh = KEPT_SCREENS.includes(name) && Date.now() - builtAt < KEPT_FOR_MS;
  if (!document.hidden && name !== "account" && !isFresh) show({ takesFocus: false, isRefresh: true });
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => arrive());
document.addEventListener("visibilitychange", refresh);
// A link to the screen that is showing changes no address, so it is taken as a wish to refresh.
addEventListener("click", (event) => {
  if (!(event.target instanceof Element) || event.target.closest("a")?.href !== location.href) return;
  event.preventDefault();
  show();
});
onSessionChange(() => {
  if (!session()) announce("You are signed out. Sign in again to carry on.");
  show();
});
arrive(false);
