// One experiment in the list. A summary has only the kind of its conclusion, so a row labels that.

import { capitalized, plural, progress, spaced } from "../common/format.js";
import { action, badges, bar, graveWarnings, note, toneOf } from "../common/parts.js";
import { deleteDamagedButton } from "../manage/lifecycle.js";
import { isMeasurable } from "../results/standing.js";
import { html } from "../shell/dom.js";

const MOST_NAMED = 3;
const KINDS = {
  running: "No answer yet",
  held: "Held back",
  confirming: "Confirming its guardrails",
  best: "Best",
  better: "Better than the baseline",
  no_worse: "No worse than the baseline",
  keep_baseline: "Keep the baseline",
  inconclusive: "No decision",
};

const link = (id) => html("a", { href: `#/experiments/${id}` }, id);

function brief({ conclusion_kind: kind, decision, serve }) {
  if (serve) return ["Everyone gets ", action(serve, MOST_NAMED)];
  return [KINDS[kind] ?? capitalized(spaced(kind)), decision && [": ", action(decision.action, MOST_NAMED)]];
}

export function experimentRow(summary) {
  const { id, description, evidence } = summary;
  const way = isMeasurable(evidence) ? `${progress(evidence.progress)} of the way · ` : "";
  const codes = [...new Set(graveWarnings(summary).map(({ code }) => spaced(code)))];
  return html(
    "li",
    { "data-key": id, "data-tone": toneOf(summary) },
    html(
      "div",
      {},
      html("h2", {}, link(id), badges(summary)),
      description && html("p", { class: "note one-line", dir: "auto" }, description),
    ),
    html(
      "div",
      {},
      html("p", {}, brief(summary)),
      codes.length > 0 && html("p", { class: "note caution" }, `Warns of: ${codes.join(", ")}`),
    ),
    html(
      "div",
      { class: "leader" },
      bar(evidence.progress),
      note(!summary.decision && way, plural(summary.rounds, "round")),
    ),
  );
}

export const damagedRow = (id, me) =>
  html(
    "li",
    { "data-key": id },
    html("h2", {}, link(id)),
    html("p", { class: "complaint" }, "It is damaged: its stored data cannot be read."),
    me.role === "admin" && html("div", {}, deleteDamagedButton(id)),
  );
