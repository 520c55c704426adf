// An estimate of a new experiment's length, from guesses of its means.

import { field, numberInput, numberOf, positiveInput, row } from "../common/fields.js";
import { duration, roughly } from "../common/format.js";
import { factorOf } from "../common/measures.js";
import { action, caveat, note } from "../common/parts.js";
import { html } from "../shell/dom.js";

const MOST_ARMS = 500; // that a plan takes
const DAY = 86_400;

/** JSON that is being typed can hold anything. */
function namesOf({ arms }) {
  const names = Array.isArray(arms) ? arms.map((arm) => arm?.name ?? arm) : [];
  return [...new Set(names.filter((text) => text && typeof text === "string"))];
}

export const canEstimate = (definition) => namesOf(definition).length <= MOST_ARMS;

const needsSigma = ({ reward, arms }) =>
  reward?.model === "bounded" || (reward?.model === "gaussian" && !reward.sigma && !arms?.[0]?.sigma);

const hasAttributes = ({ attributes }) => Object.keys(attributes ?? {}).length > 0;

export function planRequest(definition, guesses) {
  const factor = factorOf(definition.reward?.model);
  const isTotal = definition.feedback === "total";
  const meanOf = (arm) => numberOf(guesses.means[arm], factor) ?? (isTotal ? 0 : undefined);
  return {
    definition,
    means: Object.fromEntries(namesOf(definition).map((arm) => [arm, meanOf(arm)])),
    intercept: isTotal ? numberOf(guesses.intercept, factor) : undefined,
    sigmas: needsSigma(definition) ? numberOf(guesses.sigma) : undefined,
    explained: hasAttributes(definition) ? numberOf(guesses.explained, 0.01) : undefined,
    visitors_per_day: numberOf(guesses.visitors),
  };
}

export function guessFields(definition, guesses) {
  if (!canEstimate(definition)) return note(`An estimate takes at most ${MOST_ARMS} arms. Use pfws simulate.`);
  const isRate = (definition.reward?.model ?? "bernoulli") === "bernoulli";
  const isTotal = definition.feedback === "total";
  const [mean, effect] = isRate ? ["rate, in %", "points"] : ["mean", "the outcome’s units"];
  const { low: min, high: max } = isRate ? { low: 0, high: 100 } : definition.reward;
  const level = { min, max, required: true };
  const guess = (arm) => field(arm, numberInput(guesses.means, arm, isTotal ? { placeholder: "0" } : level));
  return [
    row(
      field("Visitors a day", positiveInput(guesses, "visitors"), "To give the length in days."),
      isTotal && field(`Today’s ${mean}`, numberInput(guesses, "intercept", level)),
      needsSigma(definition) &&
        field(
          "Expected standard deviation",
          positiveInput(guesses, "sigma", { required: definition.reward.model === "gaussian" }),
        ),
      hasAttributes(definition) &&
        field(
          "What the attributes explain, in %",
          numberInput(guesses, "explained", { min: 0, max: 99 }),
          "Of the outcome’s variance. If blank, nothing.",
        ),
    ),
    html(
      "fieldset",
      {},
      html("legend", {}, isTotal ? `Guess what each arm adds to that, in ${effect}` : `Guess each arm’s ${mean}`),
      html("div", { class: "guesses" }, namesOf(definition).map(guess)),
    ),
  ];
}

/** The service's refusals of guesses name its own fields, and give rates as fractions. */
export function inFormWords(error) {
  if (error.message.startsWith("means")) {
    error.message = "By these guesses, some choice would be outside the outcome’s range.";
  } else if (error.message.startsWith("explained")) {
    error.message = "Attributes cannot shorten this kind of test. Leave what they explain blank.";
  }
  throw error;
}

function whyNoLength({ allocation }) {
  const cause = allocation ? "the test would take too long to work out" : "the best choices tie";
  return `By these guesses ${cause}. Raise the smallest lift that matters, or guess a wider gap.`;
}

/** The service gives its advice in the API's names. */
const budgetWarning = (text) =>
  text.replace(/Raise max_\w+ or epsilon/, "Raise the budget or the smallest lift that matters");

export function planResult(plan, definition) {
  const { sampler, guardrails } = definition;
  const [rounds, days, cost] = ["rounds", "days", "cost"].map(
    (what) => plan[`${sampler === "uniform" ? "uniform" : "expected"}_${what}`],
  );
  const [own, even] = cost == null ? [rounds, plan.uniform_rounds] : [cost, plan.uniform_cost];
  const length =
    rounds != null && `About ${roughly(rounds)} rounds${days == null ? "" : `, or ${duration(days * DAY, roughly)}`}`;
  return html(
    "div",
    { class: "plan", "data-key": "plan" },
    html(
      "p",
      { class: "value" },
      length || "No length can be given",
      cost != null && `, at a cost of ${roughly(cost)}`,
    ),
    length
      ? note(
          ["That is if your guesses are right, and ", action(plan.best_action), " is the best. "],
          "Some runs take twice as long, and half the gap takes about four times the rounds.",
          even > 1.1 * own && ` An even split would ${cost == null ? "take" : "cost"} about ${roughly(even)}.`,
          guardrails?.length > 0 && " Confirming a winner’s guardrails can take longer.",
        )
      : html("p", {}, whyNoLength(plan)),
    length && plan.budget_warning && caveat(budgetWarning(plan.budget_warning)),
  );
}
