// The budget, the share of traffic, the tolerance, a first baseline, more metrics, and the off switch.

import { field, input, numberInput, numberOf, picker, row, select } from "../common/fields.js";
import { cost, count, tidy } from "../common/format.js";
import { action, button, note } from "../common/parts.js";
import { factorOf, toleranceFrom } from "../create/draft.js";
import { GOALS, toleranceFields } from "../create/form.js";
import { isInPlay, isOneOfMany } from "../results/standing.js";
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
      min: 1,
      step: 1,
    },
    spent != null && {
      key: "max_cost",
      label: "Budget for costs",
      used: spent,
      soFar: `${cost(spent)} is spent`,
      min: 0,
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
      budgets.map(({ key, label, soFar, min, step = "any" }) =>
        field(label, numberInput(typed, key, { min, step }), `So far ${soFar}. Leave it blank for no limit.`),
      ),
      note("A change of budget does not weaken the guarantee."),
      budgets.some(({ key, used }) => numberOf(typed[key]) <= used) &&
        html("p", { class: "caveat" }, "That much is spent, so the test will stand ended until you raise it."),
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
    toleranceKind: relative_epsilon ? "relative" : "absolute",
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
  const names = context.standing.arms.filter(isInPlay).map((arm) => arm.name);
  openDialog({
    title: "Set a baseline",
    draw: () => [
      picker("What you have today", names, chosen, { onlyOne: isOneOfMany(context.view.definition.structure) }),
      note("The data are kept. Later it can be replaced only as arms are added or retired."),
    ],
    verb: "Save",
    isReady: () => chosen.size > 0,
    submit: () => amend(context, { baseline: [...chosen] }, "Baseline set."),
  });
}

export function addMetric(context) {
  const typed = { model: "bernoulli", goal: "maximize" };
  const hasWindow = () => context.view.definition.window || numberOf(typed.hours) > 0;
  function metric() {
    const isAmount = typed.model === "bounded";
    return {
      name: typed.name.trim(),
      event: typed.event?.trim() || undefined,
      reward: isAmount ? { model: "bounded", low: 0, high: numberOf(typed.cap), clip: true } : { model: "bernoulli" },
      aggregate: hasWindow() ? (isAmount ? "sum" : "max") : undefined,
      goal: typed.goal,
      window_seconds: numberOf(typed.hours, 3_600) || undefined,
    };
  }
  openDialog({
    title: "Add a metric",
    draw: () => [
      row(
        field("Name", input(typed, "name", { required: true, placeholder: "revenue" })),
        field("Event", input(typed, "event"), "If blank, its name."),
      ),
      row(
        field(
          "Its values",
          select(typed, "model", Object.entries({ bernoulli: "Yes or no", bounded: "Amounts, added up" })),
        ),
        typed.model === "bounded" && field("Cap for a visitor", numberInput(typed, "cap", { min: 0, required: true })),
        field("Goal", select(typed, "goal", GOALS)),
      ),
      field("Window, in hours", numberInput(typed, "hours", { min: 0 }), "If blank, the experiment’s."),
      note("It counts from now on, and has no say in the decision."),
    ],
    verb: "Add",
    submit: () => amend(context, { metrics: [metric()] }, "Metric added."),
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
      picker(
        "What everyone gets",
        live.map((arm) => arm.name),
        chosen,
        { onlyOne: isOneOfMany(structure) },
      ),
      voidsWindows(view, "the time switched off"),
    ],
    verb: "Switch off",
    isReady: () => chosen.size > 0,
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
      isHarmed &&
        html("p", { class: "caveat" }, "A guardrail was harmed. It will not switch the experiment off a second time."),
    ],
    verb: "Switch on",
    submit: () => amend(context, { serve: null }, "Switched on."),
  });
}
