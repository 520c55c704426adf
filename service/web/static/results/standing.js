// Where the experiment and each of its arms stand: what the panels share.

import { unitsOf } from "../common/units.js";

const ROUNDING = 1e-9;
const ROLE_ORDER = ["leader", "challenger", "other", "unused", "retired"];

/** Without a statistic, a progress of 0 means only that the test cannot be run yet. */
export const isMeasurable = ({ statistic, progress }) => statistic != null || progress > 0;

export const isOpen = ({ status }) => status === "running" || status === "paused";

export const isTesting = ({ status, serve }) => status === "running" && !serve;

/** Whether warnings hold back a decision that an admin could still let it make. */
export const isHeld = ({ held_by, ended_by }) => held_by.length > 0 && ended_by !== "hand";

/** Whether new visitors are being sent into the test. */
export const isEnrolling = (view) => isTesting(view) && view.places_left !== 0 && view.definition.traffic > 0;

/** The arms that a guardrail keeps from visitors. They count as retired, but can come back. */
export const droppedArms = ({ guardrails }) => [
  ...new Set(guardrails.flatMap(({ arms }) => arms.filter((arm) => arm.dropped).map((arm) => arm.name))),
];

export const isOneOfMany = ({ kind, m }) => kind === "top_m" && m === 1;

/** In all, or in each slot. Each arm then has a lift of its own. */
export const hasOnePick = (structure) =>
  isOneOfMany(structure) ||
  (structure.kind === "slots" && Object.values(structure.picks).every((picks) => picks === 1));

export const isFactorial = ({ feedback, interactions, structure }) =>
  feedback === "total" && !interactions && structure.kind === "slots" && hasOnePick(structure);

export const isSameAction = (first, second) =>
  first.length === second.length && new Set([...first, ...second]).size === first.length;

/** Whether there is anything to compare with the baseline. */
export function isVariantAhead({ decision, leader, definition: { baseline } }) {
  const ahead = decision?.action ?? leader;
  return Boolean(ahead && baseline) && !isSameAction(ahead, baseline);
}

/** Whether rounding could explain this gap between values of the size of the leader's. */
export const isTie = (gap, view) => gap != null && Math.abs(gap) <= ROUNDING * Math.abs(view.leader_value ?? 0);

/** An action that is known to have the leader's value, or null. */
function equalOf(view) {
  const { leader, definition } = view;
  if (isTie(view.margin?.value, view)) return view.challenger;
  if (isTie(view.lift?.value, view) && !isSameAction(leader, definition.baseline)) {
    return definition.baseline;
  }
  // With a tolerance, the closest challenger can be a less known arm, and not the equal one.
  if (definition.structure.kind !== "top_m" && definition.structure.kind !== "slots") return null;
  const leads = new Set(leader);
  const arms = view.arms.map((arm, index) => ({ ...arm, slot: definition.arms[index].slot }));
  const keyOf = ({ slot, mean }) => JSON.stringify([slot, mean]);
  const own = new Map(arms.filter((arm) => leads.has(arm.name)).map((arm) => [keyOf(arm), arm.name]));
  const twin = arms.find((arm) => !leads.has(arm.name) && !arm.retired_at && own.has(keyOf(arm)));
  return twin ? leader.map((name) => (name === own.get(keyOf(twin)) ? twin.name : name)) : null;
}

/** `decided`, `ahead`, `level` with its `rival`, or `unknown` while some arms lack rewards. */
function leadOf(view) {
  if (view.decision) return { lead: "decided", rival: view.challenger };
  if (!view.leader || !view.challenger) return { lead: "unknown", rival: null };
  const equal = equalOf(view);
  return equal ? { lead: "level", rival: equal } : { lead: "ahead", rival: view.challenger };
}

function labelsOf(view, lead) {
  const when = isOpen(view) ? "so far" : "at the end";
  const leader = { decided: "Decision", level: `Level ${when}` }[lead] ?? `Ahead ${when}`;
  const challenger = lead === "level" ? leader : "Challenger";
  return { leader, challenger, unused: "Unused", retired: "Retired" };
}

/** `inSteadyOrder` is the page's own, from order.js. */
export function standingOf(view, inSteadyOrder) {
  const { lead, rival } = leadOf(view);
  const leader = new Set(lead === "unknown" ? [] : (view.decision?.action ?? view.leader));
  const challenger = new Set(rival);
  const unused = new Set(view.unused_arms);
  const dropped = new Set(droppedArms(view));
  const baseline = new Set(view.definition.baseline);
  const direction = view.definition.goal === "minimize" ? -1 : 1;

  function roleOf({ name, retired_at }) {
    if (retired_at) return "retired";
    if (leader.has(name)) return "leader";
    if (challenger.has(name)) return "challenger";
    return unused.has(name) ? "unused" : "other";
  }

  const arms = view.arms.map((estimate, index) => ({
    ...view.definition.arms[index],
    ...estimate,
    role: roleOf(estimate),
    isBaseline: baseline.has(estimate.name),
    isDropped: dropped.has(estimate.name),
  }));
  const [byRole, byMean] = [ordered((arm) => ROLE_ORDER.indexOf(arm.role), 1), bestFirst({ direction })];
  const ranking = arms.toSorted((first, second) => byRole(first, second) || byMean(first, second));
  const isRate = view.definition.reward.model === "bernoulli";
  return {
    lead,
    rival,
    arms,
    ranked: inSteadyOrder("rank", ranking),
    inSteadyOrder,
    byName: new Map(arms.map((arm) => [arm.name, arm])),
    leader,
    challenger,
    direction,
    better: direction > 0 ? "higher" : "lower",
    isTotal: view.definition.feedback === "total" && !isOneOfMany(view.definition.structure),
    measure: isRate ? "rate" : "mean",
    units: unitsOf(view.definition.reward, finestGap(arms)),
    labels: labelsOf(view, lead),
  };
}

/** The smallest gap among the arms' figures that is worth showing. */
function finestGap(arms) {
  const means = arms.map((arm) => arm.mean).filter((mean) => mean != null);
  const widths = arms.map(({ lower, upper }) => (lower == null || upper == null ? 0 : upper - lower));
  const narrowest = Math.min(...widths.filter((width) => width > 0));
  const spread = means.length ? Math.max(...means) - Math.min(...means) : 0;
  if (narrowest === Infinity) return spread || Math.abs(means[0] ?? 0) || 1;
  return Math.min(narrowest, Math.max(spread, narrowest / 10));
}

/** What an action's value is called. */
export function valueName(action, { isTotal, measure }) {
  if (isTotal || action.length === 1) return measure;
  return measure === "rate" ? "summed rate" : "total";
}

/** Compares by `figureOf`, rising if `sign` is 1 and falling if −1, with unknown values last. */
export const ordered = (figureOf, sign) => (first, second) => {
  const [a, b] = [figureOf(first), figureOf(second)];
  return a == null || b == null ? Number(a == null) - Number(b == null) : sign * (a - b);
};

export const bestFirst = (standing) => ordered((item) => item.mean, -standing.direction);

export const isInPlay = (arm) => arm.role !== "retired" && arm.role !== "unused";

export const isContender = (item) => item.role === "leader" || item.role === "challenger";
