// Each arm's mean, interval and traffic, as a table to sort and filter.

import { capitalized, confidence, cost, count, folded, moment, plural, share } from "../common/format.js";
import { baselineTag, button, card, name, note, tag, whisker } from "../common/parts.js";
import { html } from "../shell/dom.js";
import { liftCell } from "./metrics.js";
import { hasOnePick, ordered } from "./standing.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 500;
const alphabet = new Intl.Collator(undefined, { numeric: true });

export function armsPanel({ view, standing, choices, choose, orders }) {
  const { filter = "", sort = null, rows = FIRST_ROWS } = choices;
  const wanted = folded(filter.trim());
  const matches = (arm) =>
    [arm.name, arm.slot, arm.source, arm.target].some((text) => text && folded(text).includes(wanted));
  const sorted = sort ? standing.inSteadyOrder("column", standing.arms.toSorted(orderOf(sort))) : standing.ranked;
  const found = sorted.filter(matches);
  const shown = found.slice(0, rows);
  const hidden = found.length - shown.length;
  const scale = scaleOf(standing.arms);
  const hasLifts = Boolean(view.definition.baseline) && hasOnePick(view.definition.structure);

  function showMore() {
    choose({ rows: rows + MORE_ROWS });
    const next = /** @type {HTMLElement} */ (document.querySelectorAll(".arms tbody tr")[rows]);
    next?.focus(); // to read on from there
  }

  function sortBy(wanted) {
    orders.forget();
    choose({ sort: wanted });
  }

  return card(
    "arms",
    "Arms",
    html(
      "div",
      { class: "tools" },
      button("Sort again", () => sortBy(sort), { disabled: !orders.isOutdated(sort ? "column" : "rank") }),
      html("input", {
        type: "search",
        placeholder: "Filter arms",
        "aria-label": "Filter arms",
        value: filter,
        oninput: (event) => choose({ filter: event.target.value }),
      }),
    ),
    html(
      "p",
      { class: "note scale" },
      scale && `Each plot runs from ${scale.map(standing.units.value).join(" on the left to ")} on the right.`,
    ),
    html(
      "table",
      { "aria-labelledby": "arms-title" },
      html("thead", {}, header(sort, scale, hasLifts, standing, sortBy)),
      html(
        "tbody",
        {},
        shown.map((arm) => row(arm, scale, hasLifts, view, standing)),
      ),
    ),
    html(
      "div",
      { class: "spread" },
      note(
        `Showing ${count(shown.length)} of ${plural(standing.arms.length, "arm")}. `,
        legend(view, standing, hasLifts),
      ),
      hidden > 0 && button(`Show ${count(Math.min(hidden, MORE_ROWS))} more`, showMore),
    ),
  );
}

const legend = (view, { isTotal, better, measure }, hasLifts) => [
  isTotal && `An arm has no ${measure} of its own here, and shows that of the best action that holds it. `,
  hasLifts &&
    view.definition.structure.kind === "slots" &&
    "“Against the baseline” is for swapping that arm alone into the baseline. ",
  `A ${better} ${measure} is better. With ${about(view)}${confidence(view.definition.delta)} confidence, `,
  "all the intervals hold at once, if the test’s assumptions do. They may still overlap at the stop, since a difference is tested directly. Ranges are rounded outward.",
  view.rounds > view.decision?.rounds &&
    ` They include ${plural(view.rounds - view.decision.rounds, "round")} since the decision, and so differ from the answer’s figures, which never change.`,
];

function about({ decision, evidence, method, definition }) {
  const { guarantee } = decision ?? evidence;
  const isApproximate = method === "randomised" && definition.reward.model === "gaussian";
  return guarantee === "asymptotic" || isApproximate ? "about " : "";
}

const orderOf = ({ field, sign }) =>
  field === "name" ? (a, b) => sign * alphabet.compare(a.name, b.name) : ordered((arm) => arm[field], sign);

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

function header(sort, scale, hasLifts, standing, sortBy) {
  function sortable(field, label, firstSign) {
    const sign = sort?.field === field ? sort.sign : null;
    // A third click goes back to the leader first.
    const next = sign === -firstSign ? null : { field, sign: sign ? -sign : firstSign };
    return html(
      "th",
      { scope: "col", class: field, "aria-sort": sign && (sign > 0 ? "ascending" : "descending") },
      button(label, () => sortBy(next)),
    );
  }
  const ends = (scale ?? []).map((end) => html("span", {}, standing.units.value(end)));
  return html(
    "tr",
    {},
    sortable("name", "Arm", 1),
    sortable(
      "mean",
      standing.isTotal ? `Best ${standing.measure}` : capitalized(standing.measure),
      -standing.direction,
    ),
    html("th", { scope: "col", class: "interval" }, "Interval"),
    html("td", { class: "plot", "aria-hidden": "true" }, html("div", { class: "spread" }, ends)),
    hasLifts && html("th", { scope: "col", class: "versus" }, "Against the baseline"),
    sortable("count", "Rewards", -1),
    sortable("allocation", "Share", -1),
  );
}

function row(arm, scale, hasLifts, { definition }, { labels, units }) {
  const since = (time) => ({ title: time && moment(time) });
  return html(
    "tr",
    { class: arm.role, "data-key": arm.name, tabindex: -1 },
    html(
      "th",
      { scope: "row", class: "name" },
      name(arm.name),
      arm.isBaseline && baselineTag(),
      labels[arm.role] && tag(arm.isDropped ? "Dropped" : labels[arm.role], since(arm.retired_at)),
      arm.added_at && tag("Added later", since(arm.added_at)),
      arm.source && html("span", { class: "note" }, " from ", name(arm.source), " to ", name(arm.target)),
      arm.cost && html("span", { class: "note cost" }, ` costs ${cost(arm.cost)}`),
    ),
    html("td", { class: "mean" }, units.value(arm.mean)),
    html("td", { class: "interval" }, units.interval(arm)),
    html("td", { class: "plot", "aria-hidden": "true" }, scale && whisker(arm, scale)),
    hasLifts && html("td", { class: "versus" }, liftCell(definition.reward, arm.lift)),
    html("td", { class: "count" }, count(arm.count)),
    html("td", { class: "allocation" }, share(arm.allocation)),
  );
}
