// The fields of a new experiment.

import { armRows } from "../common/arm-rows.js";
import { checkbox, field, input, numberInput, positiveInput, row, select } from "../common/fields.js";
import { blankMetric, GOALS, MOST_HOURS, metricFields, toleranceFields } from "../common/measures.js";
import { button, card, caveat, note } from "../common/parts.js";
import { html } from "../shell/dom.js";
import { NEEDS_BASELINE } from "./checks.js";
import { baselineOf, hasWindow } from "./draft.js";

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
  bounded: "An amount: revenue, time, a rating",
  gaussian: "A bell-shaped number",
});
const FEEDBACKS = Object.entries({ total: "One for the whole combination", arms: "One for each arm" });
const REPORTS = Object.entries({ some: "Only when something happens", all: "For every visitor, even a 0" });
const AGGREGATES = Object.entries({ sum: "Add them up", first: "Take the first", max: "Take the largest" });
const LINKS = Object.entries({ "one way": "From source to target", "both ways": "Both ways" });
const TIES = Object.entries({ baseline: "Keep the baseline", change: "Take a variant that is no worse" });
const ATTRIBUTES = Object.entries({ category: "A category, such as a device", number: "A number, such as past spend" });
const [MOST_METRICS, MOST_ATTRIBUTES] = [10, 20];

/** `faults` are by the draft's keys. */
export const formCards = (draft, faults, redraw) => [
  comparing(draft, faults, redraw),
  measuring(draft, faults),
  stopping(draft, faults),
  protecting(draft, faults, redraw),
  learning(draft, redraw),
];

const hasBaseline = (draft) => baselineOf(draft).length > 0;

function comparing(draft, faults, redraw) {
  const id = input(draft, "id", { placeholder: draft.spareId, autocapitalize: "off", fault: faults.id });
  const kinds = draft.kind ? KINDS : [["", "Choose…"], ...KINDS];
  return card(
    "comparing",
    "What to compare",
    row(
      field("Id", id, "Letters, digits and . _ - ~. Your code uses it."),
      field("Description", input(draft, "description", { maxlength: 2000 })),
    ),
    row(
      field("What to find", select(draft, "kind", kinds, { required: true })),
      draft.kind === "top_m" &&
        field("How many", numberInput(draft, "m", { min: 1, step: 1, required: true, fault: faults.m })),
      draft.kind === "path" && [
        field("From the node", input(draft, "source", { required: true, fault: faults.source })),
        field("To the node", input(draft, "target", { required: true, fault: faults.target })),
        field("Links go", select(draft, "links", LINKS)),
      ],
    ),
    armRows(draft.arms, draft.kind, redraw, { ...draft, hasBaseline: true, fewest: 2, fault: faults.arms }),
    note(
      "An arm is one variant. The baseline is what you have today: the lift is measured against it, and it is served during a pause.",
    ),
    row(
      field("Arms have payloads", checkbox(draft, "hasPayloads"), "Any JSON, which your code gets with the arm."),
      field(
        "Each try has a cost",
        checkbox(draft, "hasCosts"),
        "Such as the price of a call to a model. The test then aims for the least spend, and not the fewest rounds.",
      ),
    ),
  );
}

function measuring(draft, faults) {
  const model = select(draft, "model", MODELS);
  model.oninput = ({ target }) => {
    const isNewUnit = (target.value === "bernoulli") !== (draft.model === "bernoulli");
    if (isNewUnit && draft.toleranceKind === "absolute") draft.toleranceToCheck = draft.epsilon;
    draft.model = target.value;
  };
  return card(
    "measuring",
    "What to measure",
    row(
      field(
        "The outcome",
        model,
        draft.model === "gaussian" && "Not for revenue, or anything with rare huge values: those are amounts.",
      ),
      field("Goal", select(draft, "goal", GOALS)),
      draft.kind !== "one" && field("Outcomes in a visit", select(draft, "feedback", FEEDBACKS)),
    ),
    scaleFields(draft, faults),
    windowFields(draft, faults),
  );
}

function scaleFields(draft, faults) {
  if (draft.model === "bernoulli") return null;
  if (draft.model === "gaussian") {
    return field(
      "Standard deviation",
      positiveInput(draft, "sigma"),
      "If blank, the guarantee is only approximate, and each arm needs many rewards. A cap is proven, and often quicker.",
    );
  }
  return row(
    field("Lowest value", numberInput(draft, "low", { required: true })),
    field(
      "Cap",
      numberInput(draft, "high", { required: true, fault: faults.high }),
      "A larger value counts as this, so that one huge order cannot decide. Choose one that few visitors pass.",
    ),
  );
}

