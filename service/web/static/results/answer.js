// The top of the page: the answer, its figures, what visitors get, the next step, and warnings.

import { UNKNOWN, capitalized, compact, cost, count, moment, progress, roughly, spaced } from "../common/format.js";
import { card, chips } from "../common/parts.js";
import { commandButton } from "../manage/toolbar.js";
import { serviceNow } from "../shell/api.js";
import { copyButton } from "../shell/clipboard.js";
import { html } from "../shell/dom.js";
import { caveat, decisionFigures, headline, paragraphs, reportText, unnamed } from "./report.js";
import { nextStep, whatVisitorsGet } from "./situation.js";
import { isMeasurable, isOpen, isTesting, valueName } from "./standing.js";

const OVERDUE_MS = 60_000; // a guess may run a little late

export function answerPanel(context) {
  const { view, standing } = context;
  const names = unnamed(view, standing);
  return html(
    "section",
    { class: "card answer", "data-key": "answer", "aria-label": "Answer" },
    html(
      "div",
      { class: "spread" },
      html("p", { class: "headline" }, headline(view, standing)),
      copyButton("Copy answer", () => reportText(view, standing)),
    ),
    html("div", {}, names && chips(names, "leader")),
    html(
      "div",
      { class: "explanation" },
      paragraphs(view, standing).map((paragraph) => html("p", {}, paragraph)),
    ),
    caveat(view) && html("p", { class: "caveat", "data-key": "caveat" }, caveat(view)),
    situation(context),
    html("dl", { class: "figures" }, view.decision ? decided(view, standing) : undecided(view), spend(view), losses(view)),
  );
}

function situation(context) {
  const { text, command } = nextStep(context.view);
  const part = (key, title, content, control) =>
    html("div", { class: key }, html("h2", {}, title), html("p", {}, content), control);
  return html(
    "div",
    { class: "situation" },
    part("serving", "What visitors get now", whatVisitorsGet(context.view, context.standing)),
    part("next-step", "Next step", text, command && commandButton(command, context)),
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

function decided(view, standing) {
  const { value, baseline, gap, range, relative } = decisionFigures(view);
  const measure = `estimated ${valueName(view.decision.action, standing)}`;
  const change = standing.direction > 0 ? "lift" : "change";
  const late = view.rounds - view.decision.rounds;
  return [
    figure("Decision", value, measure),
    gap && [figure("Baseline", baseline, measure), figure(capitalized(change), gap, range)],
    relative && figure(`Relative ${change}`, relative.gap, relative.range),
    figure("Rounds", count(view.decision.rounds), late > 0 ? `and ${count(late)} since` : "to decide"),
  ];
}

function undecided(view) {
  const { evidence, definition } = view;
  const budget = definition.max_rounds;
  return [
    isMeasurable(evidence)
      ? figure("Progress to the stop", progress(evidence.progress), "not a probability")
      : figure("Progress to the stop", UNKNOWN, "some arms need more rewards"),
    figure("Rounds", count(view.rounds), budget ? `of a budget of ${count(budget)}` : "counted"),
    isOpen(view) && figure("Rounds left", ...roundsLeft(view)),
    isTesting(view) && !view.held_by.length && figure("Likely end", ...likelyEnd(view)),
    figure("Pending", count(view.pending), definition.window ? "in open windows" : "await feedback"),
  ];
}

function roundsLeft({ evidence: { rounds_left }, held_by, outlook }) {
  if (held_by.length) return [UNKNOWN, "the decision is held"];
  if (rounds_left == null) return [UNKNOWN, "no basis for a guess yet"];
  if (rounds_left === 0) return ["0", "the evidence is at the threshold"];
  const remark = outlook.budget_warning ? "and more than the budget allows" : "if the gaps hold";
  return [`about ${roughly(rounds_left)}`, `a rough guess, ${remark}`];
}

function likelyEnd({ outlook: { ends_at, earliest_at, rounds_per_day, budget_warning } }) {
  const now = new Date(serviceNow());
  const isHeldBack = earliest_at && new Date(earliest_at) > now;
  const earliest = isHeldBack && `not before ${moment(earliest_at)}`;
  if (!ends_at) return [UNKNOWN, earliest || "needs traffic and a clear gap"];
  const end = new Date(ends_at);
  if (now - end > OVERDUE_MS) return [UNKNOWN, "traffic has slowed or stopped"];
  const isToday = end.toDateString() === now.toDateString();
  const year = end.getFullYear() === now.getFullYear() ? undefined : "numeric";
  const style = isToday ? { timeStyle: "short" } : { month: "short", day: "numeric", year };
  const pace = `at ${compact(rounds_per_day)} rounds a day${budget_warning ? ", with a larger budget" : ""}`;
  return [`around ${end.toLocaleString(undefined, style)}`, ends_at === earliest_at ? earliest || pace : pace];
}

function spend({ spent, decision, definition: { max_cost } }) {
  // A holdout goes on spending after the decision, when the budget no longer applies.
  const remark = max_cost && !decision ? `of a budget of ${cost(max_cost)}` : "on all assignments";
  return spent != null && figure("Spent", cost(spent), remark);
}

function losses(view) {
  const reasons = Object.entries(view.ignored).sort(([, first], [, second]) => second - first);
  const ignored = reasons.reduce((sum, [, rewards]) => sum + rewards, 0);
  const remark = reasons.map(([reason, rewards]) => `${count(rewards)} ${spaced(reason)}`);
  return [
    view.void > 0 && figure("Void windows", count(view.void), "lost to a pause or an outage"),
    ignored > 0 && figure("Ignored rewards", count(ignored), remark.join(", ")),
  ];
}

export function warningsPanel(context) {
  const { warnings, held_by } = context.view;
  const item = ({ code, detail }) =>
    html(
      "li",
      {},
      html("strong", {}, capitalized(spaced(code)), held_by.includes(code) && ", which holds the decision", ". "),
      detail,
    );
  const accept = commandButton("accept", context, { isAdvised: false });
  return warnings.length > 0 && card("warnings", "Warnings", html("ul", {}, warnings.map(item)), accept && html("div", {}, accept));
}
