// The parts that screens are made of. Text only ever becomes text nodes.

import { keepBriefly, keptBriefly, session } from "./api.js";
import { explain } from "./wording.js";

/** @import { Page } from "./api.js" */
/** @typedef {Node | string | false | null | undefined} Child */

const ANNOUNCEMENT_MS = 6000;
const WISH_LIFE_MS = 600_000;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A string is the class.
 * @param {Child[]} children
 */
export function element(tag, attributes = "", ...children) {
  const made = document.createElement(tag);
  const named = typeof attributes === "string" ? attributes && { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) made.setAttribute(name, value);
  return fill(made, ...children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} name One of the document's symbols. */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  return fill(svg, use);
}

/** @param {string} words */
export const forScreenReaders = (words) => element("span", "unseen", words);

/** @param {string} title @param {Child} subtitle */
export function heading(title, subtitle = null) {
  return element("div", "heading", element("h1", "", title), subtitle && element("p", "quiet", subtitle));
}

/** @param {string} href @param {string} words */
export const linkButton = (href, words) => element("a", { class: "button primary", href }, words);

/** A shop has no picture, so it gets its initial on a colour of its own. @param {string} id @param {string} name */
export function monogram(id, name) {
  const initial = name.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase();
  const badge = element("span", { class: "monogram", "aria-hidden": "true" }, initial ?? icon("shop"));
  // From green round to red: the yellows are muddy when dark enough for white text.
  const hue = 145 + [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 251, 0);
  badge.style.setProperty("--hue", String(hue));
  return badge;
}

let announcementTimer = 0;

/** Shows the words for a while, and has a screen reader say them. @param {string} words */
export function announce(words) {
  const region = fill(byId("announcement"), element("p", "", words));
  clearTimeout(announcementTimer);
  announcementTimer = setTimeout(() => fill(region), ANNOUNCEMENT_MS);
}

/** @param {HTMLElement} target */
export function moveFocus(target) {
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** `disabled` would drop the keyboard's focus. @param {Element} control @param {boolean} isEnabled */
export const setEnabled = (control, isEnabled) => control.setAttribute("aria-disabled", String(!isEnabled));

/**
 * Ignores presses while it is at work, and announces a failure.
 * @param {string | Record<string, string>} attributes @param {() => unknown} act @param {Child[]} children
 */
export function button(attributes, act, ...children) {
  const control = element("button", attributes, ...children);
  control.type = "button";
  control.addEventListener("click", async () => {
    if (control.matches(".busy, [aria-disabled=true]")) return;
    control.classList.add("busy");
    try {
      await act();
    } catch (error) {
      announce(explain(error));
    }
    control.classList.remove("busy");
  });
  return control;
}

/**
 * A visitor who presses it is sent to sign in, and it is pressed for them once they are back.
 * @param {string} wish What tells it from the screen's other buttons.
 * @param {string} attributes @param {() => unknown} act @param {boolean} isStillWanted
 */
export function customersButton(wish, attributes, act, isStillWanted) {
  const here = `${wish} ${location.hash}`;
  const control = button(attributes, () => {
    if (session()) return act();
    keepBriefly("wish", here, WISH_LIFE_MS);
    location.assign("#/account");
  });
  if (keptBriefly("wish") === here) {
    keepBriefly("wish", null);
    // Not until the caller has finished making it.
    if (session() && isStillWanted) queueMicrotask(() => control.click());
  }
  return control;
}

/**
 * @param {{isOn: boolean, symbol: string, on: string, off: string, save: (isOn: boolean) => Promise<string>}} options
 *   `save` gives the words to announce.
 */
export function toggle({ isOn, symbol, on, off, save }) {
  const flip = async () => {
    announce(await save(!isOn));
    isOn = !isOn;
    draw();
  };
  const control = customersButton(off, "button toggle", flip, !isOn);
  const draw = () => {
    control.classList.toggle("on", isOn);
    return fill(control, icon(symbol), isOn ? on : off);
  };
  return draw();
}

/** @param {string} symbol @param {string} title @param {string} words @param {Child} action @param {"h1" | "h2"} level */
export function message(symbol, title, words, action = null, level = "h2") {
  const picture = element("span", "picture", icon(symbol));
  return element("div", "message", picture, element(level, "", title), element("p", "quiet", words), action);
}

/** @param {unknown} error @param {() => unknown} retry @param {"h1" | "h2"} level */
export function failure(error, retry, level = "h2") {
  return message("warning", "That did not load", explain(error), button("button primary", retry, "Try again"), level);
}

export function loading() {
  const placeholders = [1, 2, 3].map(() => element("div", "placeholder"));
  return element("div", { class: "cards", role: "status" }, forScreenReaders("Loading…"), ...placeholders);
}

/**
 * A list that loads itself, a page at a time.
 * @template {{id?: string, shop_id?: string | null}} Item
 * @param {{load: (cursor: string | null) => Promise<Page<Item>>, draw: (item: Item) => Node | Promise<Node>,
 *   empty: () => Child, layout?: string}} options
 */
export function pagedList({ load, draw, empty, layout = "cards" }) {
  // Safari does not call a list without bullets a list, unless it is told to.
  const list = element("ul", { class: layout, role: "list" });
  const foot = element("div", { class: "list-foot", "aria-live": "polite" });
  const whole = element("div", "", list, foot);
  // A ranking can move between two pages.
  const shown = new Set();
  /** @param {Item} item */
  const keyOf = (item) => item.id ?? item.shop_id;

  /** @param {string | null} cursor */
  async function extend(cursor) {
    const hadFocus = foot.contains(document.activeElement);
    const place = list.children.length;
    fill(foot, loading());
    if (hadFocus) moveFocus(foot);
    try {
      const { data, next_cursor } = await load(cursor);
      const items = data.filter((item) => !shown.has(keyOf(item)));
      list.append(...(await Promise.all(items.map(async (item) => element("li", "", await draw(item))))));
      for (const item of items) shown.add(keyOf(item));
      const words = shown.size ? "Show more" : "Nothing yet: look further";
      fill(foot, next_cursor ? button("button", () => extend(next_cursor), words) : !shown.size && empty());
    } catch (error) {
      fill(
        foot,
        failure(error, () => extend(cursor)),
      );
    }
    const firstNew = list.children[place];
    if (document.activeElement === foot && firstNew instanceof HTMLElement) moveFocus(firstNew);
  }

  extend(null);
  return whole;
}

/** Goes to the screen before, or to Nearby if this is the one that the page opened on. */
export function goBack() {
  if (history.state?.depth > 0) history.back();
  else location.assign("#/nearby");
}

export const backButton = () => button("back", goBack, icon("left"), "Back");
