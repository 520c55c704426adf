// The answer in words. No sentence here may claim more than the evidence gives.

import { html } from "../shell/dom.js";
import { confidence, count, exact, moment, plural } from "./format.js";
import { joined, name } from "./parts.js";

const MOST_NAMED = 4;
const LONGEST_PHRASE = 90;
const NOUNS = { spanning_tree: "tree", path: "path", matching: "matching" };
const ENDINGS = { budget: "the budget ran out", hand: "it was stopped by hand" };

export const isSpelledOut = (action) =>
  action.length === 1 || (action.length <= MOST_NAMED && action.join("").length <= LONGEST_PHRASE);

const spelledOut = (action, kind) =>
  html("strong", {}, joined(action.map(name), kind === "path" ? " → " : " + "));

function subject({ leader, definition }) {
  const { kind } = definition.structure;
  if (isSpelledOut(leader)) return spelledOut(leader, kind);
  const size = plural(leader.length, kind in NOUNS ? "edge" : "arm");
  return ["This ", html("strong", {}, `${NOUNS[kind] ?? "set"} of ${size}`)];
}

const ending = (view) => ENDINGS[view.ended_by] ?? "it ended";

function claim({ goal, epsilon }) {
  const best = goal === "minimize" ? "the best (lowest)" : "the best";
  return epsilon > 0 ? `within ${exact(epsilon)} of ${best}` : best;
}

function verdict({ definition, decision, warnings }) {
  const sure = `${confidence(definition.delta)} confidence`;
  if (decision.guarantee === "heuristic") return " was chosen by an unproven rule.";
  if (warnings.length) return " was chosen, but read the warnings before you rely on it.";
  if (decision.guarantee === "proven") return ` is ${claim(definition)}, with ${sure}.`;
  if (decision.guarantee !== "asymptotic") return " was chosen.";
  return ` is ${claim(definition)} on average over the run, with about ${sure}.`;
}

export function headline(view) {
  if (view.decision) return [subject(view), verdict(view)];
  if (view.status === "inconclusive") return `No winner: ${ending(view)} before a decision.`;
  if (!view.leader) return "No rewards have counted yet, so nothing is ahead.";
  return [subject(view), " is ahead so far."];
}

/** For the list, which knows neither the confidence nor the warnings, and so claims nothing. */
export function brief(summary) {
  const { leader } = summary;
  if (summary.status === "inconclusive") return `No winner: ${ending(summary)}.`;
  if (!leader) return "No rewards yet.";
  const action = isSpelledOut(leader) ? spelledOut(leader) : `a set of ${count(leader.length)} arms`;
  return [summary.decision ? "Decided on " : "Ahead so far: ", action];
}

function aim({ definition, evidence: { guarantee } }) {
  if (guarantee !== "proven" && guarantee !== "asymptotic") return null;
  const about = guarantee === "asymptotic" ? "about " : "";
  return `one choice is ${claim(definition)} with ${about}${confidence(definition.delta)} confidence`;
}

function whileOpen(view) {
  const { definition, evidence } = view;
  const seconds = definition.min_duration_seconds + (definition.window?.seconds ?? 0);
  const earliest = Date.parse(view.created_at) + 1000 * seconds;
  if (view.status === "paused") return "It is paused, and decides nothing until it is resumed.";
  if (evidence.progress === 1 && definition.min_duration_seconds > 0) {
    return `The evidence is at the threshold, but no decision comes before ${moment(earliest)}.`;
  }
  const lead = view.leader ? "This is not a decision, and the lead can still change. " : "";
  return aim(view) ? `${lead}It stops once ${aim(view)}.` : lead;
}

function onceDecided(view) {
  const { rounds, decided_at } = view.decision;
  const late = view.rounds - rounds;
  return [
    `Decided on ${moment(decided_at)}, after ${plural(rounds, "round")}.`,
    late > 0 && ` The estimates below include ${count(late)} more, which cannot change it.`,
    view.warnings.length > 0 &&
      aim(view) &&
      ` The test found that ${aim(view)}, but only if its assumptions hold.`,
  ];
}

export function explanation(view) {
  if (view.decision) return onceDecided(view);
  if (view.status !== "inconclusive") return whileOpen(view);
  return [
    view.leader && [subject(view), " was ahead at the end, which may be chance."],
    view.ended_by === "budget" && " Raise max_rounds to go on.",
  ];
}

export function caveat({ evidence: { guarantee }, definition }) {
  if (guarantee === "proven") return null;
  if (guarantee === "heuristic") {
    return (
      "The heuristic threshold is unproven. It stops sooner, and nothing bounds its error rate," +
      ` so the ${confidence(definition.delta)} confidence that was asked for is not guaranteed.`
    );
  }
  if (guarantee === "asymptotic") {
    return (
      "The guarantee is asymptotic: seasonal weighting rests on a normal approximation, which" +
      " improves with more rounds. It ranks choices by their average over the whole run."
    );
  }
  return `This page does not know the guarantee “${guarantee}”. The API reference describes it.`;
}

/** Without a statistic, a progress of 0 means only that the test cannot be run yet. */
export const isMeasurable = ({ statistic, progress }) => statistic != null || progress > 0;
