// The faults of a draft that no single field can show, in the form's words, by the field to mend.

import { armsOf } from "../common/arm-rows.js";
import { numberOf } from "../common/fields.js";
import { asSentence, count, exact } from "../common/format.js";
import { isWholeAction } from "../common/picker.js";
import { baselineOf, structureOf } from "./draft.js";

const ID = /^[\w-][\w.~-]{0,63}$/;
export const ID_TAKEN = "An experiment has this id already. Find it in the list, or choose another.";
export const NEEDS_BASELINE = "This needs a baseline. Tick one among the arms.";

export function faultsOf(draft, team) {
  const [arms, baseline] = [armsOf(draft.arms, draft.kind), baselineOf(draft)];
  const isPartial = baseline.length > 0 && !isWholeAction(arms, new Set(baseline), structureOf(draft));
  const notANode = (node) =>
    node?.trim() && !arms.some(({ source, target }) => [source, target].includes(node.trim()))
      ? "No arm starts or ends at this node."
      : null;
  return {
    id: idFault(draft.id.trim(), team),
    m: arms.length > 1 && draft.m >= arms.length && `Choose fewer than all ${count(arms.length)} arms.`,
    source: notANode(draft.source),
    target:
      draft.target && draft.target === draft.source ? "Choose another node than the first." : notANode(draft.target),
    arms: isPartial && partialBaseline(draft),
    high: numberOf(draft.high) <= numberOf(draft.low) && "The cap must be above the lowest value.",
    silence: silenceFault(draft),
    traffic: !baseline.length && draft.traffic !== "" && draft.traffic < 100 && NEEDS_BASELINE,
    holdout: !baseline.length && draft.holdout > 0 && NEEDS_BASELINE,
  };
}

function idFault(id, team) {
  if (team && id && !(id.startsWith(`${team}.`) && id !== `${team}.`)) return `Enter ${team}. and then a name.`;
  return id && !ID.test(id) && "Use at most 64 letters, digits and . _ - ~, with no spaces or accents.";
}

function partialBaseline({ kind, m }) {
  const whole = { one: "one arm", top_m: `${m} arms`, slots: "one arm in each slot" }[kind];
  return `For the baseline, tick ${whole ?? "the arms of one whole path, tree or matching"}, or tick none.`;
}

function silenceFault({ model, silence, low, high }) {
  const [value, least, most] = [silence, low, high].map((text) => numberOf(text));
  if (model === "bernoulli") return value !== 0 && value !== 1 && "Enter 0 for no, or 1 for yes.";
  const isOutside = model === "bounded" && least < most && (value < least || value > most);
  return isOutside && `Enter a number from ${exact(least)} to ${exact(most)}.`;
}

/** For what only the service can tell. Null if its refusal is about no field of the form. */
export function faultsIn({ code, message }, draft) {
  if (code === "experiment_exists") return { id: ID_TAKEN };
  if (code !== "invalid_definition" && code !== "invalid_request") return null;
  if (message.startsWith("baseline")) return { arms: partialBaseline(draft) };
  if (message.startsWith("max_cost")) return { maxCost: "It must pay for the dearest choice at least once." };
  if (message.includes("only one action")) return { arms: "These arms leave only one choice. Add an alternative." };
  if (message.includes("is unreachable")) {
    return { target: "No path leads here from the first node. Check which way the links go." };
  }
  if (message.includes("measured one by one")) {
    return { arms: "These make too many combinations to measure. Use fewer arms, or an outcome for each arm." };
  }
  const [, cause] = message.match(/^(?:arms|structure)[^ ]*: (.*)/s) ?? [];
  return cause ? { arms: asSentence(cause) } : null;
}
