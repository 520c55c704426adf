// The lift for each value of a category.

import { count } from "../common/format.js";
import { action, card, name, note, placeholder, table } from "../common/parts.js";
import { liftCell } from "./metrics.js";

export function segmentPanels({ view, standing }) {
  const { attributes, baseline, reward } = view.definition;
  const row = ({ value, visitors, lift }) => ({
    key: JSON.stringify(value),
    cells: [value === null ? "Rare values, together" : name(value), count(visitors), liftCell(reward, lift)],
  });
  function panel(attribute, index) {
    const key = `segments-${index}`;
    const own = view.segments.filter((segment) => segment.attribute === attribute);
    const shown = standing.inSteadyOrder(key, own, (segment) => segment.value);
    const compared = own.find((segment) => segment.action)?.action;
    return card(
      key,
      ["Segments: ", name(attribute)],
      own.length
        ? table(key, ["Value", "Visitors", "Against the baseline"], shown.map(row))
        : placeholder("No visitor has come with this attribute yet."),
      note(
        compared && ["These are the lifts of ", action(compared), ". "],
        baseline
          ? "Their ranges allow for how many segments there are. Segments whose ranges overlap may not differ at all."
          : "With a baseline, each would have a lift.",
      ),
    );
  }
  return Object.keys(attributes)
    .filter((attribute) => attributes[attribute] === "category")
    .map(panel);
}
