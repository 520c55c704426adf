// Adding and retiring arms.

import { armRows, armsOf, blankArm, readArmsFile } from "../common/arm-rows.js";
import { field, fileButton, textArea } from "../common/fields.js";
import { plural } from "../common/format.js";
import { caveat, note } from "../common/parts.js";
import { isWholeAction, picker } from "../common/picker.js";
import { openDialog } from "../shell/dialog.js";
import { change } from "./change.js";

const BASELINE_PICKER = "The new baseline";

/** One action a line, with + between its arms. */
const actionsIn = (text = "") =>
  text
    .split("\n")
    .map((line) =>
      line
        .split(" + ")
        .map((name) => name.trim())
        .filter(Boolean),
    )
    .filter((names) => names.length);

export function addArms(context) {
  const { structure, exploration, baseline } = context.view.definition;
  const draft = { arms: [blankArm()] };
  const newBaseline = new Set();
  const lists = [
    structure.kind === "explicit" && ["actions", "New actions"],
    exploration?.kind === "explicit" && ["exploration_actions", "New actions to explore"],
  ].filter(Boolean);
  const columns = { hasCosts: context.view.spent != null, hasPayloads: true, hasSigmas: true };
  const added = () => armsOf(draft.arms, structure.kind, columns);
  const taken = context.view.arms.map((arm) => arm.name);
  const lacksPayload = () =>
    liveArms(context).every((arm) => arm.payload != null) && added().some((arm) => arm.payload == null);

  function submit() {
    const body = { arms: added(), ...(newBaseline.size && { baseline: [...newBaseline] }) };
    for (const [key] of lists) body[key] = actionsIn(draft[key]);
    return change(context, "POST", "/arms", body, "Added.");
  }

  // A new slot, or an edge that lets a tree or a matching grow, leaves the baseline incomplete.
  const slots = new Set(context.standing.arms.map((arm) => arm.slot));
  const mayOutgrow = (arm) =>
    arm.slot ? !slots.has(arm.slot) : ["spanning_tree", "matching"].includes(structure.kind);

  openDialog({
    title: "Add arms",
    isWide: true,
    draw: (redraw, task) => [
      armRows(draft.arms, structure.kind, redraw, {
        ...columns,
        taken,
        extra: fileButton("Load a CSV file", ".csv,.tsv,.txt", (file) =>
          task.run(async () => {
            draft.arms = (await readArmsFile(file)).rows;
          }),
        ),
      }),
      lacksPayload() && caveat("Every other arm has a payload, which your code may rely on."),
      lists.map(([key, label]) =>
        field(label, textArea(draft, key, { rows: 3 }), "One on each line, such as: news + video"),
      ),
      baseline &&
        added().some(mayOutgrow) && [
          picker(BASELINE_PICKER, [...liveArms(context), ...added().filter((arm) => arm.name)], newBaseline, structure),
          note("Leave it blank if the old baseline is still a whole action."),
        ],
      note(
        "The data so far stays, and so do visitors’ assignments. The decision takes longer. An arm can be retired, but never removed.",
      ),
    ],
    verb: "Add",
    isReady: () => added().length > 0 || actionsIn(draft.actions).length > 0,
    submit,
  });
}

const liveArms = ({ standing }) => standing.arms.filter(({ role }) => role !== "retired");

export function retireArms(context) {
  const { baseline, structure } = context.view.definition;
  const [retiring, newBaseline] = [new Set(), new Set(baseline)];
  const losesBaseline = () => baseline?.some((name) => retiring.has(name));
  const keptArms = () => liveArms(context).filter((arm) => !retiring.has(arm.name));
  const keptBaseline = () => [...newBaseline].filter((name) => !retiring.has(name));

  function submit() {
    const body = { arms: [...retiring], ...(losesBaseline() && { baseline: keptBaseline() }) };
    return change(context, "POST", "/arms/retire", body, `Retired ${plural(retiring.size, "arm")}.`);
  }

  openDialog({
    title: "Retire arms for good",
    draw: () => [
      picker("Arms to retire", liveArms(context), retiring),
      losesBaseline() && picker(BASELINE_PICKER, keptArms(), newBaseline, structure),
      caveat("Nobody will be served them again, and they can never come back. Their data stays."),
    ],
    verb: "Retire for good",
    isFinal: true,
    isReady: () => retiring.size > 0 && (!losesBaseline() || isWholeAction(keptArms(), newBaseline, structure)),
    submit,
  });
}
