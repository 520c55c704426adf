// The budget, the share of traffic, and the off switch.

import { field, numberInput, numberOf, picker } from "../common/fields.js";
import { cost, count, tidy } from "../common/format.js";
import { action, button, note } from "../common/parts.js";
import { isInPlay, isOneOfMany } from "../results/standing.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";
import { change, voidsWindows } from "./change.js";

const amend = (context, fields, done) => change(context, "PATCH", "", fields, done);

export function setBudget(context) {
  const { definition, rounds, spent } = context.view;
  const budgets = [
    { key: "max_rounds", label: "Budget, in rounds", used: rounds, soFar: `${count(rounds)} have counted`, min: 1, step: 1 },
    spent != null && { key: "max_cost", label: "Budget for costs", used: spent, soFar: `${cost(spent)} is spent`, min: 0 },
  ].filter(Boolean);
  const typed = Object.fromEntries(budgets.map(({ key }) => [key, `${definition[key] ?? ""}`]));
  const changes = () =>
    budgets.map(({ key }) => [key, numberOf(typed[key]) ?? null]).filter(([key, to]) => to !== (definition[key] ?? null));
  openDialog({
    title: "Change the budget",
    draw: () => [
      budgets.map(({ key, label, soFar, min, step = "any" }) =>
        field(label, numberInput(typed, key, { min, step }), `So far ${soFar}. Leave it blank for no limit.`),
      ),
      note("Raising a budget does not weaken the guarantee."),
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

export function switchOff(context) {
  const { view, standing } = context;
  const { baseline, structure } = view.definition;
  const chosen = new Set(baseline ?? view.fallback);
  const live = standing.arms.filter(isInPlay);
  const presets = Object.entries({ "The baseline": baseline, "The decision": view.decision?.action });
  const preset = (redraw) => ([label, names]) =>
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
      picker("What everyone gets", live.map((arm) => arm.name), chosen, { onlyOne: isOneOfMany(structure) }),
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
      isHarmed && html("p", { class: "caveat" }, "A guardrail was harmed. It will not switch the experiment off a second time."),
    ],
    verb: "Switch on",
    submit: () => amend(context, { serve: null }, "Switched on."),
  });
}
