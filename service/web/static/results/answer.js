// The top of the page: the conclusion, its figures, what visitors get, and warnings.
// The service words the result and the advice. This page adds none of its own.

import { capitalized, compact, cost, count, moment, progress, roughly, spaced, UNKNOWN } from "../common/format.js";
import { card, chips, remark } from "../common/parts.js";
import { relativeOf, unitsFor } from "../common/units.js";
import { commandButton } from "../manage/toolbar.js";
import { serviceNow } from "../shell/api.js";
import { copyButton } from "../shell/clipboard.js";
import { html } from "../shell/dom.js";
import { guardrailStates } from "./metrics.js";
import { whatVisitorsGet } from "./situation.js";
import { isMeasurable, isOpen, isSameAction, isTesting, valueName } from "./standing.js";

const OVERDUE_MS = 60_000; // a guess may run a little late
const LATER = "Since the decision";

export function answerPanel(context) {
  const { view, standing } = context;
  const { text, conditions, next_step, later } = view.conclusion;
  const part = (key, title, ...content) => html("div", { class: key, "data-key": key }, html("h2", {}, title), content);
  return html(
    "section",
    { class: "card answer", "data-key": "answer", "aria-label": "Answer" },
    html(
      "div",
      { class: "spread" },
      html("p", { class: "headline" }, text),
      copyButton("Copy answer", () => asText(view)),
    ),
    html("div", {}, hasSeveralArms(view) && chips(view.decision.action, "leader")),
    html(
      "div",
      { class: "situation" },
      view.guardrails.length > 0 && part("guardrails", "Guardrails", guardrailStates(view)),
      part(
        "next-step",
        "Next step",
        html("p", {}, next_step),
        commandButton("mend", context),
        hasNearTie(view) && commandButton("tolerance", context),
      ),
      part("serving", "What visitors get now", html("p", {}, whatVisitorsGet(view, standing))),
    ),
    // With no title, "The ranking held still" would read as a finding.
    part(
      "conditions",
      "Conditions, which the answer assumes",
      html(
        "ul",
        {},
        conditions.map((one) => html("li", {}, one)),
      ),
    ),
    html(
      "dl",
      { class: "figures" },
      view.decision ? decided(view, standing) : undecided(view),
      spend(view),
      losses(view),
    ),
    later && part("later", LATER, html("p", {}, later)),
  );
}

const hasNearTie = ({ warnings }) => warnings.some(({ code }) => code === "near_tie");

/** The conclusion may shorten such a decision's names, or give a route by its nodes. */
const hasSeveralArms = ({ decision }) => decision?.action.length > 1;

function asText(view) {
  const { text, conditions, next_step, later } = view.conclusion;
  const lines = [
    `${view.id}: ${text}`,
    hasSeveralArms(view) && `Its ${count(view.decision.action.length)} arms: ${view.decision.action.join(" + ")}`,
    `Next step: ${next_step}`,
    "Conditions:",
    ...conditions.map((one) => `  ${one}`),
    later && `\n${LATER}: ${later}`,
  ];
  return lines.filter(Boolean).join("\n");
}

const figure = (label, value, detail) =>
  html(
    "div",
    { "data-key": label },
    html("dt", {}, label),
    html("dd", { class: "value" }, value),
    html("dd", { class: "note" }, detail),
  );

/** None of the decision's figures changes afterwards. */
function decided(view, standing) {
  const { decision, definition, rounds } = view;
  const { action, value, baseline } = decision;
  const lift = baseline && isSameAction(action, baseline) ? null : decision.lift;
  const units = unitsFor(definition.reward, lift, value);
  const measure = `estimated ${valueName(action, standing)}`;
  const late = rounds - decision.rounds;
  const relative = lift && relativeOf(lift);
  return [
    figure("Decision", units.value(value), measure),
    lift &&
      value != null && [
        figure("Baseline", units.value(value - lift.value), measure),
        figure(standing.direction > 0 ? "Lift" : "Change", units.gap(lift.value), [
          units.range(lift),
          relative && remark(`or ${relative.range}`),
          remark("rounded outward"), // unlike the conclusion's range, just above
        ]),
      ],
    visitorsIn(view),
    figure("Rounds", count(decision.rounds), late > 0 ? `and ${count(late)} since` : "to decide"),
  ];
}

