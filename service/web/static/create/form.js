// The fields of a new experiment.

import { armRows } from "../common/arm-rows.js";
import { checkbox, field, input, numberInput, row, select } from "../common/fields.js";
import { button, card, note } from "../common/parts.js";
import { html } from "../shell/dom.js";
import { setModel } from "./draft.js";

const KINDS = Object.entries({
  one: "One winner: an A/B test, or A/B/n",
  top_m: "The best few of the arms",
  slots: "One for each slot: a multivariate test",
  path: "A path through a network",
  spanning_tree: "A spanning tree",
  matching: "A matching",
});
const MODELS = Object.entries({
  bernoulli: "Yes or no: a click, a purchase",
  bounded: "A number with a range or a cap: revenue, time",
  gaussian: "A bell-shaped number",
});
export const GOALS = Object.entries({ maximize: "Higher is better", minimize: "Lower is better" });
const FEEDBACKS = Object.entries({ total: "One for the whole combination", arms: "One for each arm" });
const LINKS = Object.entries({ "one way": "From source to target", "both ways": "Both ways" });
const TOLERANCES = Object.entries({ absolute: "An amount", relative: "A share of the baseline’s value" });
const TIES = Object.entries({ baseline: "Keep the baseline", change: "Take a variant that is no worse" });
const MOST_GUARDRAILS = 10;

export const formCards = (draft, redraw) => [
  comparing(draft, redraw),
  measuring(draft),
  stopping(draft),
  protecting(draft, redraw),
];

function comparing(draft, redraw) {
  const pattern = "[A-Za-z0-9_\\-][A-Za-z0-9._~\\-]{0,63}";
  return card(
    "comparing",
    "What to compare",
    row(
      field(
        "Id",
        input(draft, "id", { pattern, placeholder: draft.spareId, autocapitalize: "off" }),
        "Letters, digits and . _ - ~. Your code uses it.",
      ),
      field("Description", input(draft, "description", { maxlength: 2000 })),
    ),
    row(
      field("What to find", select(draft, "kind", KINDS)),
      draft.kind === "top_m" && field("How many", numberInput(draft, "m", { min: 1, step: 1, required: true })),
      draft.kind === "path" && [
        field("From the node", input(draft, "source", { required: true })),
        field("To the node", input(draft, "target", { required: true })),
        field("Links go", select(draft, "links", LINKS)),
      ],
    ),
    armRows(draft.arms, draft.kind, redraw, {
      baseline: draft.kind === "one" ? "one" : "many",
      hasCosts: draft.hasCosts,
    }),
    note(
      "An arm is one variant. The baseline is what you have today: the lift is measured against it, and it is served during a pause.",
    ),
    field(
      "Each try has a cost",
      checkbox(draft, "hasCosts"),
      "Such as the price of a call to a model. The test then aims for the least spend, and not the fewest rounds.",
    ),
  );
}

function measuring(draft) {
  const model = select(draft, "model", MODELS);
  model.oninput = ({ target }) => setModel(draft, target.value);
  return card(
    "measuring",
    "What to measure",
    row(
      field(
        "The outcome",
        model,
        draft.model === "gaussian" && "Not for revenue, or anything with rare huge values: give those a cap.",
      ),
      field("Goal", select(draft, "goal", GOALS)),
      draft.kind !== "one" && field("Outcomes in a visit", select(draft, "feedback", FEEDBACKS)),
    ),
    draft.model === "bounded" &&
      row(
        field("Lowest value", numberInput(draft, "low", { required: true })),
        field("Highest value", numberInput(draft, "high", { required: true })),
      ),
    draft.model === "bounded" &&
      field(
        "Cap the values",
        checkbox(draft, "clip"),
        "One beyond the range then counts as its nearer end, and is not refused.",
      ),
    draft.model === "gaussian" &&
      row(
        field(
          "Standard deviation",
          numberInput(draft, "sigma", { min: 0 }),
          "If blank, the guarantee is only approximate, and each arm needs many rewards. A cap is proven, and often quicker.",
        ),
      ),
    row(
      field(
        "Window, in hours",
        numberInput(draft, "windowHours", { min: 0 }),
        "How long to wait for an outcome. If blank, your code must report every one.",
      ),
      draft.windowHours > 0 && [
        field("Silence counts as", numberInput(draft, "silence", { required: true })),
        field(
          "Event",
          input(draft, "metric", { placeholder: "purchase" }),
          "Optional: for outcomes that another system sends.",
        ),
      ],
    ),
  );
}

const hasBaseline = ({ arms }) => arms.some((arm) => arm.isBaseline);

/** For `state.epsilon` and `state.toleranceKind`. Only a baseline allows a relative one. */
export function toleranceFields(state, canBeRelative) {
  const isRelative = state.toleranceKind === "relative";
  const label = isRelative ? "Tolerance, in %" : state.model === "bernoulli" ? "Tolerance, in points" : "Tolerance";
  return [
    field(
      label,
      numberInput(state, "epsilon", { min: 0 }),
      "A difference too small to matter. Without one, a tie never ends.",
    ),
    (canBeRelative || isRelative) && field("Given as", select(state, "toleranceKind", TOLERANCES)),
  ];
}

const stopping = (draft) =>
  card(
    "stopping",
    "When to stop",
    row(
      field("Confidence, in %", numberInput(draft, "confidence", { min: 50, max: 99.9999, required: true })),
      toleranceFields(draft, hasBaseline(draft)),
      hasBaseline(draft) && draft.epsilon > 0 && field("In a tie", select(draft, "ties", TIES)),
      field(
        "Budget, in rounds",
        numberInput(draft, "budget", { min: 1, step: 1 }),
        "Optional. A round is one visitor.",
      ),
      draft.hasCosts &&
        field(
          "Budget for costs",
          numberInput(draft, "maxCost", { min: 0 }),
          "Optional. In the unit of the arms’ costs.",
        ),
      field(
        "Shortest run, in days",
        numberInput(draft, "days", { min: 0, max: 366 }),
        "Optional. A week sees every weekday.",
      ),
    ),
  );

function protecting(draft, redraw) {
  const { guardrails } = draft;
  const edit = (how) => () => {
    how();
    redraw();
  };
  const guardrail = (one, index) =>
    row(
      field(`Metric of guardrail ${index + 1}`, input(one, "metric", { required: true, placeholder: "refund" })),
      field("Its goal", select(one, "goal", GOALS)),
      field("May worsen by, in points", numberInput(one, "tolerance", { min: 0, required: true })),
      button(
        "Remove",
        edit(() => guardrails.splice(index, 1)),
        { class: "beside" },
      ),
    );
  return card(
    "protecting",
    "How to limit the risk",
    row(
      field(
        "Traffic, in %",
        numberInput(draft, "traffic", { min: 0, max: 100, required: true }),
        "The others get the baseline. You can raise it later.",
      ),
      field(
        "Holdout, in %",
        numberInput(draft, "holdout", { min: 0, max: 99 }),
        "Optional. They keep the baseline, to confirm the lift and to watch guardrails after the decision.",
      ),
    ),
    html("div", { class: "stack" }, guardrails.map(guardrail)),
    html(
      "div",
      { class: "presets" },
      guardrails.length < MOST_GUARDRAILS &&
        button(
          "Add a guardrail",
          edit(() => guardrails.push({ goal: "minimize" })),
        ),
      note(
        "A yes-or-no metric, such as refunds. It needs a baseline. A variant that harms it is dropped, and a winner must be within its tolerance.",
      ),
    ),
  );
}
