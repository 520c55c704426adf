// Structures that are not graphs: arms as a grid of tiles, or actions as a ranked list.

import { count } from "../common/format.js";
import { action, baselineTag, name, note, scroller } from "../common/parts.js";
import { bestFirst, isContender, isSameAction } from "../results/standing.js";
import { html } from "../shell/dom.js";

const MOST_TILES = 60;
const FEWEST_IN_A_SLOT = 8;
const MOST_ACTIONS = 12;
const MOST_NAMES = 12;

/** The first `most` items, and every contender. */
const foremost = (items, most) => items.filter((item, index) => index < most || isContender(item));

function tile(item, content, { labels, units }) {
  return html(
    "li",
    { class: `tile ${item.role}`, "data-key": item.name ?? JSON.stringify(item.arms), "data-arm": item.name },
    html("span", { class: "label" }, content),
    item.mean !== undefined && html("span", { class: "mean" }, units.value(item.mean)),
    labels[item.role] && html("span", { class: "unseen" }, labels[item.role]),
  );
}

function tiles(arms, most, standing) {
  const shown = foremost(arms, most);
  const rest = arms.length - shown.length;
  return html(
    "ul",
    { class: "tiles" },
    shown.map((arm) => tile(arm, [name(arm.name), arm.isBaseline && baselineTag()], standing)),
    rest > 0 && html("li", { class: "note rest" }, `and ${count(rest)} more`),
  );
}

export function topGrid(standing) {
  return scroller("Arms", tiles(standing.ranked, MOST_TILES, standing));
}

export function slotGrid(standing, { picks }) {
  const quotas = new Map(Object.entries(picks));
  const slots = new Map(standing.arms.map((arm) => [arm.slot, []]));
  for (const arm of standing.ranked) slots.get(arm.slot).push(arm);
  const most = Math.max(Math.floor(MOST_TILES / slots.size), FEWEST_IN_A_SLOT) - 1;
  const row = ([slot, arms]) =>
    html(
      "div",
      { class: "slot", "data-key": slot },
      html("h3", {}, name(slot), ` · ${count(quotas.get(slot) ?? 1)} of ${count(arms.length)}`),
      tiles(arms, arms.length > most + 1 ? most : arms.length, standing),
    );
  return scroller("Slots", [...slots].map(row));
}

function sumOf(names, standing) {
  const means = names.map((arm) => standing.byName.get(arm).mean);
  return means.includes(null) ? null : means.reduce((sum, mean) => sum + mean, 0);
}

export function actionList(standing, { actions }) {
  const roleOf = (arms) =>
    arms.some((arm) => standing.byName.get(arm).role === "retired")
      ? "retired"
      : (["leader", "challenger"].find((role) => isSameAction([...standing[role]], arms)) ?? "other");
  // With one reward for an action, the view has no figure for each.
  const meanOf = (arms) => (standing.isTotal ? undefined : sumOf(arms, standing));
  const ranked = actions.map((arms) => ({ arms, role: roleOf(arms), mean: meanOf(arms) })).sort(bestFirst(standing));
  const shown = foremost(
    standing.inSteadyOrder("actions", ranked, ({ arms }) => JSON.stringify(arms)),
    MOST_ACTIONS,
  );
  return scroller(
    "Actions",
    html(
      "ol",
      { class: "actions" },
      shown.map((one) => tile(one, action(one.arms, MOST_NAMES), standing)),
    ),
    shown.length < ranked.length && note(`and ${count(ranked.length - shown.length)} more`),
  );
}
