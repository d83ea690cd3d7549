// What HTML cannot do alone: the time zone, the preview, uploads, live progress, and messages that go once untrue.

const PREVIEW_PAUSE_MS = 200;
const POLL_PAUSE_MS = 1000;
const RESEND_PAUSE_MS = 3000;
const ANSWER_TIMEOUT_MS = 15000;

/**
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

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

/** @typedef {{number: number, header: string | null, samples: string[], read_as: string | null}} SampledColumn */

/** @param {{header_row: number, columns: SampledColumn[]}} file */
function offerColumns(file) {
  const box = find("#columns", HTMLElement);
  const rows = file.columns.map((column) => {
    const row = document.importNode(find("#columns template", HTMLTemplateElement).content, true);
    const name = row.querySelector("label");
    const samples = row.querySelector("[data-label]");
    const select = row.querySelector("select");
    if (!name || !samples || !select) throw new Error("the row of a column is incomplete");
    name.textContent = column.header ?? `Column ${column.number}`;
    samples.textContent = column.samples.join(", ");
    select.id = `column-${column.number}`;
    name.htmlFor = select.id;
    select.dataset.number = String(column.number);
    select.value = column.read_as ?? "";
    return row;
  });
  find("#columns tbody", HTMLElement).replaceChildren(...rows);
  find("#ignore-rest", HTMLElement).onclick = () => {
    for (const select of box.querySelectorAll("select")) select.value ||= "ignored";
  };
  box.dataset.headerRow = String(file.header_row);
  box.hidden = false;
}

function forgetColumns() {
  document.querySelector("#columns")?.setAttribute("hidden", "");
  document.querySelector("#columns tbody")?.replaceChildren();
}

/**
 * @param {URLSearchParams} query
 * @returns {string | undefined} what is wrong with the choices
 */
function addChosenColumns(query) {
  const box = document.querySelector("#columns:not([hidden])");
  if (!(box instanceof HTMLElement)) return;
  const chosen = [...box.querySelectorAll("select")].filter((select) => select.value !== "ignored");
  if (new Set(chosen.map((select) => select.value)).size < chosen.length) return "Two columns cannot say the same.";
  if (!chosen.some((select) => select.value === "code")) return "Choose the column that has the code.";
  query.delete("column");
  query.set("header_row", query.get("header_row") ?? box.dataset.headerRow ?? "0");
  query.set("ignore_other_columns", "true");
  for (const { value, dataset } of chosen)
    query.set(value === "code" ? "column_number" : `${value}_column`, dataset.number ?? "");
}

/** @param {HTMLFormElement} form */
function uploadOnChoosing(form) {
  const input = find("#file", HTMLInputElement);
  const progress = find("#upload-progress", HTMLElement);
  const bar = find("#upload-progress progress", HTMLProgressElement);
  const status = find("#upload-status", HTMLElement);
  const error = find("#upload-error", HTMLElement);
  /** @type {XMLHttpRequest | undefined} */
  let request;

  /** @param {string} message */
  function fail(message) {
    progress.hidden = true;
    error.hidden = false;
    error.textContent = message
      .replace(/(that )?`(column|column_number|header_row|sheet)`/g, (_, __, name) => `the ${name.replace("_", " ")}`)
      .replace(/\.\.$/, ".");
    find("[data-upload] details", HTMLDetailsElement).open = true;
  }

  /** @param {Parameters<typeof offerColumns>[0]} file */
  function askForColumns(file) {
    error.hidden = false;
    error.textContent = "Say what each column means, so that no code that is spent or personal comes back for anybody.";
    offerColumns(file);
    find("#columns", HTMLElement).scrollIntoView({ block: "nearest" });
  }

  /** @param {XMLHttpRequest} done */
  function finish(done) {
    // The Back button may bring this page back just as it was left.
    progress.hidden = true;
    if (done.status === 202) location.assign(`${form.dataset.leadsTo}/${done.response.id}`);
    else if (done.status === 401) location.reload();
    else if (done.response?.file && document.querySelector("#columns[hidden]")) askForColumns(done.response.file);
    else if (done.status < 500 && done.response?.detail) fail(`The file was not accepted: ${done.response.detail}.`);
    else if (done.status === 413) fail("The file is too large for a proxy on the way. Split it, or ask the operator.");
    else fail("The server could not take the file just now. Nothing was done; check it again in a moment.");
  }

  function send() {
    request?.abort();
    form.closest("details")?.setAttribute("open", "");
    const file = input.files?.[0];
    if (!file) return fail("Choose a file first.");
    if (file.size > Number(form.dataset.maxBytes)) return fail("The file is too large. Split it into several.");
    const option = (/** @type {string} */ name) => find(`#${name}`, HTMLInputElement).value.trim();
    const address = new URL(form.action);
    const query = address.searchParams;
    query.set("dry_run", "true");
    query.set("name", [...file.name].slice(0, 200).join(""));
    for (const name of ["column", "column_number", "header_row", "sheet"].filter(option)) query.set(name, option(name));
    if (form.querySelector("#with_code:checked")) query.set("with_code", "true");
    const objection = addChosenColumns(query);
    if (objection) return fail(objection);
    const charset = option("charset") && `; charset=${encodeURIComponent(option("charset"))}`;

    // Unlike fetch, this reports how much of the file is sent.
    const sending = new XMLHttpRequest();
    request = sending;
    sending.open("POST", address);
    sending.responseType = "json";
    sending.setRequestHeader("Couponry-Form-Token", form.dataset.upload ?? "");
    sending.setRequestHeader("Content-Type", `application/octet-stream${charset}`);
    sending.upload.onprogress = (event) => {
      bar.value = event.loaded / Math.max(event.total, 1);
    };
    sending.upload.onload = () => {
      bar.removeAttribute("value");
      status.textContent = `Reading ${file.name}. Keep this page open; a large file takes a minute or two.`;
    };
    sending.onload = () => finish(sending);
    sending.onerror = () => fail("The upload broke off, and nothing was done. Choose the file again.");
    error.hidden = true;
    progress.hidden = false;
    bar.value = 0;
    status.textContent = `Sending ${file.name}. Keep this page open.`;
    sending.send(file);
  }

  // Without this, choosing the same file after mending it would be no change.
  input.addEventListener("click", () => {
    input.value = "";
  });
  function sendAnother() {
    forgetColumns();
    send();
  }
  input.addEventListener("change", sendAnother);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  // On the whole page, so that a near miss does not open the file in place of the console.
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    if (event.dataTransfer.files.length > 1) return fail("Drop one file at a time.");
    input.files = event.dataTransfer.files;
    sendAnother();
  });
}

