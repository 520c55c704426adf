// Finding one visitor in every experiment, and removing or erasing them.

import { field, input } from "../common/fields.js";
import { capitalized, moment, plural, spaced } from "../common/format.js";
import { action, button, caveat, name, note, table } from "../common/parts.js";
import { send } from "../shell/api.js";
import { openDialog } from "../shell/dialog.js";
import { html } from "../shell/dom.js";

const CHANGES = {
  remove: {
    done: "Removed",
    effect:
      "This is for bots and staff. Their rounds leave every figure, and they are not enrolled again. Never choose whom to remove by their outcomes.",
  },
  erase: {
    done: "Erased",
    effect: "All that ties the data to them is deleted. The figures stay, and if they return they are new.",
  },
};

const gaps = ({ unreached }) =>
  unreached.map(({ experiment_id, detail }) => caveat(`${experiment_id} could not be reached: ${detail}`));

export function findVisitor() {
  const typed = { unit: "" };
  let found = null; // `{ unit, record }`
  async function lookUp() {
    const unit = typed.unit.trim();
    found = { unit, record: await send("POST", "units/lookup", { unit }) };
  }
  openDialog({
    title: "Find a visitor",
    isWide: true,
    staysOpen: true,
    draw: () => [
      field("Unit", input(typed, "unit", { required: true, maxlength: 512 }), "The id that your code sends for them."),
      found?.unit === typed.unit.trim() && findings(found),
    ],
    verb: "Look up",
    submit: lookUp,
  });
}

function findings({ unit, record }) {
  const row = (visit) => ({
    key: visit.assignment_id,
    cells: [visit.experiment_id, action(visit.action), moment(visit.assigned_at), capitalized(spaced(visit.status))],
  });
  const offer = (verb) => button(`${capitalized(verb)}…`, () => confirmChange(verb, unit));
  return [
    record.assignments.length
      ? table("dialog", ["Experiment", "Shown", "When", "Status"], record.assignments.map(row))
      : html("p", {}, "No experiment has an assignment for them."),
    record.removed && note("They are removed, and so are never enrolled."),
    gaps(record),
    html("div", { class: "presets" }, Object.keys(CHANGES).map(offer)),
  ];
}

function confirmChange(verb, unit) {
  const { done, effect } = CHANGES[verb];
  async function submit() {
    const receipt = await send("POST", `units/${verb}`, { units: [unit] });
    const experiments = plural(Object.keys(receipt.rounds).length, "experiment");
    openDialog({ title: `${done} from ${experiments}`, draw: () => gaps(receipt) });
  }
  openDialog({
    title: `${capitalized(verb)} this visitor?`,
    draw: () => [html("p", {}, name(unit)), html("p", {}, effect), caveat("It cannot be undone.")],
    verb: `${capitalized(verb)} for good`,
    isFinal: true,
    submit,
  });
}
