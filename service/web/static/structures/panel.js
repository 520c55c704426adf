// The structure itself, with the leader and the challenger marked in it.

import { count, plural } from "../common/format.js";
import { card, name, note } from "../common/parts.js";
import { html, svg } from "../shell/dom.js";
import { graph } from "./graph.js";
import { columns, layers } from "./layered.js";
import { spread } from "./spread.js";
import { actionList, slotGrid, topGrid } from "./tiles.js";

const KINDS = {
  top_m: { draw: topGrid, hasArmFigures: true, title: ({ m }, size) => `Choose ${count(m)} of ${plural(size, "arm")}` },
  slots: { draw: slotGrid, hasArmFigures: true, title: () => "Variants, by slot" },
  explicit: { draw: actionList, title: ({ actions }) => `One of ${plural(actions.length, "action")}` },
  spanning_tree: { draw: graph(spread), title: () => "Spanning tree" },
  matching: { draw: graph(columns), title: () => "Matching" },
  path: {
    draw: graph(layers),
    title: ({ source, target }) => ["Path from ", name(source), " to ", name(target)],
  },
};

export function structurePanel({ view, standing }) {
  const { structure } = view.definition;
  const kind = KINDS[structure.kind];
  if (!kind) return card("structure", "Structure", note(`${structure.kind} cannot be drawn here.`));
  return card(
    "structure",
    kind.title(structure, standing.arms.length),
    kind.draw(standing, structure),
    legend(standing, kind.hasArmFigures),
  );
}

function legend({ lead, leader, challenger, arms, labels, better, measure, isTotal }, hasArmFigures) {
  const entry = (role, label) =>
    html(
      "li",
      { class: role },
      svg("svg", { "aria-hidden": "true" }, svg("path", { class: "edge", d: "M2,6H24" })),
      label,
    );
  const figures = isTotal
    ? hasArmFigures && `Each ${measure} is that of the best action with that arm; ${better} is better`
    : `Numbers are ${measure}s; ${better} is better`;
  return html(
    "ul",
    { class: "legend note" },
    leader.size > 0 && entry("leader", labels.leader),
    challenger.size > 0 && entry("challenger", `${lead === "level" ? "Its equal" : "Challenger"}, where it differs`),
    ["unused", "retired"].map((role) => arms.some((arm) => arm.role === role) && entry(role, labels[role])),
    html("li", {}, arms.some((arm) => arm.count) ? figures : "No rewards yet"),
  );
}
