// What visitors get now, and the one thing to do next.

import { count, exactShare, moment, plural, spaced } from "../common/format.js";
import { action, codesInWords, listed, name } from "../common/parts.js";
import { serviceNow } from "../shell/api.js";
import { isEnrolling, isHeld, isInPlay, isOneOfMany, isOpen, isSameAction } from "./standing.js";

const MOST_NAMED = 12;
const HARMLESS = ["void_windows", "search_unfinished"]; // they delay an answer, and bend none
const HARMED = "guardrail_harmed"; // it never goes away, and has its own advice

export function whatVisitorsGet(view, standing) {
  const { fallback, definition } = view;
  const served = action(fallback);
  if (view.serve) return ["Everyone gets ", served, ". ", view.serve_reason];
  if (view.decision) return onceDecided(view);
  if (isEnrolling(view)) return whileEnrolling(view, standing);
  const role = definition.baseline ? ", the baseline." : ", for want of a baseline. It is no winner.";
  if (view.status !== "running") return ["Everyone gets ", served, role];
  const cause = view.places_left === 0 ? "The budget is all handed out" : "Traffic is at 0%";
  return [`${cause}, so new visitors get `, served, role, " Those in the test keep what they had."];
}

function onceDecided({ fallback, holdout, definition: { traffic, baseline } }) {
  const heldOut = holdout?.active && !isSameAction(fallback, baseline) ? traffic * holdout.share : 0;
  if (!heldOut) return ["Everyone gets ", action(fallback), "."];
  return [
    ["Visitors get ", action(fallback), `, but for ${exactShare(heldOut)} of new ones, `],
    ["who are held out on ", action(baseline), "."],
  ];
}

function whileEnrolling({ definition: { traffic, holdout, baseline, structure } }, { arms }) {
  const live = arms.filter(isInPlay);
  const names =
    live.length > MOST_NAMED
      ? `the ${count(live.length)} arms below`
      : listed(live.map((arm) => action([arm.name])));
  const choices = [isOneOfMany(structure) ? "among " : "among combinations of ", names];
  const inTest = traffic * (1 - (holdout ?? 0));
  if (inTest === 1) return ["Visitors are split ", choices, "."];
  return [
    [`${exactShare(inTest)} of new visitors are split `, choices, ". "],
    ["The others get ", action(baseline), ", the baseline."],
  ];
}

/** `{ text, command }`. The command is named only if it takes the step. */
export function nextStep(view) {
  const codes = view.warnings.map(({ code }) => code).filter((code) => ![...HARMLESS, HARMED].includes(code));
  if (view.serve) return whileSwitchedOff(view);
  if (view.decision) return afterDecision(view, codes);
  if (isHeld(view)) return whileHeld(view);
  // A tie calls for a tolerance, whatever the budget.
  if (codes.length === 1 && codes[0] === "near_tie") {
    return { text: "Start a new experiment with a tolerance: the best choices are too close to separate." };
  }
  if (codes.length) return { text: `Deal with the warning of ${spaced(codes.find((code) => code !== "near_tie"))}, below.` };
  if (view.status === "paused") return { text: "Resume it when you are ready.", command: "resume" };
  if (isOpen(view) && view.guardrails.some(({ verdict }) => verdict === "harmed")) {
    return { text: "Watch the harmed guardrail yourself: it will not switch the test off again." };
  }
  if (isOpen(view)) return whileRunning(view);
  if (view.ended_by !== "budget") return { text: "To get an answer, start a new experiment." };
  return { text: "Raise the budget, and the test goes on where it left off.", command: "budget" };
}

/** It names no command, since accepting a hold is never the step to advise. */
function whileHeld({ held_by, ended_by }) {
  const then = ended_by === "hold" ? "start a new experiment" : "let it run";
  return { text: ["Ship nothing yet. Mend the cause of ", codesInWords(held_by), ` as the warnings below say, and ${then}.`] };
}

function whileSwitchedOff(view) {
  const harmed = view.guardrails.filter(({ verdict }) => verdict === "harmed");
  if (harmed.length) {
    const metrics = listed(harmed.map(({ metric }) => name(metric)));
    return { text: ["Find out what harmed ", metrics, ", before anyone switches this back on."] };
  }
  if (view.holdout?.lift === "refuted") return { text: "Keep it off: the decision did worse than the baseline." };
  if (view.decision?.action.some((chosen) => view.arms.some((arm) => arm.name === chosen && arm.retired_at))) {
    return { text: "Start a new experiment: the decision has a retired arm." };
  }
  return { text: "Switch it back on when you are ready.", command: "switchOn" };
}

function afterDecision({ decision, holdout, guardrails, definition }, codes) {
  const isBaseline = definition.baseline && isSameAction(decision.action, definition.baseline);
  if (holdout?.lift === "refuted") {
    return { text: "Go back to the baseline, which has done better since.", command: "switchOff" };
  }
  if (codes.length) return { text: "Read the warnings below before you ship it." };
  if (guardrails.some(({ verdict }) => verdict === "harmed")) {
    return { text: "Make sure that the harm to the guardrail is over before you ship it." };
  }
  if (holdout?.active) {
    if (isBaseline) return { text: "End the holdout, which has nothing left to compare.", command: "endHoldout" };
    const awaited = [
      !holdout.lift && "confirm the lift",
      guardrails.some(({ verdict }) => verdict === "unknown") && "clear the guardrails",
    ].filter(Boolean);
    if (awaited.length) return { text: `Wait for the holdout to ${awaited.join(" and ")}.` };
    return { text: "End the holdout, which has confirmed the lift.", command: "endHoldout" };
  }
  if (isBaseline) return { text: "Keep the baseline, and take the test out of your code." };
  if (decision.guarantee === "heuristic") return { text: "Ship it only if you can take an unknown risk." };
  if (decision.guarantee === "conditional") return { text: "Ship it if the condition above holds." };
  return { text: "Ship it, and take the test out of your code." };
}

function whileRunning({ definition, outlook, evidence, rounds, pending, places_left }) {
  if (evidence.progress === 1 && outlook.earliest_at) {
    const isEarly = Date.parse(outlook.earliest_at) > serviceNow();
    const until = isEarly ? moment(outlook.earliest_at) : "the shortest run’s last rounds have counted";
    return { text: `Wait. The evidence is at the threshold, but no decision comes before ${until}.` };
  }
  if (definition.traffic === 0) return { text: "Raise the traffic.", command: "traffic" };
  if (places_left === 0) return { text: `Wait for the rewards of ${plural(pending, "pending assignment")}.` };
  if (!rounds && !pending) return { text: "Connect your code, so that visitors reach the test.", command: "code" };
  if (outlook.budget_warning) {
    return { text: "Raise the budget, which is unlikely to be enough for a decision.", command: "budget" };
  }
  return { text: "Let it run. It stops by itself, and looking does no harm." };
}