/**
 * Has the server read a price list's file, and puts what it read into the form.
 * @param {HTMLInputElement} input
 */
function readPricesOnChoosing(input) {
  const prices = find("#prices", HTMLTextAreaElement);
  const typed = (/** @type {string} */ name) => find(`[name=${name}]`, HTMLInputElement).value.trim();
  const options = ["currency", "sku_column", "price_column", "sheet", "charset"];
  let latest = 0;

  /**
   * @param {string} words
   * @param {"hint" | "error"} className
   */
  function say(words, className) {
    const line = Object.assign(document.createElement("p"), { className, textContent: words });
    find("#price_file-about", HTMLElement).replaceChildren(line);
  }

  async function read() {
    const file = input.files?.[0];
    if (!file) return;
    const mine = ++latest;
    say(`Reading ${file.name}.`, "hint");
    const query = new URLSearchParams(options.filter(typed).map((name) => [name, typed(name)]));
    const headers = { "Couponry-Form-Token": typed("form_token"), "Content-Type": "application/octet-stream" };
    const reply = await fetch(`${input.dataset.readAt}?${query}`, { method: "POST", headers, body: file }).catch(
      () => null,
    );
    const text = await (reply?.ok ? reply.text() : reply?.json().then((problem) => problem.detail))?.catch(() => null);
    if (mine !== latest) return;
    // The prices of an earlier file must not pass for this one's.
    prices.value = reply?.ok ? (text ?? "") : "";
    prices.dispatchEvent(new Event("input", { bubbles: true }));
    if (prices.value) return say(`${file.name} is read. Look its prices over below.`, "hint");
    say(`The file was not accepted. ${text ?? "The server could not take it just now."}`, "error");
    find("#price_columns", HTMLDetailsElement).open = true;
  }

  input.addEventListener("click", () => {
    input.value = "";
  });
  input.addEventListener("change", read);
  find("#price_columns", HTMLElement).addEventListener("change", read);
  // The currency says which sign a price may have, and how many decimals.
  find("#currency", HTMLElement).addEventListener("change", () => prices.value || read());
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

const SCAN_PAUSE_MS = 150;

/** For the counter. A hand scanner only types, and so needs nothing but a field that takes what comes next. @param {HTMLFormElement} form */
function scanCodes(form) {
  const code = find("#code", HTMLInputElement);
  const start = find("#use-camera", HTMLButtonElement);
  const video = find("#camera", HTMLVideoElement);
  code.select();
  /** @type {(new (options: {formats: string[]}) => {detect(from: HTMLVideoElement): Promise<{rawValue: string}[]>}) | undefined} */
  const Detector = Reflect.get(window, "BarcodeDetector");
  if (!Detector || !navigator.mediaDevices) return;
  start.hidden = false;
  start.addEventListener("click", async () => {
    start.hidden = true;
    /** @type {MediaStream | undefined} */
    let stream;
    try {
      const detector = new Detector({ formats: ["qr_code"] });
      stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      Object.assign(video, { srcObject: stream, hidden: false });
      await video.play();
      let seen = await detector.detect(video);
      while (!seen[0]) {
        await new Promise((resume) => setTimeout(resume, SCAN_PAUSE_MS));
        seen = await detector.detect(video);
      }
      code.value = seen[0].rawValue;
      form.requestSubmit();
    } catch {
      find("#camera-error", HTMLElement).hidden = false;
      start.hidden = false;
    } finally {
      video.hidden = true;
      for (const track of stream?.getTracks() ?? []) track.stop();
    }
  });
}

/** A price that is not that of the amount in the field must not be redeemed. @param {HTMLFormElement} form */
function hideWhileAmountDiffers(form) {
  const amount = find("#amount", HTMLInputElement);
  amount.addEventListener("input", () => {
    form.hidden = amount.value !== form.dataset.forAmount;
  });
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
