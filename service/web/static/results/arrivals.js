// Whether the caller's code gets through: the first visitor, the first outcome, and each metric's first value.

import { count } from "../common/format.js";
import { badge, card, name, note } from "../common/parts.js";
import { commandButton } from "../manage/toolbar.js";
import { html } from "../shell/dom.js";
import { isOpen } from "./standing.js";

/** With a window, the first outcome arrives long before the first round counts. */
export const isJustStarted = (view) => isOpen(view) && (view.rounds === 0 || view.received.rewards === 0);

export function arrivalsPanel(context) {
  const { visitors, received, definition } = context.view;
  const entry = (key, label, number) =>
    html(
      "li",
      { "data-key": key },
      label,
      " ",
      number > 0 ? badge("good", `${count(number)} arrived`) : badge("idle", "None yet"),
    );
  return card(
    "arrivals",
    "What your code has sent",
    html(
      "ul",
      { class: "states", role: "status" },
      entry("visitors", "Visitors", visitors),
      entry("outcomes", "Outcomes", received.rewards),
      Object.entries(received.metrics).map(([metric, number]) => entry(`metric ${metric}`, name(metric), number)),
    ),
    html(
      "div",
      { class: "spread" },
      note(
        "Only those for an enrolled visitor are taken. ",
        definition.window && "They reach the figures as each visitor’s window closes.",
      ),
      commandButton("code", context, { isAdvised: visitors === 0 }),
    ),
  );
}
