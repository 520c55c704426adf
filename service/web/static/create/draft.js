// What has been typed for a new experiment, and the definition that it makes.

import { armsOf, blankArm, readArmsFile } from "../common/arm-rows.js";
import { numberOf } from "../common/fields.js";
import { tidy } from "../common/format.js";

const [HOUR, DAY] = [3_600, 86_400];

/** With `json`, that text is the definition, and the form's fields rest. */
export const newDraft = (team) => ({
  json: null,
  id: team ? `${team}.` : "",
  // Made here, since with an id from the service a second try would make a second experiment.
  spareId: `${team ? `${team}.` : ""}x${Math.random().toString(16).slice(2, 14)}`,
  kind: "one",
  m: "2",
  links: "one way",
  arms: [{ name: "control", isBaseline: true }, blankArm()],
  model: "bernoulli",
  goal: "maximize",
  feedback: "total",
  windowHours: "1",
  silence: "0",
  confidence: "95",
  toleranceKind: "absolute",
  ties: "baseline",
  traffic: "100",
  guardrails: [],
  guesses: { means: Object.create(null) },
});

/** What turns a typed figure into a reward. Rates are typed as percentages. */
export const factorOf = (model = "bernoulli") => (model === "bernoulli" ? 0.01 : 1);

/** One of a definition's two fields for a tolerance, or neither if none is typed. */
export const toleranceFrom = ({ epsilon, toleranceKind, model }) =>
  toleranceKind === "relative"
    ? { relative_epsilon: numberOf(epsilon, 0.01) || undefined }
    : { epsilon: numberOf(epsilon, factorOf(model)) };

function structureOf({ kind, m, source, target, links }) {
  if (kind === "one") return { kind: "top_m", m: 1 };
  if (kind === "top_m") return { kind, m: numberOf(m) };
  if (kind !== "path") return { kind };
  return { kind, source: source?.trim(), target: target?.trim(), directed: links === "one way" };
}

function rewardOf({ model, low, high, clip, sigma }) {
  if (model === "bounded") return { model, low: numberOf(low), high: numberOf(high), clip };
  return model === "gaussian" ? { model, sigma: numberOf(sigma) } : { model };
}

const guardrailOf = ({ metric, goal, tolerance }) => ({
  metric: metric?.trim(),
  reward: { model: "bernoulli" },
  goal,
  tolerance: numberOf(tolerance, 0.01),
});

function fromForm(draft) {
  const baseline = armsOf(
    draft.arms.filter((arm) => arm.isBaseline),
    draft.kind,
  ).map((arm) => arm.name);
  const seconds = numberOf(draft.windowHours, HOUR);
  return {
    id: draft.id.trim() || undefined,
    description: draft.description?.trim() || undefined,
    structure: structureOf(draft),
    arms: armsOf(draft.arms, draft.kind, draft.hasCosts),
    baseline: baseline.length ? baseline : null,
    reward: rewardOf(draft),
    goal: draft.goal,
    feedback: draft.kind === "one" ? undefined : draft.feedback,
    window: seconds && { seconds, default_reward: numberOf(draft.silence) },
    metric: (seconds && draft.metric?.trim()) || undefined,
    delta: tidy((100 - draft.confidence) / 100),
    ...toleranceFrom(draft),
    ties: baseline.length && draft.epsilon > 0 ? draft.ties : undefined,
    max_rounds: numberOf(draft.budget),
    max_cost: draft.hasCosts ? numberOf(draft.maxCost) : undefined,
    min_duration_seconds: numberOf(draft.days, DAY),
    traffic: numberOf(draft.traffic, 0.01),
    holdout: numberOf(draft.holdout, 0.01) || undefined,
    guardrails: draft.guardrails.length ? draft.guardrails.map(guardrailOf) : undefined,
  };
}

/** Throws if the JSON is not an object. The service checks all the rest. */
export function definitionOf(draft) {
  const definition = draft.json === null ? fromForm(draft) : parsed(draft.json);
  return { ...definition, id: definition.id ?? draft.spareId };
}

function parsed(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`That is not JSON: ${error.message}`);
  }
  if (value?.constructor !== Object) throw new Error("A definition is a JSON object, in braces.");
  return value;
}

export const asJson = (definition) => JSON.stringify(definition, null, 2);

/** A JSON definition or plan, or a CSV file of arms, as `pfws create` takes them. */
export async function loadFile(draft, file) {
  const isJson = /\.json$/i.test(file.name) || (await file.slice(0, 256).text()).trim().startsWith("{");
  if (isJson) {
    const content = parsed(await file.text());
    const definition = content.definition ?? content;
    draft.json = asJson(definition);
    draft.guesses = guessesOf(content, definition.reward?.model);
  } else {
    const { arms, means } = await readArmsFile(file);
    Object.assign(draft, { json: null, arms, kind: kindFor(arms, draft.kind), hasCosts: arms.some((arm) => arm.cost) });
    if (Object.values(means).some((mean) => Math.abs(mean) > 1) && draft.model === "bernoulli") {
      setModel(draft, "gaussian");
    }
    draft.guesses = guessesOf({ means }, draft.model);
  }
}

/** A window suits conversions, of which only the ones are reported. */
export function setModel(draft, model) {
  if ((model === "bernoulli") !== (draft.model === "bernoulli")) {
    draft.windowHours = model === "bernoulli" ? "1" : "";
    draft.epsilon = ""; // its unit has changed
  }
  draft.model = model;
}

function kindFor([arm], chosen) {
  if (arm.slot) return "slots";
  if (arm.source) return ["path", "matching"].includes(chosen) ? chosen : "spanning_tree";
  return chosen === "top_m" ? chosen : "one";
}

function guessesOf({ means, intercept, sigmas, visitors_per_day }, model) {
  const typed = (value) => (typeof value === "number" ? `${tidy(value / factorOf(model))}` : "");
  const entries = Object.entries(means ?? {}).map(([name, mean]) => [name, typed(mean)]);
  return {
    means: Object.assign(Object.create(null), Object.fromEntries(entries)),
    intercept: typed(intercept),
    sigma: typed(sigmas),
    visitors: `${visitors_per_day ?? ""}`,
  };
}
