// Shows the screen that the address names.

import { onSessionChange, Problem, session } from "./api.js";
import { checkInScreen } from "./check-in.js";
import { announce, byId, element, failure, fill, linkButton, loading, message, moveFocus } from "./elements.js";
import { offerScreen, popularScreen } from "./offers.js";
import { followingScreen, nearbyScreen, shopScreen } from "./shops.js";
import { acceptHandedOverToken, accountScreen, invitation } from "./sign-in.js";
import { walletScreen } from "./wallet.js";

/** @import { Child } from "./elements.js" */
/** @typedef {(id: string, left: AbortSignal) => Child[] | Promise<Child[]>} Screen */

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

const main = byId("screen");
let visit = new AbortController();
let depth = -1;
/** @type {{depth: number, name: string, view: HTMLElement, scroll: number, focus: Element | null} | null} */
let kept = null;

const notFound = () => [
  message("pin", "Nothing here", "The link may be old, or mistyped.", linkButton("#/nearby", "Find shops"), "h1"),
];

/** @param {string} name @param {string} id @param {AbortSignal} left */
async function build(name, id, left) {
  try {
    return await (Object.hasOwn(SCREENS, name) ? SCREENS[name](decodeURIComponent(id), left) : notFound());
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

async function show({ isReturn = false, takesFocus = true } = {}) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [, section, id = ""] = location.hash.split("/");
  const name = section || "nearby";
  drawFrame(name);

  const restored = isReturn && kept?.depth === depth && kept.name === name ? kept : null;
  fill(main, loading());
  const view = restored?.view ?? element("div", `screen ${id && "narrow"}`, ...(await build(name, id, signal)));
  if (signal.aborted) return;
  fill(main, view);
  scrollTo(0, restored?.scroll ?? 0);
  const title = view.querySelector("h1");
  document.title = `${title?.textContent} · ${document.documentElement.dataset.name}`;
  const focus = restored?.focus instanceof HTMLElement && view.contains(restored.focus) ? restored.focus : title;
  if (takesFocus && focus) moveFocus(focus);

  if (!KEPT_SCREENS.includes(name)) return;
  const place = { depth, name, view };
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

history.scrollRestoration = "manual";
addEventListener("hashchange", () => arrive());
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
