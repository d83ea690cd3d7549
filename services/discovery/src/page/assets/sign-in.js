// Signing in, by a texted code or a token that the platform hands over, and signing out.

import { call, keepBriefly, keptBriefly, Problem, session, setSession } from "./api.js";
import { announce, button, element, fill, goBack, heading, icon, linkButton, message } from "./elements.js";
import { capitalised, explain } from "./wording.js";

/** @import { Session } from "./api.js" */
/** @typedef {{phone: string, demo_code?: string}} SentCode */

const { name: OPERATOR, signIn: MODE } = document.documentElement.dataset;
const CODE_LIFE_MS = 300_000;
const THROUGH_THE_APP = `${OPERATOR} signs you in through its own app or site. Open this page from there.`;

/** The token is only read here; the service checks it at each call. @param {string} token */
export function acceptHandedOverToken(token) {
  try {
    const payload = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    const { sub } = JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0))));
    if (typeof sub !== "string" || !/^[\w.-]+$/.test(token)) throw new TypeError("not a customer token");
    setSession({ customerId: sub, token });
  } catch {
    announce("That sign-in link does not work.");
  }
}

/** Stands in for a screen that needs a customer. @param {string} title @param {string} symbol @param {string} promise */
export function invitation(title, symbol, promise) {
  const words = MODE === "off" ? THROUGH_THE_APP : "All it takes is your phone number.";
  return [
    heading(title),
    message(symbol, promise, words, MODE !== "off" && linkButton("#/account", "Sign in to start")),
  ];
}

/**
 * @param {{label: string, hint: string, attributes: Record<string, string>, action: string,
 *   submit: (value: string) => Promise<void>}} options
 */
function oneFieldForm({ label, hint, attributes, action, submit }) {
  const input = element("input", { ...attributes, required: "", "aria-describedby": "remark" });
  const fault = element("p", { class: "fault", role: "alert" });
  const submitButton = element("button", "button primary", action);
  const remark = element("div", { id: "remark" }, fault, element("p", "quiet", hint));
  const form = element("form", "", element("label", { for: input.id }, label), input, remark, submitButton);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submitButton.matches(".busy")) return;
    submitButton.classList.add("busy");
    fill(fault);
    try {
      await submit(input.value);
    } catch (error) {
      const isMistyped = error instanceof Problem && (error.field !== undefined || error.code === "wrong_code");
      fill(fault, capitalised(explain(error).replace(/^phone: /, "This ")));
      input.setAttribute("aria-invalid", String(isMistyped));
      input.focus();
    }
    submitButton.classList.remove("busy");
  });
  return form;
}

function signInSteps() {
  const step = element("div", "step");

  function askForPhone(value = "") {
    keepBriefly("sent-code", null);
    const form = oneFieldForm({
      label: "Phone number",
      hint: "With its country code, as in +49 151 23456789.",
      attributes: { id: "phone", type: "tel", autocomplete: "tel", value },
      action: "Send me a code",
      submit: sendCode,
    });
    fill(step, form).querySelector("input")?.focus();
  }

  /** @param {string} phone */
  async function sendCode(phone) {
    const sent = await call("POST", "/sign-in/codes", { body: { phone } });
    // A phone may reload the page while its owner reads the text.
    keepBriefly("sent-code", sent, CODE_LIFE_MS);
    askForCode(sent);
  }

  /** @param {SentCode} sent */
  function askForCode({ phone, demo_code }) {
    const form = oneFieldForm({
      label: "Six-digit code",
      hint: demo_code
        ? `This is a demo, so no text was sent to ${phone}. Your code is ${demo_code}.`
        : `We texted it to ${phone}. It lasts five minutes.`,
      attributes: { id: "code", inputmode: "numeric", autocomplete: "one-time-code" },
      action: "Confirm",
      async submit(code) {
        const { customer_id, token } = await call("POST", "/sign-in", { body: { phone, code } });
        setSession({ customerId: customer_id, token });
        keepBriefly("sent-code", null);
        announce("You are signed in.");
        goBack();
      },
    });
    form.classList.toggle("demo", Boolean(demo_code));
    const resend = button("link", () => sendCode(phone), "Send a new code");
    const change = button("link", () => askForPhone(phone), "Change number");
    fill(step, form, element("div", "alternatives", resend, change))
      .querySelector("input")
      ?.focus();
  }

  const sent = keptBriefly("sent-code");
  if (sent) askForCode(sent);
  else askForPhone();
  return step;
}

/** @param {Session} leaving */
async function signOut({ token }) {
  try {
    await call("POST", "/sign-out", { headers: { Authorization: `Bearer ${token}` } });
  } catch (error) {
    // A session that is over already, or a token that was handed over, only has to be forgotten.
    if (!(error instanceof Problem && [401, 403].includes(error.status))) throw error;
  }
  setSession(null);
  announce("You are signed out.");
  location.assign("#/nearby");
}

export function accountScreen() {
  const current = session();
  if (current) {
    const leave = button("button", () => signOut(current), "Sign out");
    return [message("person", "Your account", `Signed in as ${current.customerId}`, leave, "h1")];
  }
  if (MODE === "off") return [message("person", "Sign in", THROUGH_THE_APP, null, "h1")];
  const title = heading("Sign in", "Claim offers, follow shops and keep your coupons. No password needed.");
  return [element("div", "card sign-in", element("span", "picture", icon("person")), title, signInSteps())];
}
