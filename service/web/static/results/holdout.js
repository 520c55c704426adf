// Served traffic against the holdout: what the test cost, its lift, and the guardrails.

import { count, exactShare } from "../common/format.js";
import { action, badge, card, name, note, table } from "../common/parts.js";
import { tolerance, unitsFor } from "../common/units.js";
import { html } from "../shell/dom.js";

const VERDICTS = {
  confirmed: ["good", "Lift confirmed"],
  refuted: ["alarm", "Worse than the baseline"],
  safe: ["good", "Within tolerance"],
  harmed: ["alarm", "Harmed"],
};
const CONDITIONS = {
  conditional: "only if values go missing at random",
  asymptotic: "by a normal approximation",
};

export function holdoutPanel({ view: { holdout, guardrails, definition } }) {
  if (!holdout) return null;
  const { reward, baseline } = definition;
  const rows = [
    row("during", ["Reward", remark("during the test")], reward, holdout.during, null),
    holdout.after &&
      row("after", ["Reward", remark("since the decision")], reward, holdout.after, verdict(holdout.lift, holdout)),
    ...guardrails.flatMap((result, index) => guardrailRows(result, definition.guardrails[index])),
  ];
  return card(
    "holdout",
    guardrails.length ? "Holdout and guardrails" : "Holdout",
    table("holdout", ["Measure", "Served", "Held out", "Difference", "Verdict"], rows.filter(Boolean)),
    note(
      `${exactShare(holdout.share)} of enrolled visitors ${holdout.active ? "get" : "got"} `,
      action(baseline),
      ". During the test, the difference is what testing cost or earned, and not the winner’s lift.",
      guardrails.length > 0 &&
        " A verdict is about served traffic as a whole, in which a rare arm’s harm can hide.",
    ),
  );
}

const remark = (text) => html("span", { class: "note remark" }, text);

function verdict(found, { guarantee }) {
  if (!(found in VERDICTS)) return badge("idle", "Not known yet");
  return [badge(...VERDICTS[found]), CONDITIONS[guarantee] && remark(CONDITIONS[guarantee])];
}

/** The verdict goes with the current phase. */
function guardrailRows(result, { reward, goal, tolerance: allowed }) {
  const limit = `may ${goal === "minimize" ? "rise" : "fall"} by ${tolerance(reward, allowed)}`;
  const phase = (key, when, found) =>
    row(`${key} ${result.metric}`, [name(result.metric), remark(`${when}; ${limit}`)], reward, result[key], found);
  const found = verdict(result.verdict, result);
  return [
    phase("during", "during the test", result.after ? null : found),
    result.after && phase("after", "since the decision", found),
  ];
}

function row(key, measure, reward, compared, found) {
  const { difference } = compared;
  const units = unitsFor(reward, difference, compared.served_mean);
  const side = (mean, rounds) => [units.value(mean), remark(`of ${count(rounds)}`)];
  return {
    key,
    cells: [
      measure,
      side(compared.served_mean, compared.served_rounds),
      side(compared.holdout_mean, compared.holdout_rounds),
      difference ? [units.gap(difference.value), remark(units.range(difference))] : "unknown",
      found,
    ],
  };
}
