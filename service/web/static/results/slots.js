// Each slot's standing: which variant leads, by how much, and whether that is settled.

import { action, badge, card, graveWarnings, name, note, table } from "../common/parts.js";
import { toleranceOf, unitsFor } from "../common/units.js";
import { html } from "../shell/dom.js";
import { isTie } from "./standing.js";

export function slotsPanel({ view }) {
  const tolerance = toleranceOf(view.definition);
  const gain = tolerance ? `gain more than ${tolerance}` : "do better";
  return (
    view.slots.length > 0 &&
    card(
      "slots",
      "Each slot",
      table(
        "slots",
        ["Slot", "Best estimate", "Runner-up", "Difference", "Standing"],
        view.slots.map((slot) => ({ key: slot.slot, cells: cells(slot, view) })),
      ),
      note(
        `A slot is settled once no other variant could ${gain} in it. `,
        !view.decision && tolerance && "Gains add up, so all can be settled before the test is. ",
        view.definition.baseline &&
          "These ranges must hold for any two variants, and so differ from those against the baseline. ",
        graveWarnings(view).length > 0 && "The warnings apply here too.",
      ),
    )
  );
}

function cells({ slot, leader, runner_up, lead, lower, upper, settled }, view) {
  if (lead == null) return [name(slot), "unknown", "unknown", "unknown", badge("idle", "Too early")];
  const units = unitsFor(view.definition.reward, { value: lead, lower, upper });
  const open = isTie(lead, view) ? "Level" : "Not settled";
  return [
    name(slot),
    action(leader),
    name(runner_up),
    [units.gap(lead), html("span", { class: "note" }, ` (${units.range({ lower, upper })})`)],
    settled ? badge("good", "Settled") : badge("idle", open),
  ];
}
