// Each arm's mean, interval and traffic, as a table to sort and filter.

import { html } from "../shell/dom.js";
import { confidence, count, interval, plural, share } from "./format.js";
import { card, note, whisker } from "./parts.js";
import { bestFirst, ordered } from "./standing.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;
const ROLE_ORDER = ["leader", "challenger", "other", "unused"];
const alphabet = new Intl.Collator(undefined, { numeric: true });

export function armsPanel({ view, standing, choices, choose }) {
  const { filter = "", sort = null, rows = FIRST_ROWS } = choices;
  const wanted = filter.trim().toLowerCase();
  const matches = (arm) =>
    [arm.name, arm.slot, arm.source, arm.target].some((text) => text?.toLowerCase().includes(wanted));
  const found = standing.arms.filter(matches).sort(orderOf(sort, standing));
  const shown = found.slice(0, rows);
  const hidden = found.length - shown.length;
  const scale = scaleOf(standing.arms);
  const about = view.definition.seasonal ? "about " : "";
  return card(
    "arms",
    "Arms",
    html("input", {
      type: "search",
      placeholder: "Filter arms",
      "aria-label": "Filter arms",
      value: filter,
      oninput: (event) => choose({ filter: event.target.value }),
    }),
    html(
      "table",
      { "aria-labelledby": "arms-title" },
      html("thead", {}, header(sort, scale, standing, choose)),
      html(
        "tbody",
        {},
        shown.map((arm) => row(arm, scale, standing)),
      ),
    ),
    html(
      "div",
      { class: "spread" },
      note(
        `Showing ${count(shown.length)} of ${plural(standing.arms.length, "arm")}. `,
        `A ${standing.better} mean is better. With ${about}${confidence(view.definition.delta)} `,
        "confidence, all the intervals hold at once. They may still overlap at the stop.",
      ),
      hidden > 0 &&
        html(
          "button",
          { type: "button", onclick: () => choose({ rows: rows + MORE_ROWS }) },
          `Show ${count(Math.min(hidden, MORE_ROWS))} more`,
        ),
    ),
  );
}

function orderOf(sort, standing) {
  if (sort?.field === "name") return (a, b) => sort.sign * alphabet.compare(a.name, b.name);
  if (sort) return ordered((arm) => arm[sort.field], sort.sign);
  const [byRole, byMean] = [ordered((arm) => ROLE_ORDER.indexOf(arm.role), 1), bestFirst(standing)];
  return (a, b) => byRole(a, b) || byMean(a, b);
}

/** A rarely played arm has a vast interval, which must not squeeze the others into dots. */
function scaleOf(arms) {
  const known = (field) => arms.map((arm) => arm[field]).filter((value) => value != null);
  const means = known("mean");
  if (!means.length) return null;
  const widths = arms
    .filter((arm) => arm.lower != null && arm.upper != null)
    .map((arm) => arm.upper - arm.lower)
    .sort((a, b) => a - b);
  const [least, most] = [Math.min(...means), Math.max(...means)];
  const reach = Math.max(widths[widths.length >> 1] ?? 0, (most - least) / 2);
  const low = Math.max(Math.min(least, ...known("lower")), least - reach);
  const high = Math.min(Math.max(most, ...known("upper")), most + reach);
  return high > low ? [low, high] : [low - (Math.abs(low) || 1), high + (Math.abs(high) || 1)];
}

function header(sort, scale, standing, choose) {
  function sortable(field, label, firstSign) {
    const sign = sort?.field === field ? sort.sign : null;
    // A third click goes back to the leader first.
    const next = sign === -firstSign ? null : { field, sign: sign ? -sign : firstSign };
    return html(
      "th",
      { scope: "col", class: field, "aria-sort": sign && (sign > 0 ? "ascending" : "descending") },
      html("button", { type: "button", onclick: () => choose({ sort: next }) }, label),
    );
  }
  const ends = (scale ?? []).map((end) => html("span", {}, standing.formatMean(end)));
  return html(
    "tr",
    {},
    sortable("name", "Arm", 1),
    sortable("mean", "Mean", -standing.direction),
    html("th", { scope: "col", class: "interval" }, "Interval"),
    html("td", { class: "plot", "aria-hidden": "true" }, html("div", { class: "spread" }, ends)),
    sortable("count", "Rewards", -1),
    sortable("allocation", "Traffic", -1),
  );
}

function row(arm, scale, { labels, formatMean }) {
  const label = labels[arm.role];
  return html(
    "tr",
    { class: arm.role, "data-key": arm.name },
    html(
      "th",
      { scope: "row", class: "name" },
      html("bdi", {}, arm.name),
      label && [" ", html("span", { class: "tag" }, label)],
    ),
    html("td", { class: "mean" }, formatMean(arm.mean)),
    html("td", { class: "interval" }, interval(arm, formatMean)),
    html("td", { class: "plot", "aria-hidden": "true" }, scale && whisker(arm, scale)),
    html("td", { class: "count" }, count(arm.count)),
    html("td", { class: "allocation" }, share(arm.allocation)),
  );
}
