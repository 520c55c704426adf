// The leader against its closest challenger, and against the baseline.

import { plural } from "../common/format.js";
import { card, chips, gapPlot, note } from "../common/parts.js";
import { relativeOf, unitsFor } from "../common/units.js";
import { html } from "../shell/dom.js";
import { isSameAction, isTie, valueName } from "./standing.js";

export function marginPanel({ view, standing }) {
  return (
    standing.lead !== "unknown" &&
    view.challenger &&
    !isSameAction(view.challenger, view.definition.baseline ?? []) &&
    card(
      "margin",
      "Against the closest challenger",
      comparison(view, standing, "challenger", view.challenger, view.margin),
    )
  );
}

/** One lift stands for a decision, and the conclusion has it. */
export function liftPanel({ view, standing }) {
  const { baseline } = view.definition;
  return (
    standing.lead !== "unknown" &&
    !view.decision &&
    baseline &&
    !isSameAction(view.leader, baseline) &&
    card("lift", "Against the baseline", comparison(view, standing, "baseline", baseline, view.lift))
  );
}

function comparison(view, standing, rivalName, rival, difference) {
  const [ownArms, rivalArms] = [new Set(view.leader), new Set(rival)];
  const own = view.leader.filter((name) => !rivalArms.has(name));
  const theirs = rival.filter((name) => !ownArms.has(name));
  const shared = view.leader.length - own.length;
  const value = view.leader_value;
  const units = unitsFor(view.definition.reward, difference, value);
  const late = view.rounds - (view.decision?.rounds ?? view.rounds);
  const side = (label, role, names, differing, estimate) =>
    html(
      "div",
      {},
      html("h3", {}, label),
      html("p", { class: "value" }, units.value(estimate)),
      note(valueName(names, standing), shared > 0 && `, with ${plural(shared, "shared arm")}`),
      chips(differing, role, 6),
    );
  const rivalValue = value == null || !difference ? null : value - difference.value;
  return html(
    "div",
    { class: "comparison" },
    side(standing.labels.leader, "leader", view.leader, own, value),
    side(rivalName, rivalName === "challenger" ? "challenger" : "other", rival, theirs, rivalValue),
    html(
      "div",
      { class: "difference" },
      difference
        ? gap(difference, view, standing, units)
        : note("The difference is unknown until each arm that differs has a reward."),
      late > 0 && note(`This includes ${plural(late, "round")} since the decision.`),
    ),
  );
}

function gap(difference, view, { direction }, units) {
  const { value, lower, upper } = difference;
  const relative = relativeOf(difference);
  const way = `${value > 0 ? "higher" : "lower"}, which is ${value * direction > 0 ? "better" : "worse"}`;
  return [
    html(
      "p",
      {},
      isTie(value, view)
        ? "They have the same estimate."
        : [html("strong", {}, units.gap(value)), relative && ` (${relative.gap})`, `: its estimate is ${way}.`],
    ),
    html("div", { class: "leader" }, gapPlot(difference)),
    note(lower == null && upper == null ? "Its range is unknown so far." : `Range: ${units.range(difference)}.`),
  ];
}
