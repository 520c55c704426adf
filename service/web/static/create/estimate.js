// An estimate of a new experiment's length, from guesses of its means.

import { field, numberInput, numberOf, row } from "../common/fields.js";
import { duration, roughly } from "../common/format.js";
import { action, name, note } from "../common/parts.js";
import { html } from "../shell/dom.js";
import { factorOf } from "./draft.js";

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

export function planRequest(definition, guesses) {
  const factor = factorOf(definition.reward?.model);
  const isTotal = definition.feedback === "total";
  const meanOf = (arm) => numberOf(guesses.means[arm], factor) ?? (isTotal ? 0 : undefined);
  return {
    definition,
    means: Object.fromEntries(namesOf(definition).map((arm) => [arm, meanOf(arm)])),
    intercept: isTotal ? numberOf(guesses.intercept, factor) : undefined,
    sigmas: needsSigma(definition) ? numberOf(guesses.sigma) : undefined,
    visitors_per_day: numberOf(guesses.visitors),
  };
}

export function guessFields(definition, guesses) {
  if (!canEstimate(definition)) return note(`An estimate takes at most ${MOST_ARMS} arms. Use pfws simulate.`);
  const isRate = (definition.reward?.model ?? "bernoulli") === "bernoulli";
  const isTotal = definition.feedback === "total";
  const [mean, effect] = isRate ? ["rate, in %", "points"] : ["mean", "the outcome’s units"];
  const guess = (arm) =>
    html(
      "label",
      { class: "field", "data-key": arm },
      name(arm),
      numberInput(guesses.means, arm, { placeholder: isTotal && "0" }),
    );
  return [
    row(
      field("Visitors a day", numberInput(guesses, "visitors", { min: 0 }), "To give the length in days."),
      isTotal && field(`Today’s ${mean}`, numberInput(guesses, "intercept")),
      needsSigma(definition) && field("Expected standard deviation", numberInput(guesses, "sigma", { min: 0 })),
    ),
    html(
      "fieldset",
      {},
      html("legend", {}, isTotal ? `Guess what each arm adds to that, in ${effect}` : `Guess each arm’s ${mean}`),
      html("div", { class: "guesses" }, namesOf(definition).map(guess)),
    ),
  ];
}

export function planResult(plan, { sampler, guardrails }) {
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
      : html("p", {}, plan.explanation),
    length && plan.budget_warning && html("p", { class: "caveat" }, plan.budget_warning),
  );
}
