// Structures that are not graphs: arms as a grid of tiles, or actions as a ranked list.

import { count } from "../results/format.js";
import { joined, name, note, scroller } from "../results/parts.js";
import { bestFirst, isContender, totalOf } from "../results/standing.js";
import { html } from "../shell/dom.js";

const MOST_TILES = 60;
const FEWEST_IN_A_SLOT = 8;
const MOST_ACTIONS = 12;
const MOST_NAMES = 12;

/** The best `most` items, and every contender, in the order given. */
function foremost(items, most, standing) {
  const best = new Set([...items].sort(bestFirst(standing)).slice(0, most));
  return items.filter((item) => best.has(item) || isContender(item));
}

function tile(item, content, { labels, formatMean }) {
  return html(
    "li",
    { class: `tile ${item.role}`, "data-arm": item.name },
    html("span", { class: "label" }, content),
    html("span", { class: "mean" }, formatMean(item.mean)),
    labels[item.role] && html("span", { class: "unseen" }, labels[item.role]),
  );
}

function tiles(arms, most, standing) {
  const shown = foremost(arms, most, standing);
  const rest = arms.length - shown.length;
  return html(
    "ul",
    { class: "tiles" },
    shown.map((arm) => tile(arm, name(arm.name), standing)),
    rest > 0 && html("li", { class: "note rest" }, `and ${count(rest)} more`),
  );
}

export function topGrid(standing) {
  return scroller("Arms", tiles([...standing.arms].sort(bestFirst(standing)), MOST_TILES, standing));
}

export function slotGrid(standing, { picks }) {
  const quotas = new Map(Object.entries(picks));
  const slots = new Map(standing.arms.map((arm) => [arm.slot, []]));
  for (const arm of standing.arms) slots.get(arm.slot).push(arm);
  const most = Math.max(Math.floor(MOST_TILES / slots.size), FEWEST_IN_A_SLOT) - 1;
  const row = ([slot, arms]) =>
    html(
      "div",
      { class: "slot" },
      html("h3", {}, name(slot), ` · ${count(quotas.get(slot) ?? 1)} of ${count(arms.length)}`),
      tiles(arms, arms.length > most + 1 ? most : arms.length, standing),
    );
  return scroller("Slots", [...slots].map(row));
}

export function actionList(standing, { actions }) {
  const roleOf = (arms) =>
    ["leader", "challenger"].find(
      (role) => standing[role].size === arms.length && arms.every((arm) => standing[role].has(arm)),
    ) ?? "other";
  const ranked = actions
    .map((arms) => ({ arms, role: roleOf(arms), mean: totalOf(arms, standing) }))
    .sort(bestFirst(standing));
  const shown = foremost(ranked, MOST_ACTIONS, standing);
  const names = ({ arms }) => [
    joined(arms.slice(0, MOST_NAMES).map(name), " + "),
    arms.length > MOST_NAMES && ` + ${count(arms.length - MOST_NAMES)} more`,
  ];
  return scroller(
    "Actions",
    html(
      "ol",
      { class: "actions" },
      shown.map((action) => tile(action, names(action), standing)),
    ),
    shown.length < ranked.length && note(`and ${count(ranked.length - shown.length)} more`),
  );
}
