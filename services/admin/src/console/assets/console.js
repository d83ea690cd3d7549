// What HTML cannot do alone: the time zone, the preview, live progress, and messages that go once untrue.

import { hideWhileAmountDiffers, scanCodes } from "./counter.js";
import { find } from "./find.js";
import { readPricesOnChoosing, uploadOnChoosing } from "./uploads.js";

const PREVIEW_PAUSE_MS = 200;
const POLL_PAUSE_MS = 1000;
const RESEND_PAUSE_MS = 3000;
const ANSWER_TIMEOUT_MS = 15000;

function detectZone() {
  const select = find("#time_zone", HTMLSelectElement);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (select.value === "UTC" && [...select.options].some((option) => option.value === zone)) select.value = zone;
}

/** @param {HTMLFormElement} form */
function previewWhileTyping(form) {
  const output = find("#preview", HTMLOutputElement);
  let timer = 0;
  let latest = 0;
  async function ask() {
    const mine = ++latest;
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
    const sentence = await fetch(form.dataset.preview ?? "", { method: "POST", body, signal, redirect: "error" })
      .then((reply) => (reply.headers.get("Content-Type")?.startsWith("text/plain") && reply.ok ? reply.text() : null))
      .catch(() => null);
    if (mine !== latest) return;
    output.value = sentence ?? "There is no preview just now. The connection is down, or your session has ended.";
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(ask, PREVIEW_PAUSE_MS);
  });
  // After Back, the browser has put back what was typed.
  addEventListener("pageshow", ask);
}

/**
 * Refreshes a region's figures in place, so that the focus stays. The whole page is loaded once its stage changes, unless
 * that would throw away what somebody has typed.
 * @param {HTMLElement} region
 */
async function keepLive(region) {
  const offline = find("#offline", HTMLElement);
  let isEdited = false;
  document.addEventListener("input", () => {
    isEdited = true;
  });
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_PAUSE_MS));
    if (document.hidden) continue;
    const html = await fetch(location.href, { signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS) })
      .then((reply) => (reply.status < 500 ? reply.text() : null))
      .catch(() => null);
    offline.hidden = html !== null;
    if (html === null) continue;
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(region.id);
    if (fresh && fresh.dataset.live === region.dataset.live) {
      if (fresh.innerHTML !== region.innerHTML) region.replaceChildren(...fresh.childNodes);
    } else if (isEdited || document.querySelector(":popover-open, dialog[open], [aria-invalid]")) {
      const outdated = find("#outdated", HTMLElement);
      outdated.hidden = false;
      return region.replaceWith(outdated);
    } else return location.replace(location.pathname + location.search);
  }
}

/**
 * A second click would throw the first reply away, and with it a new key's secret.
 * @param {HTMLFormElement} form
 */
function ignoreDoubleClicks(form) {
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    if (event.timeStamp - sentAt < RESEND_PAUSE_MS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
}

/**
 * Enter presses a form's first button. In a panel that has a button of its own it means that one, and elsewhere nothing.
 * @param {HTMLFormElement} form
 */
function keepEnterInItsPanel(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLElement)) return;
    if (!event.target.matches("input, select")) return;
    event.preventDefault();
    event.target.closest("fieldset.trial")?.querySelector("button")?.click();
  });
}

/** A browser gives `autofocus` up if the address names a part of the page. */
function showWhatIsWrong() {
  const warnings = document.querySelector("#warnings");
  const field = document.querySelector("[aria-invalid]");
  if (warnings instanceof HTMLDialogElement) {
    warnings.close();
    warnings.showModal();
  } else if (field instanceof HTMLElement) addEventListener("load", () => field.focus());
}

/**
 * Keeps the touched fields, each with what it was, for when Back leads here again. Once they are sent, they are forgotten.
 * @param {HTMLFormElement} form
 */
function keepTouched(form) {
  const pairs = [...form.querySelectorAll("input")].flatMap((was) => {
    const field = was.name.startsWith("was_") && form.elements.namedItem(was.name.slice("was_".length));
    return field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? [{ field, was }] : [];
  });
  const read = (/** @type {Element & {name: string}} */ field) => String(new FormData(form).get(field.name) ?? "");
  for (const { field, was } of pairs.filter(({ field }) => history.state?.[field.name])) {
    const kept = history.state[field.name];
    was.value = kept.was;
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = kept.value !== "";
    else field.value = kept.value;
  }
  form.addEventListener("input", () => {
    const touched = pairs.filter(({ field, was }) => read(field) !== read(was));
    const kept = touched.map(({ field, was }) => [field.name, { value: read(field), was: was.value }]);
    history.replaceState(Object.fromEntries(kept), "");
  });
  form.addEventListener("submit", () => {
    history.replaceState(null, "");
    // Back can bring this very page from memory, where what was saved would pass for a new change.
    addEventListener("pageshow", () => location.reload());
  });
}

/** A notice tells of one moment, so reloading the page or coming back to it must not show it again. */
function forgetNotice() {
  const address = new URL(location.href);
  if (!address.searchParams.has("done")) return;
  address.searchParams.delete("done");
  history.replaceState(history.state, "", address);
  addEventListener("pagehide", () => document.getElementById("notice")?.remove());
}

/**
 * An error is about what was sent, and goes when that is changed.
 * @param {Event} event
 */
function dropErrors({ target }) {
  if (!(target instanceof Element)) return;
  const name = target.getAttribute("name") ?? "";
  for (const field of document.getElementsByName(name)) field.removeAttribute("aria-invalid");
  document.getElementById(`${name}-about`)?.querySelector(".error")?.remove();
  const untrue = document.querySelector("[aria-invalid]") ? "" : ", [data-until-corrected]";
  for (const banner of document.querySelectorAll(`[data-until-edited]${untrue}`)) banner.remove();
}

forgetNotice();
showWhatIsWrong();
document.addEventListener("input", dropErrors);
for (const form of document.forms) {
  if (form.method === "post") ignoreDoubleClicks(form);
  if ("detectZone" in form.dataset) detectZone();
  if ("keepTouched" in form.dataset) keepTouched(form);
  if ("preview" in form.dataset) previewWhileTyping(form);
  if ("panels" in form.dataset) keepEnterInItsPanel(form);
  if ("upload" in form.dataset) uploadOnChoosing(form);
  if ("scan" in form.dataset) scanCodes(form);
  if ("forAmount" in form.dataset) hideWhileAmountDiffers(form);
}
const priceFile = document.querySelector("#price_file");
if (priceFile instanceof HTMLInputElement) readPricesOnChoosing(priceFile);
const live = document.querySelector("[data-live]");
if (live instanceof HTMLElement) keepLive(live);
