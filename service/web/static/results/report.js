// The answer in words, to read or to copy. No sentence may claim more than the evidence gives.

import { confidence, count, moment, plural } from "../common/format.js";
import { action, codesInWords, listed, name } from "../common/parts.js";
import { relativeOf, tolerance, unitsFor } from "../common/units.js";
import { html, textOf } from "../shell/dom.js";
import { ending, isFactorial, isSameAction, isTesting, valueName } from "./standing.js";

const MOST_NAMED = 4;
const LONGEST_PHRASE = 90;
const NOUNS = { spanning_tree: "tree", path: "path", matching: "matching" };

export const isSpelledOut = (names) =>
  names.length === 1 || (names.length <= MOST_NAMED && names.join("").length <= LONGEST_PHRASE);

function subject(names, { definition }) {
  if (isSpelledOut(names)) return action(names);
  const { kind } = definition.structure;
  const size = plural(names.length, kind in NOUNS ? "edge" : "arm");
  return ["This ", html("strong", {}, `${NOUNS[kind] ?? "set"} of ${size}`)];
}

const isHarmed = ({ guardrails }) => guardrails.some(({ verdict }) => verdict === "harmed");

/** What a conditional guarantee rests on, besides what its method assumes. */
function conditionOf({ method, accepted, warnings }) {
  const overruled = accepted.filter((code) => warnings.some((warning) => warning.code === code));
  if (overruled.length) return textOf(codesInWords(overruled), " did no harm");
  if (method === "pooled") return "the means or the arms’ shares were steady in its outside data";
  return "any missing rewards went missing at random";
}

function conditionsOf(view) {
  const { guarantee } = view.decision ?? view.evidence;
  const conditions = [
    view.method === "randomised" && "the ranking holds still",
    isFactorial(view.definition) && "the slots’ effects add up",
    guarantee === "conditional" && conditionOf(view),
  ];
  return textOf(listed(conditions.filter(Boolean)));
}

/** What the test sets out to show, with all its conditions. Null if nothing bounds its errors. */
function promise(view) {
  const { goal, epsilon, delta, reward } = view.definition;
  const { guarantee } = view.decision ?? view.evidence;
  if (!["proven", "asymptotic", "conditional"].includes(guarantee)) return null;
  const best = goal === "minimize" ? "the best (lowest)" : "the best";
  return textOf(
    epsilon > 0 ? `within ${tolerance(reward, epsilon)} of ${best}` : best,
    view.arms.some((arm) => arm.retired_at) && " of those not retired",
    `, with ${about(view)}${confidence(delta)} confidence`,
    conditionsOf(view) && `, if ${conditionsOf(view)}`,
  );
}

export function about({ decision, evidence, method, definition }) {
  const { guarantee } = decision ?? evidence;
  const isApproximate = method === "randomised" && definition.reward.model === "gaussian";
  return guarantee === "asymptotic" || isApproximate ? "about " : "";
}

function verdict(view) {
  if (view.decision.guarantee === "heuristic") return " was chosen by an unproven rule.";
  if (isHarmed(view)) return " was chosen, but a guardrail was harmed.";
  if (view.warnings.length) return " was chosen, but read the warnings before you rely on it.";
  return promise(view) ? ` is ${promise(view)}.` : " was chosen.";
}

export function headline(view, { lead, rival }) {
  if (view.decision) return [subject(view.decision.action, view), verdict(view)];
  if (view.status === "inconclusive") return `No winner: ${ending(view)} before a decision.`;
  if (view.serve) return "The test is switched off, with no decision.";
  if (view.status === "paused") return "The test is paused, with no decision.";
  if (view.held_by.length) return ["No decision: it is held back by ", codesInWords(view.held_by), "."];
  if (!view.rounds) return "No rewards have counted yet, so nothing is ahead.";
  if (lead === "unknown") return "It is too early to say what is ahead.";
  if (lead === "ahead") return [subject(view.leader, view), " is ahead so far."];
  if (!isSpelledOut(view.leader) || !isSpelledOut(rival)) return "The best choices are level so far.";
  return [action(view.leader), " is level with ", action(rival), " so far."];
}

/** The action that the headline speaks of without naming its arms, or null. */
export function unnamed(view, { lead }) {
  const isSubject = view.decision || (lead === "ahead" && isTesting(view) && !view.held_by.length);
  const names = view.decision?.action ?? view.leader;
  return isSubject && !isSpelledOut(names) ? names : null;
}

/** The decision's figures, as text. None of them changes afterwards. */
export function decisionFigures({ decision, definition }) {
  const { value, baseline } = decision;
  const lift = baseline && isSameAction(decision.action, baseline) ? null : decision.lift;
  const units = unitsFor(definition.reward, lift, value);
  if (!lift || value == null) return { value: units.value(value) };
  // A limit that the stop has moved to the tolerance rests on the stop's delta as well as its own.
  const worst = definition.goal === "minimize" ? -lift.upper : lift.lower;
  const deltas = worst === -definition.epsilon ? 2 : 1;
  return {
    value: units.value(value),
    baseline: units.value(value - lift.value),
    gap: units.gap(lift.value),
    range: units.range(lift),
    relative: relativeOf(lift),
    level: confidence(Math.min(deltas * definition.delta, 1)),
    mayBeWorse: !(worst >= 0),
    mayBeEqual: worst === 0,
  };
}