function windowFields(draft, faults) {
  const isRate = draft.model === "bernoulli";
  const rewardsSilence = !isRate && draft.goal === "minimize" && draft.silence !== "" && draft.silence <= 0;
  return [
    row(
      field("Your code reports it", select(draft, "reports", REPORTS)),
      hasWindow(draft) && [
        field(
          "Window, in hours",
          positiveInput(draft, "windowHours", { max: MOST_HOURS, required: true }),
          "How long a visitor may take. A later outcome is lost, so allow for the slow ones: a day is 24.",
        ),
        field("Silence counts as", numberInput(draft, "silence", { required: true, fault: faults.silence })),
      ],
    ),
    hasWindow(draft) && [
      row(
        field(
          "Event",
          input(draft, "metric", { placeholder: "purchase", maxlength: 200 }),
          "Optional: for outcomes that another system sends.",
        ),
        !isRate && draft.metric?.trim() && field("A visitor’s several events", select(draft, "aggregate", AGGREGATES)),
      ),
      rewardsSilence &&
        caveat("Lower is better, so a visitor with no outcome would count as the best. Is that what silence means?"),
    ],
  ];
}

const stopping = (draft, faults) =>
  card(
    "stopping",
    "When to stop",
    row(
      toleranceFields(draft, hasBaseline(draft)),
      hasBaseline(draft) && field("In a tie", select(draft, "ties", TIES)),
    ),
    draft.epsilon > 0 &&
      draft.epsilon === draft.toleranceToCheck &&
      caveat("The outcome has changed, and with it the unit of the smallest lift. Check that figure."),
    row(
      field("Confidence, in %", numberInput(draft, "confidence", { min: 50, max: 99.9999, required: true })),
      field("Shortest run, in days", numberInput(draft, "days", { min: 0, max: 366 }), "A week sees every weekday."),
      field(
        "Budget, in rounds",
        numberInput(draft, "budget", { min: 1, max: 1e15, step: 1 }),
        "Optional. A round is one visitor.",
      ),
      draft.hasCosts &&
        field(
          "Budget for costs",
          positiveInput(draft, "maxCost", { fault: faults.maxCost }),
          "Optional. In the unit of the arms’ costs.",
        ),
    ),
  );

/** A group of fields for each of the `items`, with buttons to add and remove them. */
function repeated(items, redraw, { title, adding, about, most, blank, fields }) {
  const editing = (edit) => () => {
    edit();
    redraw();
  };
  const group = (item, index) =>
    html(
      "fieldset",
      { class: "stack group" },
      html("legend", {}, `${title} ${index + 1}`),
      fields(item),
      button(
        "Remove",
        editing(() => items.splice(index, 1)),
      ),
    );
  return [
    html("div", { class: "stack", "data-key": title }, items.map(group)),
    html(
      "div",
      { class: "presets", "data-key": adding },
      items.length < most &&
        button(
          adding,
          editing(() => items.push(blank())),
        ),
      note(about),
    ),
  ];
}

function nameFault(item, all) {
  const first = all.find((other) => other.name.trim() === item.name.trim());
  return item.name.trim() !== "" && first !== item && "This name is used above.";
}

function protecting(draft, faults, redraw) {
  function guardrailFields(typed) {
    const [unit, range] = typed.model === "bernoulli" ? [", in points", 100] : ["", Number(typed.cap) || Infinity];
    const fault = typed.tolerance >= range && `Enter a number below ${range}, or nothing could harm it.`;
    return [
      metricFields(typed, hasWindow(draft), hasBaseline(draft) ? nameFault(typed, draft.guardrails) : NEEDS_BASELINE),
      field(
        `May worsen by${unit}`,
        numberInput(typed, "tolerance", { min: 0, required: true, fault }),
        "With 0, it only watches for harm.",
      ),
    ];
  }
  return card(
    "protecting",
    "How to limit the risk",
    row(
      field(
        "Traffic, in %",
        numberInput(draft, "traffic", { min: 0, max: 100, required: true, fault: faults.traffic }),
        "The others get the baseline. You can raise it later.",
      ),
      field(
        "Holdout, in %",
        numberInput(draft, "holdout", { min: 0, max: 99, fault: faults.holdout }),
        "Optional. They keep the baseline, to confirm the lift and to watch guardrails after the decision.",
      ),
    ),
    repeated(draft.guardrails, redraw, {
      title: "Guardrail",
      adding: "Add a guardrail",
      about: "Such as refunds. A variant that harms it is dropped, and a winner must be within its tolerance.",
      most: MOST_METRICS,
      blank: () => blankMetric("minimize"),
      fields: guardrailFields,
    }),
  );
}

const learning = (draft, redraw) =>
  card(
    "learning",
    "What else to learn",
    repeated(draft.metrics, redraw, {
      title: "Metric",
      adding: "Add a metric",
      about: "Such as revenue. It is shown for each arm, and has no say in the decision.",
      most: MOST_METRICS,
      blank: () => blankMetric("maximize"),
      fields: (typed) =>
        metricFields(typed, hasWindow(draft), nameFault(typed, [...draft.guardrails, ...draft.metrics])),
    }),
    repeated(draft.attributes, redraw, {
      title: "Attribute",
      adding: "Add an attribute",
      about: "What you know of a visitor beforehand. It can shorten the test, and a category gives segments.",
      most: MOST_ATTRIBUTES,
      blank: () => ({ name: "", kind: "category" }),
      fields: (typed) =>
        row(
          field(
            "Name",
            input(typed, "name", { required: true, maxlength: 200, fault: nameFault(typed, draft.attributes) }),
          ),
          field("It is", select(typed, "kind", ATTRIBUTES)),
        ),
    }),
  );
