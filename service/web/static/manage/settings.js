// The budget, the share of traffic, the tolerance, a first baseline, more metrics, and the off switch.

import { field, numberInput, numberOf, positiveInput, row } from "../common/fields.js";
import { cost, count, tidy } from "../common/format.js";
import { blankMetric, factorOf, metricFields, metricFrom, toleranceFields, toleranceFrom } from "../common/measures.js";
import { action, button, caveat, note } from "../common/parts.js";
import { isWholeAction, picker } from "../common/picker.js";
import { isInPlay } from "../results/standing.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { change, voidsWindows } from "./change.js";

const amend = (context, fields, done) => change(context, "PATCH", "", fields, done);

export function setBudget(context) {
  const { definition, rounds, spent } = context.view;
  const budgets = [
    {
      key: "max_rounds",
      label: "Budget, in rounds",
      used: rounds,
      soFar: `${count(rounds)} have counted`,
      control: (typed) => numberInput(typed, "max_rounds", { min: 1, max: 1e15, step: 1 }),
    },
    spent != null && {
      key: "max_cost",
      label: "Budget for costs",
      used: spent,
      soFar: `${cost(spent)} is spent`,
      control: (typed) => positiveInput(typed, "max_cost"),
    },
  ].filter(Boolean);
  const typed = Object.fromEntries(budgets.map(({ key }) => [key, `${definition[key] ?? ""}`]));
  const changes = () =>
    budgets
      .map(({ key }) => [key, numberOf(typed[key]) ?? null])
      .filter(([key, to]) => to !== (definition[key] ?? null));
  openDialog({
    title: "Change the budget",
    draw: () => [
      budgets.map(({ label, soFar, control }) =>
        field(label, control(typed), `So far ${soFar}. Leave it blank for no limit.`),
      ),
      note("A change of budget does not weaken the guarantee."),
      budgets.some(({ key, used }) => numberOf(typed[key]) <= used) &&
        caveat("That much is spent, so the test will stand ended until you raise it."),
    ],
    verb: "Save",
    isReady: () => changes().length > 0,
    submit: () => amend(context, Object.fromEntries(changes()), "Budget changed."),
  });
}

export function setTraffic(context) {
  const { traffic, baseline } = context.view.definition;
  const typed = { traffic: `${tidy(100 * traffic)}` };
  openDialog({
    title: "Change the traffic",
    draw: () =>
      field("New visitors to enrol, in %", numberInput(typed, "traffic", { min: 0, max: 100, required: true }), [
        ["The others get ", action(context.view.decision?.action ?? baseline), ". "],
        "Visitors who are already in stay in.",
      ]),
    verb: "Save",
    submit: () => amend(context, { traffic: numberOf(typed.traffic, 0.01) }, "Traffic changed."),
  });
}

export function setTolerance(context) {
  const { epsilon, relative_epsilon, baseline, reward } = context.view.definition;
  const size = relative_epsilon ? 100 * relative_epsilon : epsilon / factorOf(reward.model);
  const typed = {
    model: reward.model,
    epsilon: `${tidy(size) || ""}`,
    // A 5 that was meant as 5% but is taken as points could decide at once, and for good.
    toleranceKind: baseline && !epsilon ? "relative" : "absolute",
  };
  const wanted = () => {
    const set = toleranceFrom(typed);
    return { epsilon: set.epsilon ?? 0, relative_epsilon: set.relative_epsilon ?? null };
  };
  openDialog({
    title: "Change the tolerance",
    draw: () => [
      row(toleranceFields(typed, Boolean(baseline))),
      note("The data and the guarantee are kept. If they suffice, it decides at once, and a decision is final."),
    ],
    verb: "Save",
    submit: () => amend(context, wanted(), "Tolerance changed."),
  });
}

export function setBaseline(context) {
  const chosen = new Set();
  const [arms, { structure }] = [context.standing.arms.filter(isInPlay), context.view.definition];
  openDialog({
    title: "Set a baseline",
    draw: () => [
      picker("What you have today", arms, chosen, structure),
      note("The data are kept. Later it can be replaced only as arms are added or retired."),
    ],
    verb: "Save",
    isReady: () => isWholeAction(arms, chosen, structure),
    submit: () => amend(context, { baseline: [...chosen] }, "Baseline set."),
  });
}

export function addMetric(context) {
  const { window } = context.view.definition;
  const [typed, taken] = [blankMetric("maximize"), Object.keys(context.view.received.metrics)];
  openDialog({
    title: "Add a metric",
    isWide: true,
    draw: () => [
      metricFields(typed, Boolean(window), taken.includes(typed.name.trim()) && "Another metric has this name."),
      note("It counts from now on, and has no say in the decision."),
    ],
    verb: "Add",
    submit: () => amend(context, { metrics: [metricFrom(typed, Boolean(window))] }, "Metric added."),
  });
}

export function switchOff(context) {
  const { view, standing } = context;
  const { baseline, structure } = view.definition;
  const chosen = new Set(baseline ?? view.fallback);
  const live = standing.arms.filter(isInPlay);
  const presets = Object.entries({ "The baseline": baseline, "The decision": view.decision?.action });
  const preset =
    (redraw) =>
    ([label, names]) =>
      names &&
      button(label, () => {
        chosen.clear();
        for (const name of names) chosen.add(name);
        redraw();
      });
  openDialog({
    title: "Switch the experiment off",
    draw: (redraw) => [
      html("p", {}, "From now on everyone gets the same, and nothing is measured, until you switch it back on."),
      view.decision && html("div", { class: "presets" }, presets.map(preset(redraw))),
      picker("What everyone gets", live, chosen, structure),
      voidsWindows(view, "the time switched off"),
    ],
    verb: "Switch off",
    isReady: () => isWholeAction(live, chosen, structure),
    submit: () => amend(context, { serve: [...chosen] }, "Switched off."),
  });
}

export function switchOn(context) {
  const { view } = context;
  const isHarmed = view.guardrails.some(({ verdict }) => verdict === "harmed");
  const outcome = view.decision
    ? ["Visitors will get the decision, ", action(view.decision.action), "."]
    : view.status === "running"
      ? "Visitors will enter the test again."
      : `The experiment stays ${view.status}.`;
  openDialog({
    title: "Switch the experiment back on?",
    draw: () => [
      html("p", {}, outcome),
      isHarmed && caveat("A guardrail was harmed. It will not switch the experiment off a second time."),
    ],
    verb: "Switch on",
    submit: () => amend(context, { serve: null }, "Switched on."),
  });
}
