// The daily check-in: the streak, its calendar and its rewards.

import { call, callAsCustomer, onceEach } from "./api.js";
import { announce, button, element, fill, forScreenReaders, heading, icon, setEnabled } from "./elements.js";
import { counted, LOCALE, REFUSALS, WEEKDAYS, withLocalAmounts } from "./wording.js";

/** @import { Offer } from "./api.js" */
/**
 * @typedef {{streak: number, template_id: string, is_given: boolean, refused_because?: string}} Reward
 * @typedef {{month: string, today: string, time_zone: string, days: string[], streak: number, longest_streak: number,
 *   rewards: Reward[]}} Month
 */

/** @param {string | null} month @returns {Promise<Month>} */
const readMonth = (month = null) => callAsCustomer("GET", "/check-ins", { query: { month } });

/** In UTC, because these are the platform's dates and not times. @param {string} month @param {number} monthsLater */
function dateIn(month, monthsLater = 0, day = 1) {
  const [year, number] = month.split("-").map(Number);
  return new Date(Date.UTC(year, number - 1 + monthsLater, day));
}

/** @param {Month} month */
function monthTable({ month, today, days }) {
  const cells = Array.from({ length: (dateIn(month).getUTCDay() + 6) % 7 }, () => element("td"));
  for (let day = 1; day <= dateIn(month, 1, 0).getUTCDate(); day++) {
    const date = `${month}-${String(day).padStart(2, "0")}`;
    const isChecked = days.includes(date);
    const number = element("span", isChecked ? "day checked" : "day", String(day));
    cells.push(
      element(
        "td",
        date === today ? { "aria-current": "date" } : "",
        number,
        isChecked && forScreenReaders(", checked in"),
      ),
    );
  }
  const weeks = Array.from({ length: Math.ceil(cells.length / 7) }, (_, week) =>
    element("tr", "", ...cells.slice(week * 7, week * 7 + 7)),
  );
  const names = WEEKDAYS.map((name) => element("th", { scope: "col", abbr: name }, name.slice(0, 3)));
  return element(
    "table",
    { "aria-labelledby": "month" },
    element("thead", "", element("tr", "", ...names)),
    element("tbody", "", ...weeks),
  );
}

/** @param {Month} shown */
function calendar(shown) {
  const [title, table] = [element("h2", { id: "month", "aria-live": "polite" }), element("div")];
  /** @param {number} step */
  const turn = async (step) => show(await readMonth(dateIn(shown.month, step).toISOString().slice(0, 7)));
  const earlier = button({ class: "round", "aria-label": "Previous month" }, () => turn(-1), icon("left"));
  const later = button({ class: "round", "aria-label": "Next month" }, () => turn(1), icon("right"));
  /** @param {Month} month */
  function show(month) {
    shown = month;
    fill(title, dateIn(month.month).toLocaleDateString(LOCALE, { month: "long", year: "numeric", timeZone: "UTC" }));
    fill(table, monthTable(month));
    setEnabled(later, month.month < month.today.slice(0, 7));
  }
  const zone = element("p", "quiet", `A new day starts at midnight, ${shown.time_zone.replaceAll("_", " ")} time.`);
  return { card: element("div", "card calendar", element("div", "months", earlier, title, later), table, zone), show };
}

/** @param {Reward} reward @param {Offer | null} offer @param {number} streak */
function rewardCard(reward, offer, streak) {
  const obstacle = reward.refused_because === "customer_limit_reached" ? "You have had it" : "Unavailable";
  const prospect = reward.streak > streak ? `${counted(reward.streak - streak, "day")} to go` : "Next streak";
  const about = element(
    "div",
    "",
    element("h3", "", `${counted(reward.streak, "day")} in a row`),
    element("p", "quiet", offer ? `${offer.name} · ${withLocalAmounts(offer.wording.summary)}` : "A coupon"),
  );
  const state = reward.is_given
    ? element("span", "tag", icon("tick"), "Earned")
    : element("span", "tag plain", reward.refused_because ? obstacle : prospect);
  return element("li", "card row", element("span", "picture", icon("gift")), about, state);
}

export async function checkInScreen() {
  /** @type {(id: string) => Promise<Offer | null>} */
  const offerOf = onceEach((id) => call("GET", `/offers/${id}`));
  const first = await readMonth();
  const { card, show } = calendar(first);
  const [score, rewards] = [element("div"), element("ul", { class: "cards", role: "list" })];
  const checkInButton = button("button", checkIn);

  async function checkIn() {
    const { streak, coupon, refused_because } = await callAsCustomer("POST", "/check-ins");
    const refusal = refused_because && ` There is no reward this time. ${REFUSALS[refused_because] ?? ""}`;
    const reward = coupon ? " Your reward is in your wallet." : (refusal ?? "");
    announce(`Checked in: ${counted(streak, "day")} in a row.${reward}`);
    await draw(await readMonth());
  }

  /** @param {Month} month */
  async function draw(month) {
    const inOrder = month.rewards.toSorted((one, other) => one.streak - other.streak);
    const offers = await Promise.all(inOrder.map((reward) => offerOf(reward.template_id)));
    fill(rewards, ...inOrder.map((reward, place) => rewardCard(reward, offers[place], month.streak)));
    const streak = element(
      "p",
      "",
      element("strong", "", String(month.streak)),
      month.streak === 1 ? " day in a row" : " days in a row",
    );
    fill(score, streak, element("p", "", `Your best: ${counted(month.longest_streak, "day")}`));
    const isDone = month.days.includes(month.today);
    fill(checkInButton, isDone && icon("tick"), isDone ? "Checked in today" : "Check in for today");
    setEnabled(checkInButton, !isDone);
    show(month);
  }

  await draw(first);
  const hasRewards = first.rewards.length > 0;
  return [
    heading("Check-in", hasRewards ? "Drop by each day, and earn coupons." : "Drop by each day to build a streak."),
    element("div", "streak", score, checkInButton),
    card,
    hasRewards && element("h2", "section", "Rewards"),
    hasRewards && rewards,
  ];
}
