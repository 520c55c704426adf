// What the experiment was asked, in words.

import { capitalized, confidence, cost, duration, exact, exactShare, moment, plural } from "../common/format.js";
import { action, card, chips, listed, name, note } from "../common/parts.js";
import { toleranceOf } from "../common/units.js";
import { commandButton } from "../manage/toolbar.js";
import { html } from "../shell/dom.js";
import { isFactorial } from "./standing.js";

const GUARANTEES = {
  proven: "Proven, if the rewards fit the model",
  conditional: "Conditional: see the answer above",
  asymptotic: "Asymptotic: a normal approximation",
  heuristic: "Heuristic: unproven",
};
const METHODS = {
  randomised: "Randomised: cycles and trends cancel out",
  pooled: "Pooled: the means must stay put",
};

export function setupPanel(context) {
  const { view, standing } = context;
  const { delta, window, ...definition } = view.definition;
  const { guarantee } = view.decision ?? view.evidence;
  const attributes = Object.entries(definition.attributes);
  const facts = {
    Goal: `${capitalized(definition.goal)}: ${standing.better} is better`,
    Baseline: definition.baseline && action(definition.baseline),
    "Confidence asked": `${confidence(delta)} (delta ${exact(delta)})`,
    Tolerance: toleranceOf(definition) ?? "None",
    Ties: toleranceOf(definition) && definition.baseline && `Go to the ${definition.ties}`,
    Guarantee: GUARANTEES[guarantee] ?? guarantee,
    Rewards: rewardsOf(definition),
    Feedback: feedbackOf(definition),
    Metric: definition.metric && name(definition.metric),
    Method: METHODS[view.method] ?? view.method,
    Sampler: definition.sampler,
    Exploration: definition.exploration && `Samples from a ${definition.exploration.kind} structure`,
    Window: window && `${duration(window.seconds)}, then silence counts as ${exact(window.default_reward)}`,
    "Shortest run": definition.min_duration_seconds > 0 && duration(definition.min_duration_seconds),
    Budget: definition.max_rounds && plural(definition.max_rounds, "round"),
    "Budget for costs": definition.max_cost && cost(definition.max_cost),
    Traffic: `${exactShare(definition.traffic)} of new visitors`,
    Attributes: attributes.length > 0 && listed(attributes.map(([attribute, kind]) => [name(attribute), ` (${kind})`])),
    Note: view.notes.join(" "),
    Created: moment(view.created_at),
    "Unused arms": view.unused_arms.length > 0 && [
      chips(view.unused_arms, "unused", 6),
      note("They are in no feasible action, and are never played."),
    ],
  };
  const entries = Object.entries(facts)
    .filter(([, fact]) => fact)
    .map(([term, fact]) => html("div", { "data-key": term }, html("dt", {}, term), html("dd", {}, fact)));
  return card("setup", "Setup", html("dl", {}, entries), commandButton("definition", context, { isAdvised: false }));
}

function feedbackOf(definition) {
  if (definition.feedback !== "total") return "A reward for each arm";
  return `One reward for the whole action; ${isFactorial(definition) ? "a factorial test" : "each is measured on its own"}`;
}

function rewardsOf({ reward, arms }) {
  const traits = [capitalized(reward.model)];
  if (reward.model === "bounded") traits.push(`from ${exact(reward.low)} to ${exact(reward.high)}`);
  if (reward.model === "gaussian") {
    if (arms.some((arm) => arm.sigma)) traits.push("sigma by arm");
    else traits.push(`sigma ${reward.sigma ? exact(reward.sigma) : "estimated"}`);
  }
  return [...traits, ...["clip", "correlated"].filter((option) => reward[option])].join(", ");
}
