// The other metrics and the guardrails, by arm.

import { capitalized, count } from "../common/format.js";
import { badge, baselineTag, card, listed, name, note, remark, table } from "../common/parts.js";
import { relativeOf, tolerance, unitsFor } from "../common/units.js";
import { html } from "../shell/dom.js";
import { isVariantAhead } from "./standing.js";

const VERDICTS = {
  safe: ["good", "Within tolerance"],
  harmed: ["alarm", "Harmed"],
  unknown: ["idle", "Not known yet"],
};
export const CONDITIONS = {
  conditional: "only if values go missing at random",
  asymptotic: "by a normal approximation",
};

/** A guardrail with no tolerance is never shown to be safe, so there is nothing to wait for. */
function verdictBadge(verdict, spec) {
  if (verdict === "unknown" && !spec.tolerance) return badge("idle", "No harm proven");
  return verdict && badge(...(VERDICTS[verdict] ?? ["idle", verdict]));
}

const armVerdict = ({ verdict, dropped }, spec) =>
  (verdict || dropped) && [verdictBadge(verdict, spec), dropped && [" ", badge("idle", "Dropped")]];

/** A difference from the baseline, with its range. */
export function liftCell(reward, lift) {
  if (!lift) return null;
  const [units, relative] = [unitsFor(reward, lift), relativeOf(lift)];
  return [units.gap(lift.value), relative && ` (${relative.gap})`, " ", remark(units.range(lift))];
}

/** Whom the service's verdicts and overall lifts are about. */
function subjectOf(view) {
  if (!isVariantAhead(view)) return "the baseline’s rival";
  return view.decision ? "the decision" : "the leader";
}

/** Each guardrail's verdict in a line, for the top of the page. */
export function guardrailStates(view) {
  function state({ metric, verdict, arms }) {
    const spec = view.definition.guardrails.find((one) => one.metric === metric);
    const harmful = arms.filter((arm) => arm.verdict === "harmed");
    const culprit = (arm) => [name(arm.name), arm.dropped && " (dropped)"];
    return html(
      "li",
      { "data-key": metric },
      [name(metric), " "],
      verdictBadge(verdict, spec),
      html(
        "span",
        { class: "note" },
        view.leader && ` for ${subjectOf(view)}`,
        view.rounds > 0 && view.received.metrics[metric] === 0 && ". No value has arrived",
        harmful.length > 0 && [". Harmed by ", listed(harmful.map(culprit))],
      ),
    );
  }
  return html("ul", { class: "states" }, view.guardrails.map(state));
}

export function metricPanels({ view }) {
  const { metrics, guardrails } = view.definition;
  return [
    view.guardrails.map((result, index) => {
      const spec = guardrails.find(({ metric }) => metric === result.metric);
      const limit = spec.tolerance
        ? `Its tolerance allows a ${spec.goal === "minimize" ? "rise" : "fall"} of ${tolerance(spec.reward, spec.tolerance)}. `
        : "It has no tolerance, and so only watches for harm. ";
      return panel(
        `guardrail-${index}`,
        ["Guardrail: ", name(result.metric)],
        view,
        spec,
        { ...result, lift: result.difference },
        limit,
      );
    }),
    view.metrics.map((result, index) => {
      const spec = metrics.find((metric) => metric.name === result.name);
      const aim = `${spec.goal === "minimize" ? "Lower" : "Higher"} is better. It has no say in the decision. `;
      return panel(`metric-${index}`, ["Metric: ", name(result.name)], view, spec, result, aim);
    }),
  ];
}

function panel(key, title, view, spec, { arms, lift, verdict, guarantee }, about) {
  const { reward } = spec;
  const isByArm = arms.some((arm) => arm.lift || arm.verdict);
  const units = unitsFor(reward, lift, Math.max(0, ...arms.map(({ mean }) => Math.abs(mean ?? 0))));
  const row = (arm) => ({
    key: arm.name,
    cells: [
      [name(arm.name), view.definition.baseline?.includes(arm.name) && baselineTag()],
      [units.value(arm.mean), " ", remark(`of ${count(arm.count)}`)],
      ...(isByArm ? [liftCell(reward, arm.lift)] : []),
      ...(isByArm && verdict ? [armVerdict(arm, spec)] : []),
    ],
  });
  const headings = [
    "Arm",
    reward.model === "bernoulli" ? "Rate" : "Mean",
    ...(isByArm ? ["Against the baseline"] : []),
    ...(isByArm && verdict ? ["Verdict"] : []),
  ];
  const overall = unitsFor(reward, lift);
  return card(
    key,
    title,
    view.definition.baseline &&
      note(
        `${capitalized(subjectOf(view))}, against the baseline: `,
        lift ? `${overall.gap(lift.value)} (${overall.range(lift)}) ` : "unknown ",
        verdictBadge(verdict, spec),
      ),
    arms.length > 0 && table(key, headings, arms.map(row)),
    note(
      about,
      !isByArm &&
        arms.some((arm) => arm.count > 0) &&
        "An arm’s figure is a plain average of the rounds that held it, so a gap between two is no lift. ",
      CONDITIONS[guarantee] && `The ranges hold ${CONDITIONS[guarantee]}. `,
      view.decision && "These figures go on counting, and so can differ from the answer’s.",
    ),
  );
}
