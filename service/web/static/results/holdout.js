// Served traffic against the holdout: what the test cost, and its lift.

import { count, exactShare } from "../common/format.js";
import { action, badge, card, name, note, remark, table } from "../common/parts.js";
import { unitsFor } from "../common/units.js";
import { CONDITIONS } from "./metrics.js";

const VERDICTS = {
  confirmed: ["good", "Lift confirmed"],
  refuted: ["alarm", "Worse than the baseline"],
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
    "Holdout",
    table("holdout", ["Measure", "Served", "Held out", "Adjusted difference", "Verdict"], rows.filter(Boolean)),
    note(
      `${exactShare(holdout.share)} of enrolled visitors ${holdout.active ? "get" : "got"} `,
      action(baseline),
      ". During the test, the difference is what testing cost or earned, and not the winner’s lift.",
      holdout.after &&
        " Since the decision, it is the winner’s lift again, but on new visitors, so its range is not the answer’s.",
      guardrails.length > 0 &&
        " These rows blend all served traffic, in which a rare arm’s harm can hide. A guardrail’s own table compares arms, with other ranges.",
    ),
    note(
      "Served and held out are plain averages. The difference compares them at the same times, and leaves out the first few rounds, so it is not quite the one less the other.",
    ),
  );
}

function verdict(found, { guarantee }) {
  if (!(found in VERDICTS)) return badge("idle", "Not known yet");
  return [badge(...VERDICTS[found]), CONDITIONS[guarantee] && remark(CONDITIONS[guarantee])];
}

function guardrailRows(result, { reward }) {
  const phase = (key, when) =>
    result[key] && row(`${key} ${result.metric}`, [name(result.metric), remark(when)], reward, result[key], null);
  return [phase("during", "during the test"), phase("after", "since the decision")];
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
