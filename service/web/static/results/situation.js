// What visitors get now.

import { count, exactShare } from "../common/format.js";
import { action, listed } from "../common/parts.js";
import { isEnrolling, isInPlay, isOneOfMany, isSameAction } from "./standing.js";

const MOST_NAMED = 12;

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

function whileEnrolling({ conclusion, leader, definition }, { arms }) {
  const { traffic, holdout, baseline, structure } = definition;
  const live = arms.filter(isInPlay);
  const names =
    live.length > MOST_NAMED ? `the ${count(live.length)} arms below` : listed(live.map((arm) => action([arm.name])));
  const choices =
    conclusion.kind === "confirming"
      ? ["between ", action(leader), " and ", action(baseline)]
      : [isOneOfMany(structure) ? "among " : "among combinations of ", names];
  const inTest = traffic * (1 - (holdout ?? 0));
  if (inTest === 1) return ["Visitors are split ", choices, "."];
  return [
    [`${exactShare(inTest)} of new visitors are split `, choices, ". "],
    ["The others get ", action(baseline), ", the baseline."],
  ];
}
