// Sending a file as soon as it is chosen, and choosing among its columns.

import { find } from "./find.js";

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
export function uploadOnChoosing(form) {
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
export function readPricesOnChoosing(input) {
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
