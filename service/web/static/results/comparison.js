// The leader against its closest challenger, and against the baseline.

import { html, svg } from "../shell/dom.js";
import { amount, interval, plural, share, signed } from "./format.js";
import { card, chips, note, percent, whisker } from "./parts.js";
import { totalOf } from "./standing.js";

export function comparisonPanels({ view, standing }) {
  const { baseline } = view.definition;
  return [
    card(
      "margin",
      "Against the closest challenger",
      standing.challenger.size
        ? comparison(view, standing, "challenger", view.challenger, view.margin)
        : html("p", { class: "placeholder" }, "There are too few rewards to name a challenger."),
    ),
    baseline &&
      card(
        "lift",
        "Against the baseline",
        view.leader
          ? comparison(view, standing, "baseline", baseline, view.lift)
          : html("p", { class: "placeholder" }, "There are no rewards to compare yet."),
      ),
  ];
}

function comparison(view, standing, rivalName, rival, difference) {
  const rivalArms = new Set(rival);
  const own = view.leader.filter((name) => !rivalArms.has(name));
  const theirs = rival.filter((name) => !standing.leader.has(name));
  const shared = view.leader.length - own.length;
  const ownName = view.decision ? "decision" : "leader";
  if (!own.length && !theirs.length) return html("p", {}, `The ${ownName} is the baseline itself.`);
  const side = (label, role, action, differing) =>
    html(
      "div",
      {},
      html("h3", {}, label),
      html("p", { class: "value" }, standing.formatMean(totalOf(action, standing))),
      note("estimated total", shared > 0 && `, with ${plural(shared, "shared arm")}`),
      chips(differing, role, 6),
    );
  return html(
    "div",
    { class: "comparison" },
    side(standing.labels.leader, "leader", view.leader, own),
    side(rivalName, rivalName === "challenger" ? "challenger" : "other", rival, theirs),
    html(
      "div",
      { class: "difference" },
      html("h3", {}, "Difference"),
      difference
        ? gap(difference, standing, ownName, rivalName)
        : note("It is unknown until each arm that differs has a reward."),
      difference && note(widthRemark(difference, view)),
    ),
  );
}

function gap(difference, { direction }, ownName, rivalName) {
  const { value, lower, upper, relative } = difference;
  const ends = [0, value, lower ?? value, upper ?? value];
  const padding = (Math.max(...ends) - Math.min(...ends)) * 0.05 || 1;
  const [low, high] = [Math.min(...ends) - padding, Math.max(...ends) + padding];
  const zero = percent(-low / (high - low));
  const size = amount(Math.abs(value)) + (relative == null ? "" : ` (${share(Math.abs(relative))})`);
  const way = `${value > 0 ? "higher" : "lower"}, which is ${value * direction > 0 ? "better" : "worse"}`;
  return [
    html(
      "p",
      {},
      value === 0
        ? `The ${ownName} and the ${rivalName} have the same estimate.`
        : `The ${ownName}’s estimate is ${size} ${way}.`,
    ),
    html(
      "div",
      { class: "leader" },
      whisker(
        { mean: value, lower, upper },
        [low, high],
        svg("line", { class: "zero", x1: zero, x2: zero, y1: 0, y2: 20 }),
        svg("text", { x: zero, y: 33, "text-anchor": "middle" }, "0"),
      ),
    ),
  ];
}

function widthRemark(difference, view) {
  const { lower, upper } = difference;
  if (lower == null && upper == null) return "Its interval is unknown so far.";
  const holdsZero = (lower ?? -Infinity) <= 0 && (upper ?? Infinity) >= 0;
  const allowance = view.definition.epsilon > 0 ? " A decision also allows a near tie." : "";
  return [
    `Interval: ${interval(difference, signed)}. `,
    "It adds up the arms’ own intervals, so it is wider than the stop’s test",
    view.decision && holdsZero ? ` and can include 0 after a decision.${allowance}` : ".",
  ];
}