function comparison(view, standing, most) {
  const { action: chosen, baseline } = view.decision;
  const figures = decisionFigures(view);
  const own = `Its ${valueName(chosen, standing)} was ${figures.value}`;
  if (baseline && isSameAction(chosen, baseline)) return `It is the baseline itself. ${own}.`;
  if (!figures.gap) return view.decision.value != null && `${own}.`;
  const { gap, range, level, relative } = figures;
  return [
    [`${own}, against ${figures.baseline} for the baseline, `, action(baseline, most), ". "],
    `That is a ${standing.direction > 0 ? "lift" : "change"} of ${gap} `,
    `(${about(view)}${level} range: ${range})`,
    relative && `, or ${relative.gap} (${relative.range})`,
    standing.direction > 0 ? "." : "; lower is better.",
    view.holdout?.lift !== "confirmed" && [
      figures.mayBeWorse && " The baseline may still be slightly better.",
      figures.mayBeEqual && " The true gain may be next to nothing.",
    ],
  ];
}

function confirmation({ holdout, definition }) {
  const difference = holdout?.lift && holdout.after?.difference;
  if (!difference) return null;
  const units = unitsFor(definition.reward, difference);
  const found = holdout.lift === "confirmed" ? "confirmed that it is better" : "shown it to be worse";
  const condition = { conditional: ", if rewards went missing only at random", asymptotic: ", by a normal approximation" };
  return (
    `Since then, a holdout has ${found}${condition[holdout.guarantee] ?? ""}: ` +
    `${units.gap(difference.value)} so far (${units.range(difference)}).`
  );
}

function doubts(view) {
  const harmed = view.guardrails.filter(({ verdict }) => verdict === "harmed");
  const codes = view.warnings.map(({ code }) => code).filter((code) => code !== "guardrail_harmed");
  return [
    harmed.length > 0 && ["The holdout showed harm to ", listed(harmed.map(({ metric }) => name(metric))), ". "],
    codes.length > 0 && ["There are warnings of ", codesInWords(codes), ". "],
    view.decision &&
      promise(view) &&
      (harmed.length > 0 || codes.length > 0) &&
      `The test found it to be ${promise(view)}, but that holds only if its assumptions do.`,
  ];
}

function onceDecided(view, standing, most) {
  const { rounds, decided_at } = view.decision;
  return [
    comparison(view, standing, most),
    [
      `Decided on ${moment(decided_at)}, after ${plural(rounds, "round")}. These are the figures as they stood then`,
      view.method === "randomised" && ", on average over the run",
      ". A winner’s estimate tends to flatter it.",
    ],
    confirmation(view),
  ];
}

function whileUndecided(view, { lead }, most) {
  if (view.held_by.length) {
    return [["The evidence favours ", action(view.leader, most), ", but it may be misleading, so that is no answer."]];
  }
  if (isTesting(view)) {
    const warning = lead === "unknown" ? "" : "This is not a decision, and it can still change. ";
    return [[warning, promise(view) && `The test stops once one choice is ${promise(view)}.`]];
  }
  const rounds = plural(view.rounds, "round");
  if (lead === "level") return [`After ${rounds}, the best choices had the same estimate.`];
  if (lead === "unknown") return [`After ${rounds}, it was too early to say what was ahead.`];
  return [[`After ${rounds}, `, action(view.leader, most), " had the best estimate, which may be chance."]];
}

/** The paragraphs under the headline. Actions are named up to their `most` first arms. */
export function paragraphs(view, standing, most) {
  const all = view.decision ? onceDecided(view, standing, most) : whileUndecided(view, standing, most);
  return [...all, doubts(view)].filter((paragraph) => textOf(paragraph));
}

export function caveat(view) {
  const { decision, evidence, definition } = view;
  const { guarantee } = decision ?? evidence;
  const caveats = {
    proven: null,
    heuristic:
      "The heuristic threshold is unproven. It stops sooner, and nothing bounds its error rate," +
      ` so the ${confidence(definition.delta)} confidence that was asked for is not guaranteed.`,
    asymptotic:
      "The guarantee is asymptotic: it rests on a normal approximation, which improves with more" +
      " rounds. It cannot allow for a rare extreme that has not been seen.",
    conditional: `The guarantee is conditional. It holds, as do the ranges, only if ${conditionsOf(view)}.`,
  };
  if (guarantee in caveats) return caveats[guarantee];
  return `This page does not know the guarantee “${guarantee}”. The API reference describes it.`;
}

/** All of the answer as plain text, with every arm's name. */
export function reportText(view, standing) {
  const names = unnamed(view, standing);
  const lines = [
    [`${view.id}: `, headline(view, standing)],
    names && [`Its ${count(names.length)} arms: `, action(names, Infinity)],
    ...paragraphs(view, standing, Infinity),
    caveat(view),
  ];
  return lines.map((line) => textOf(line).trim()).filter(Boolean).join("\n");
}
