// Where each arm stands in one experiment's view: what the panels share.

import { meanFormat } from "./format.js";

const LEADER_LABELS = { decided: "Decision", inconclusive: "Ahead at the end" };

export function standingOf(view) {
  const leader = new Set(view.leader);
  // Before the first reward, the challenger is an accident of the arms' order.
  const challenger = new Set(view.leader && view.challenger);
  const unused = new Set(view.unused_arms);
  const direction = view.definition.goal === "minimize" ? -1 : 1;

  function roleOf(name) {
    if (leader.has(name)) return "leader";
    if (challenger.has(name)) return "challenger";
    return unused.has(name) ? "unused" : "other";
  }

  const arms = view.arms.map((estimate, index) => ({
    ...view.definition.arms[index],
    ...estimate,
    role: roleOf(estimate.name),
  }));
  return {
    arms,
    byName: new Map(arms.map((arm) => [arm.name, arm])),
    leader,
    challenger,
    direction,
    better: direction > 0 ? "higher" : "lower",
    formatMean: meanFormat(arms),
    labels: {
      leader: LEADER_LABELS[view.status] ?? "Ahead so far",
      challenger: "Challenger",
      unused: "Unused",
    },
  };
}

/** Compares by `valueOf`, rising if `sign` is 1 and falling if −1, with unknown values last. */
export const ordered = (valueOf, sign) => (first, second) => {
  const [a, b] = [valueOf(first), valueOf(second)];
  return a == null || b == null ? (a == null) - (b == null) : sign * (a - b);
};

export const bestFirst = (standing) => ordered((item) => item.mean, -standing.direction);

export const isContender = (item) => item.role === "leader" || item.role === "challenger";

/** The sum of the arms' means, or null if one is unknown. */
export function totalOf(names, standing) {
  const means = names.map((name) => standing.byName.get(name).mean);
  return means.includes(null) ? null : means.reduce((sum, mean) => sum + mean, 0);
}
