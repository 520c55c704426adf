// What has been typed for a new experiment, and the definition that it makes.

import { armsOf, blankArm } from "../common/arm-rows.js";
import { numberOf } from "../common/fields.js";
import { tidy } from "../common/format.js";
import { factorOf, HOUR, metricFrom, toleranceFrom } from "../common/measures.js";
import { asJson, parseJson } from "../shell/json.js";
import { kept } from "../shell/storage.js";

const DAY = 24 * HOUR;
const saved = kept("pfws.draft");

/** With no prototype, since an arm can have any name. */
export const newGuesses = (means = {}) => ({ means: Object.assign(Object.create(null), means) });

/**
 * What only the user can know is left blank: the window, a cap, and the smallest lift that matters.
 * With `json`, that text is the definition, and the form's fields rest.
 */
export const newDraft = (team) => ({
  json: null,
  id: team ? `${team}.` : "",
  // Made here, since with an id from the service a second try would make a second experiment.
  spareId: `${team ? `${team}.` : ""}x${Math.random().toString(16).slice(2, 14)}`,
  kind: "one",
  m: "2",
  links: "one way",
  arms: [{ name: "control", isBaseline: true }, blankArm()],
  hasCosts: false,
  hasPayloads: false,
  model: "bernoulli",
  low: "0",
  goal: "maximize",
  feedback: "total",
  reports: "some",
  silence: "0",
  aggregate: "sum",
  confidence: "95",
  toleranceKind: "relative",
  ties: "baseline",
  days: "7",
  traffic: "100",
  guardrails: [],
  metrics: [],
  attributes: [],
  guesses: newGuesses(),
});

export function savedDraft(team) {
  const draft = { ...newDraft(team), ...JSON.parse(saved.get()) };
  return { ...draft, guesses: { ...draft.guesses, ...newGuesses(draft.guesses.means) } };
}

/** So that it outlasts a reload. Null forgets it. */
export const saveDraft = (draft) => saved.set(draft && JSON.stringify(draft));

/** Goes to the form with a definition to check, edit and create. What was typed stays under it. */
export function openDraft(definition, team) {
  saveDraft({ ...savedDraft(team), json: asJson(definition), guesses: newGuesses() });
  location.hash = "#/new";
}

export const hasWindow = ({ reports }) => reports === "some";

export const baselineOf = ({ arms, kind }) =>
  armsOf(
    arms.filter((arm) => arm.isBaseline),
    kind,
  ).map((arm) => arm.name);

export function structureOf({ kind, m, source, target, links }) {
  if (kind === "one") return { kind: "top_m", m: 1 };
  if (kind === "top_m") return { kind, m: numberOf(m) };
  if (kind !== "path") return { kind };
  return { kind, source: source?.trim(), target: target?.trim(), directed: links === "one way" };
}

function rewardOf({ model, low, high, sigma }) {
  if (model === "bounded") return { model, low: numberOf(low), high: numberOf(high), clip: true };
  return model === "gaussian" ? { model, sigma: numberOf(sigma) } : { model };
}

function outcomesOf(draft) {
  if (!hasWindow(draft)) return {};
  const isRate = draft.model === "bernoulli";
  const metric = draft.metric?.trim() || undefined;
  const window = {
    seconds: numberOf(draft.windowHours, HOUR),
    default_reward: numberOf(draft.silence),
    aggregate: metric && !isRate ? draft.aggregate : undefined,
  };
  return { window, metric };
}

function guardrailFrom(typed, draft) {
  const { name, ...metric } = metricFrom(typed, hasWindow(draft));
  return { metric: name, ...metric, tolerance: numberOf(typed.tolerance, factorOf(typed.model)) };
}

const ifAny = (items) => (items.length ? items : undefined);

function fromForm(draft) {
  const baseline = baselineOf(draft);
  const attributes = ifAny(draft.attributes.map(({ name, kind }) => [name.trim(), kind]));
  return {
    id: draft.id.trim() || undefined,
    description: draft.description?.trim() || undefined,
    structure: structureOf(draft),
    arms: armsOf(draft.arms, draft.kind, { ...draft, hasSigmas: draft.model === "gaussian" }),
    baseline: ifAny(baseline) ?? null,
    reward: rewardOf(draft),
    goal: draft.goal,
    feedback: draft.kind === "one" ? undefined : draft.feedback,
    ...outcomesOf(draft),
    delta: tidy((100 - draft.confidence) / 100),
    ...toleranceFrom(draft),
    ties: baseline.length && draft.epsilon > 0 ? draft.ties : undefined,
    max_rounds: numberOf(draft.budget),
    max_cost: draft.hasCosts ? numberOf(draft.maxCost) : undefined,
    min_duration_seconds: numberOf(draft.days, DAY),
    traffic: numberOf(draft.traffic, 0.01),
    holdout: numberOf(draft.holdout, 0.01) || undefined,
    guardrails: ifAny(draft.guardrails.map((typed) => guardrailFrom(typed, draft))),
    metrics: ifAny(draft.metrics.map((typed) => metricFrom(typed, hasWindow(draft)))),
    attributes: attributes && Object.fromEntries(attributes),
  };
}

/** Throws if the JSON is not an object. */
export function definitionOf(draft) {
  const definition = draft.json === null ? fromForm(draft) : parseDefinition(draft.json);
  return { ...definition, id: definition.id ?? draft.spareId };
}

export function parseDefinition(text) {
  let value;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new Error(`That is not JSON: ${error.message}`);
  }
  if (value?.constructor !== Object) throw new Error("A definition is a JSON object, in braces.");
  return value;
}
