// The answer so far, its headline figures, and the warnings against it.

import { html } from "../shell/dom.js";
import { UNKNOWN, count, progress, roughly } from "./format.js";
import { capitalized, card, chips } from "./parts.js";
import { caveat, explanation, headline, isMeasurable, isSpelledOut } from "./wording.js";

export function answerPanel({ view }) {
  return html(
    "section",
    { class: "card answer", "data-key": "answer", "aria-label": "Answer" },
    html("p", { class: "headline" }, headline(view)),
    html("div", {}, view.leader && !isSpelledOut(view.leader) && chips(view.leader, "leader")),
    html("p", { class: "explanation" }, explanation(view)),
    caveat(view) && html("p", { class: "caveat", "data-key": "caveat" }, caveat(view)),
    html("dl", { class: "figures" }, figures(view)),
  );
}

const figure = (label, value, remark) =>
  html(
    "div",
    { "data-key": label },
    html("dt", {}, label),
    html("dd", { class: "value" }, value),
    html("dd", { class: "note" }, remark),
  );

function figures(view) {
  const { evidence, definition } = view;
  const budget = definition.max_rounds;
  const isOpen = !view.decision && view.status !== "inconclusive";
  return [
    isMeasurable(evidence)
      ? figure("Progress to the stop", progress(evidence.progress), "not a probability")
      : figure("Progress to the stop", UNKNOWN, "some arms need more rewards"),
    figure("Rounds", count(view.rounds), budget ? `of a budget of ${count(budget)}` : "counted"),
    isOpen && figure("Rounds left", ...roundsLeft(view)),
    figure("Pending", count(view.pending), definition.window ? "in open windows" : "await feedback"),
    view.void > 0 && figure("Void windows", count(view.void), "lost to a pause or an outage"),
    ignoredFigure(view.ignored),
  ];
}

function ignoredFigure(ignored) {
  const reasons = Object.entries(ignored).sort(([, first], [, second]) => second - first);
  const total = reasons.reduce((sum, [, rewards]) => sum + rewards, 0);
  const remark = reasons.map(([reason, rewards]) => `${count(rewards)} ${reason.replaceAll("_", " ")}`);
  return total > 0 && figure("Ignored rewards", count(total), remark.join(", "));
}

function roundsLeft({ evidence: { rounds_left }, rounds, definition }) {
  if (rounds_left == null) return [UNKNOWN, "no basis for a guess yet"];
  if (rounds_left === 0) return ["0", "the evidence is at the threshold"];
  const isOverBudget = rounds + rounds_left > (definition.max_rounds ?? Infinity);
  const remark = isOverBudget ? "and more than the budget allows" : "if the gaps hold";
  return [`about ${roughly(rounds_left)}`, `a rough guess, ${remark}`];
}

export function warningsPanel({ view: { warnings } }) {
  const item = ({ code, detail }) =>
    html("li", {}, html("strong", {}, `${capitalized(code.replaceAll("_", " "))}. `), detail);
  return warnings.length > 0 && card("warnings", "Warnings", html("ul", {}, warnings.map(item)));
}
