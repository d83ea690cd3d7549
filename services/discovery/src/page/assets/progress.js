// The customer's stamp cards, and the codes that they can share with friends.

import { callAsCustomer } from "./api.js";
import { announce, button, element, fill } from "./elements.js";
import { issuerOf } from "./offers.js";
import { moment } from "./wording.js";

/**
 * @typedef {{automation_id: string, shop_id: string | null, name: string, type: string, reward: string,
 *   stamps: {collected: number, every: number, words: string} | null, friends_reward: string | null,
 *   referral_code: string | null, pending: string[]}} Progress
 */

/** @param {Progress} progress */
function sharing({ automation_id, referral_code }) {
  const panel = element("div", "sharing");
  /** @param {string} code */
  const show = (code) => {
    const copy = () => navigator.clipboard.writeText(code).then(() => announce("The code is copied."));
    return fill(panel, element("strong", "", code), navigator.clipboard && button("button", copy, "Copy"));
  };
  const ask = async () => show((await callAsCustomer("POST", "/referral-codes", { body: { automation_id } })).code);
  return referral_code ? show(referral_code) : fill(panel, button("button", ask, "Get my code"));
}

/** @param {Progress} progress */
async function card(progress) {
  const { name, reward, stamps, friends_reward, pending } = progress;
  const amounts = stamps && { max: String(stamps.every), value: String(stamps.collected), "aria-label": name };
  return element(
    "li",
    "progress-card",
    element("h2", "", name),
    element("p", "issuer", await issuerOf(progress)),
    amounts && element("progress", amounts),
    stamps && element("p", "", `${stamps.words}, towards ${reward}`),
    friends_reward && element("p", "", `A friend gets ${friends_reward} on their first order, and you get ${reward}.`),
    friends_reward && sharing(progress),
    pending[0] && element("p", "quiet", `${reward} reaches your wallet on ${moment(pending[0])}.`),
  );
}

/** It stays empty if it cannot be loaded, since the coupons beside it say so already. */
export function progressList() {
  const list = element("ul", { class: "cards progress", role: "list" });
  callAsCustomer("GET", "/progress")
    .then(async ({ data }) => fill(list, ...(await Promise.all(data.map(card)))))
    .catch(() => {});
  return list;
}