/** Imported rounds have no visitors. */
const visitorsIn = ({ visitors, rounds, holdout }) =>
  (visitors > 0 || rounds === 0) &&
  figure("Visitors", count(visitors), holdout ? "enrolled, with the holdout" : "enrolled");

function undecided(view) {
  const { evidence, definition } = view;
  const budget = definition.max_rounds;
  const isSeeking = view.conclusion.kind === "running";
  return [
    isMeasurable(evidence)
      ? figure("Progress to the stop", progress(evidence.progress), "not a probability")
      : figure("Progress to the stop", UNKNOWN, "some arms need more rewards"),
    visitorsIn(view),
    figure("Rounds", count(view.rounds), budget ? `of a budget of ${count(budget)}` : "counted"),
    isSeeking && isOpen(view) && figure("Rounds left", ...roundsLeft(view)),
    isSeeking && isTesting(view) && figure("Likely end", ...likelyEnd(view)),
    shortfall(view),
    figure("Pending", count(view.pending), definition.window ? "in open windows" : "await feedback"),
  ];
}

/** Without a baseline, the conclusion has it. A hold voids it. */
function shortfall(view) {
  const most = view.shortfall.leader;
  if (view.held_by.length || !view.definition.baseline) return null;
  const size = unitsFor(view.definition.reward, { value: most }).gap(most).replace("+", "");
  return figure("Leader’s shortfall", size, "at most, behind the best");
}

function roundsLeft({ evidence: { rounds_left }, outlook }) {
  if (rounds_left == null) return [UNKNOWN, "no basis for a guess yet"];
  if (rounds_left === 0) return ["0", "the evidence is at the threshold"];
  const detail = outlook.budget_warning ? "and more than the budget allows" : "if the gaps hold";
  return [`about ${roughly(rounds_left)}`, `a rough guess, ${detail}`];
}

function likelyEnd({ outlook: { ends_at, earliest_at, rounds_per_day, budget_warning } }) {
  const now = new Date(serviceNow());
  const isHeldBack = earliest_at && new Date(earliest_at) > now;
  const earliest = isHeldBack && `not before ${moment(earliest_at)}`;
  if (!ends_at) return [UNKNOWN, earliest || "needs traffic and a clear gap"];
  const end = new Date(ends_at);
  if (now.getTime() - end.getTime() > OVERDUE_MS) return [UNKNOWN, "traffic has slowed or stopped"];
  const isToday = end.toDateString() === now.toDateString();
  const year = end.getFullYear() === now.getFullYear() ? undefined : "numeric";
  /** @type {Intl.DateTimeFormatOptions} */
  const style = isToday ? { timeStyle: "short" } : { month: "short", day: "numeric", year };
  const pace = `at ${compact(rounds_per_day)} rounds a day${budget_warning ? ", past the budget" : ""}`;
  return [`around ${end.toLocaleString(undefined, style)}`, ends_at === earliest_at ? earliest || pace : pace];
}

function spend({ spent, decision, definition: { max_cost } }) {
  // A holdout goes on spending after the decision, when the budget no longer applies.
  const detail = max_cost && !decision ? `of a budget of ${cost(max_cost)}` : "on all assignments";
  return spent != null && figure("Spent", cost(spent), detail);
}

function losses(view) {
  const reasons = Object.entries(view.ignored).sort(([, first], [, second]) => second - first);
  const ignored = reasons.reduce((sum, [, rewards]) => sum + rewards, 0);
  const detail = reasons.map(([reason, rewards]) => `${count(rewards)} ${spaced(reason)}`);
  return [
    view.void > 0 && figure("Void windows", count(view.void), "lost to a pause or an outage"),
    ignored > 0 && figure("Ignored rewards", count(ignored), detail.join(", ")),
  ];
}

export function warningsPanel(context) {
  const { warnings, held_by } = context.view;
  const item = ({ code, detail, is_note }) =>
    html(
      "li",
      {},
      html(
        "strong",
        {},
        capitalized(spaced(code)),
        !is_note && held_by.includes(code) && ", which holds the decision",
        ". ",
      ),
      detail,
    );
  const [grave, notes] = [false, true].map((isNote) => warnings.filter(({ is_note }) => is_note === isNote).map(item));
  const accept = commandButton("accept", context, { isAdvised: false });
  return [
    grave.length > 0 && card("warnings", "Warnings", html("ul", {}, grave), accept && html("div", {}, accept)),
    notes.length > 0 && card("notes", "Notes", html("ul", {}, notes)),
  ];
}
