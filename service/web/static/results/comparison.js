// The leader against its closest challenger, and against the baseline.
// The cards stay while the lead changes, since the page would jump if they came and went.

import { plural } from "../common/format.js";
import { card, chips, gapPlot, note, placeholder } from "../common/parts.js";
import { relativeOf, unitsFor } from "../common/units.js";
import { html } from "../shell/dom.js";
import { isOneOfMany, isSameAction, isTie, valueName } from "./standing.js";

export function marginPanel({ view, standing }) {
  const { baseline, structure } = view.definition;
  if (baseline && isOneOfMany(structure) && view.arms.length === 2) return null;
  const content = () => {
    if (standing.lead === "unknown" || !view.challenger) return placeholder("There is no challenger yet.");
    if (isShownAsLift(view)) return placeholder("One of the two is the baseline, so their difference is the lift.");
    return comparison(view, standing, "challenger", view.challenger, view.margin);
  };
  return card("margin", "Against the closest challenger", content());
}

/** Whether the page has the leader's margin elsewhere. One comparison is to have one range. */
const isShownAsLift = ({ leader, challenger, definition: { baseline, structure } }) =>
  baseline && (isSameAction(challenger, baseline) || (isOneOfMany(structure) && isSameAction(leader, baseline)));

/** With one pick the table of arms has each lift, and a decision's is in the answer. */
export function liftPanel({ view, standing }) {
  const { baseline, structure } = view.definition;
  if (!baseline || view.decision || isOneOfMany(structure)) return null;
  const content = () => {
    if (standing.lead === "unknown") return placeholder("There is no leader yet.");
    if (isSameAction(view.leader, baseline)) return placeholder("The baseline leads.");
    return comparison(view, standing, "baseline", baseline, view.lift);
  };
  return card("lift", "Against the baseline", content());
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
