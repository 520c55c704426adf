// One experiment in the list. A summary has no margin, so a row names only a decision.

import { plural, progress, spaced } from "../common/format.js";
import { action, badges, bar, codesInWords, note, toneOf } from "../common/parts.js";
import { ending, isMeasurable } from "../results/standing.js";
import { html } from "../shell/dom.js";

const MOST_NAMED = 3;

const link = (id) => html("a", { href: `#/experiments/${id}` }, id);

function brief(summary) {
  const { decision, status, serve } = summary;
  if (serve) return ["Everyone gets ", action(serve, MOST_NAMED)];
  if (decision) return ["Decided on ", action(decision.action, MOST_NAMED)];
  if (status === "inconclusive") return `No winner: ${ending(summary)}`;
  if (summary.held_by.length) return ["Its decision is held by ", codesInWords(summary.held_by)];
  return summary.rounds ? "No decision yet" : "No rewards yet";
}

export function experimentRow(summary) {
  const { id, description, evidence, warnings } = summary;
  const way = isMeasurable(evidence) ? `${progress(evidence.progress)} of the way · ` : "";
  const codes = [...new Set(warnings.map(({ code }) => spaced(code)))];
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

export const damagedRow = (id) =>
  html(
    "li",
    { "data-key": id },
    html("h2", {}, link(id)),
    html("p", { class: "complaint" }, "It is damaged: its stored data cannot be read."),
  );
