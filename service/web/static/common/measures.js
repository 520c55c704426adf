// The fields for a tolerance and for a metric, which a new experiment and a running one both take.

import { field, input, numberInput, numberOf, positiveInput, row, select } from "./fields.js";

export const HOUR = 3_600;
export const MOST_HOURS = 366 * 24;
export const GOALS = Object.entries({ maximize: "Higher is better", minimize: "Lower is better" });
const TOLERANCES = Object.entries({ relative: "A share of the baseline’s value", absolute: "An amount" });
const VALUES = Object.entries({ bernoulli: "Yes or no", bounded: "Amounts, added up" });

/** What turns a typed figure into a reward. Rates are typed as percentages. */
export const factorOf = (model = "bernoulli") => (model === "bernoulli" ? 0.01 : 1);

/** For `typed.epsilon` and `typed.toleranceKind`, in the units of `typed.model`. */
export function toleranceFields(typed, hasBaseline) {
  const isRelative = typed.toleranceKind === "relative";
  const unit = isRelative ? ", in %" : typed.model === "bernoulli" ? ", in points" : "";
  const fault = isRelative && !hasBaseline && "A share needs a baseline. Tick one, or give an amount.";
  return [
    field(
      `Smallest lift that matters${unit}`,
      numberInput(typed, "epsilon", { min: 0, max: unit ? 100 : null, required: true }),
      "This is the tolerance. A larger one ends the test sooner. With 0, a tie never ends.",
    ),
    (hasBaseline || isRelative) && field("Given as", select(typed, "toleranceKind", TOLERANCES, { fault })),
  ];
}

/** One of a definition's two fields for a tolerance. */
export const toleranceFrom = ({ epsilon, toleranceKind, model }) =>
  toleranceKind === "relative"
    ? { relative_epsilon: numberOf(epsilon, 0.01) || undefined }
    : { epsilon: numberOf(epsilon, factorOf(model)) };

export const blankMetric = (goal) => ({ name: "", event: "", hours: "", model: "bernoulli", cap: "", goal });

/** `hasWindow` is whether the experiment has one. `fault` is the name's. */
export const metricFields = (typed, hasWindow, fault) => [
  row(
    field("Name", input(typed, "name", { required: true, maxlength: 200, fault })),
    field("Its event", input(typed, "event", { maxlength: 200 }), "If blank, its name."),
    field(
      "Its window, in hours",
      positiveInput(typed, "hours", { max: MOST_HOURS }),
      hasWindow ? "If blank, the experiment’s." : "If blank, your code must send one value for every visitor, even 0.",
    ),
  ),
  row(
    field("Its values", select(typed, "model", VALUES)),
    typed.model === "bounded" && field("Cap for a visitor", positiveInput(typed, "cap", { required: true })),
    field("Its goal", select(typed, "goal", GOALS)),
  ),
];

export function metricFrom({ name, event, model, cap, goal, hours }, hasWindow) {
  const isAmount = model === "bounded";
  return {
    name: name.trim(),
    event: event.trim() || undefined,
    reward: isAmount ? { model, low: 0, high: numberOf(cap), clip: true } : { model },
    aggregate: hasWindow || hours > 0 ? (isAmount ? "sum" : "max") : undefined,
    goal,
    window_seconds: numberOf(hours, HOUR),
  };
}
