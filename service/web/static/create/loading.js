// Fills a draft from a file. What a file does not say is left for the user to choose.

import { blankArm, readArmsFile } from "../common/arm-rows.js";
import { plural, tidy } from "../common/format.js";
import { factorOf } from "../common/measures.js";
import { asJson } from "../shell/json.js";
import { newGuesses, parseDefinition } from "./draft.js";

const NETWORKS = ["path", "spanning_tree", "matching"];

/** A JSON definition or plan, or a CSV file of arms. Returns sentences on how it was read. */
export async function loadFile(draft, file) {
  const isJson = /\.json$/i.test(file.name) || (await file.slice(0, 256).text()).trim().startsWith("{");
  return isJson ? takeJson(draft, parseDefinition(await file.text())) : takeArms(draft, await readArmsFile(file));
}

function takeJson(draft, content) {
  const definition = content.definition ?? content;
  const factor = factorOf(definition.reward?.model);
  draft.json = asJson(definition);
  draft.guesses = {
    ...guessesOf(content.means ?? {}, factor),
    intercept: asTyped(content.intercept, factor),
    sigma: asTyped(content.sigmas, factor),
    explained: asTyped(content.explained, 0.01),
    visitors: asTyped(content.visitors_per_day, 1),
  };
  return ["The file is the definition, as it stands below."];
}

function takeArms(draft, { rows, means }) {
  const kind = kindFor(rows[0], draft.kind);
  const control = kind === "one" && rows.find((row) => row.name === "control");
  if (control) control.isBaseline = true;
  else if (!draft.epsilon) draft.toleranceKind = "absolute";
  const { factor, remark } = readingOf(Object.values(means), draft.model);
  Object.assign(draft, {
    json: null,
    kind,
    arms: rows.length > 1 ? rows : [...rows, blankArm()],
    hasCosts: rows.some((row) => row.cost),
    hasPayloads: rows.some((row) => row.payload),
    guesses: { ...guessesOf(means, factor), visitors: draft.guesses.visitors },
  });
  return [
    `The file has ${plural(rows.length, "arm")}.`,
    kind === "slots" && "They have slots, so the test finds one for each slot.",
    kind === "" && "They are the links of a network. Choose what to find in it.",
    control ? "The baseline is control." : "Tick the baseline, if there is one.",
    remark,
    rows.some((row) => row.sigma) && "Its sigmas apply only if the outcome is a bell-shaped number.",
  ].filter(Boolean);
}

/** Blank for a network, whose links do not say what to look for. */
function kindFor(arm, chosen) {
  if (arm.slot) return "slots";
  if (arm.source) return NETWORKS.includes(chosen) ? chosen : "";
  return chosen === "top_m" ? chosen : "one";
}

/** The form's fields are percentages where the outcome is yes or no, and a file's means may be either. */
function readingOf(means, model) {
  if (!means.length) return { factor: 1, remark: "It gave no guesses, which take a mean column of plain numbers." };
  if (model !== "bernoulli") return { factor: 1, remark: "Its means are the guesses below." };
  const areWithin = (most) => means.every((mean) => mean >= 0 && mean <= most);
  const largest = Math.max(...means);
  if (!areWithin(100)) {
    return { factor: 1, remark: "Its means cannot be rates. Choose the outcome that they measure." };
  }
  const factor = areWithin(1) ? 0.01 : 1;
  const example = `${largest} is ${asTyped(largest, factor)}%`;
  return {
    factor,
    remark: `Its means are taken as rates, so ${example}. If they are amounts, change the outcome and load it again.`,
  };
}

const asTyped = (value, factor) => (typeof value === "number" ? `${tidy(value / factor)}` : "");

const guessesOf = (means, factor) =>
  newGuesses(Object.fromEntries(Object.entries(means).map(([name, mean]) => [name, asTyped(mean, factor)])));
