// Places text on a drawing. A label is whole, or else left out; its tooltip remains.

import { svg } from "../shell/dom.js";
import { LINE_HEIGHT, linesOf, widthOf } from "./wrapping.js";

const NODE_GAP = 11;
const EDGE_ROOM = 130;
const SPOTS_ON_AN_EDGE = [0.5, 0.36, 0.64, 0.24, 0.76];

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2 - 1;

export function labeller(width, height, places) {
  const taken = places.map(({ x, y }) => ({ x, y, width: 12, height: 12 }));

  function label(text, room, spotsFor, attributes) {
    const lines = linesOf(text, room);
    const size = { width: Math.max(...lines.map(widthOf)), height: lines.length * LINE_HEIGHT };
    const inside = (x) => Math.min(Math.max(x, size.width / 2), width - size.width / 2);
    const spot = spotsFor(size)
      .map((option) => ({ ...option, ...size, x: inside(option.x) }))
      .filter(({ y }) => y >= size.height / 2 && y <= height - size.height / 2)
      .find((option) => !taken.some((other) => overlap(option, other)));
    if (!spot) return null;
    taken.push(spot);
    const x = spot.x + ({ start: -size.width / 2, end: size.width / 2 }[spot.anchor] ?? 0);
    const top = spot.y + 4 - (size.height - LINE_HEIGHT) / 2;
    // The isolates let a right-to-left line run its own way, without turning the anchor round.
    const line = (words, index) => svg("text", { x, y: top + index * LINE_HEIGHT }, `\u2068${words}\u2069`);
    return svg("g", { ...attributes, "text-anchor": spot.anchor ?? "middle" }, lines.map(line));
  }

  /** `neighbours` are the places that its edges lead to. The label goes on the other side. */
  function forNode(text, { x, y, room, labelSide }, neighbours) {
    const crowding = (spot) => {
      const angle = Math.atan2(spot.y - y, spot.x - x);
      const alignments = neighbours.map((to) => Math.cos(Math.atan2(to.y - y, to.x - x) - angle));
      return Math.max(...alignments, -1) + (spot.anchor ? 0.15 : 0);
    };
    const spotsFor = (size) => {
      const [across, along] = [NODE_GAP + size.width / 2, NODE_GAP - 2 + size.height / 2];
      const sides = {
        above: { x, y: y - along },
        below: { x, y: y + along },
        left: { x: x - across, y, anchor: "end" },
        right: { x: x + across, y, anchor: "start" },
      };
      if (labelSide) return [sides[labelSide]];
      return Object.values(sides).sort((a, b) => crowding(a) - crowding(b));
    };
    return label(text, room, spotsFor, { class: "node-label" });
  }

  const forEdge = (text, curve, role) =>
    label(text, EDGE_ROOM, () => SPOTS_ON_AN_EDGE.map(curve.at), { class: `edge-label ${role}` });

  return { forNode, forEdge };
}
