// Places text on a drawing. A label that finds no free spot is left out; its tooltip remains.

import { shortened } from "../results/format.js";
import { svg } from "../shell/dom.js";

const LETTER_WIDTH = 6.8;
const LINE_HEIGHT = 14;
const NODE_GAP = 11;
const SPOTS_ON_AN_EDGE = [0.5, 0.36, 0.64, 0.24, 0.76];

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < LINE_HEIGHT - 1;

export function labeller(width, height, places) {
  const taken = places.map(({ x, y }) => ({ x, y, width: 12 }));

  function label(fullText, room, spotsFor, attributes) {
    const text = shortened(fullText, Math.max(Math.floor(room / LETTER_WIDTH), 3));
    const size = text.length * LETTER_WIDTH;
    const inside = (x) => Math.min(Math.max(x, size / 2), width - size / 2);
    const spot = spotsFor(size)
      .map((option) => ({ ...option, x: inside(option.x), width: size }))
      .filter(({ y }) => y >= LINE_HEIGHT / 2 && y <= height - LINE_HEIGHT / 2)
      .find((option) => !taken.some((other) => overlap(option, other)));
    if (!spot) return null;
    taken.push(spot);
    const shift = { start: -size / 2, end: size / 2 }[spot.anchor] ?? 0;
    const position = { x: spot.x + shift, y: spot.y + 4, "text-anchor": spot.anchor ?? "middle" };
    return svg("text", { ...attributes, ...position }, text);
  }

  /** `neighbours` are the places that its edges lead to. The label goes on the other side. */
  function forNode(text, { x, y, room, labelSide }, neighbours) {
    const crowding = (spot) => {
      const angle = Math.atan2(spot.y - y, spot.x - x);
      const alignments = neighbours.map((to) => Math.cos(Math.atan2(to.y - y, to.x - x) - angle));
      return Math.max(...alignments, -1) + (spot.anchor ? 0.15 : 0);
    };
    const spotsFor = (size) => {
      const sides = {
        above: { x, y: y - NODE_GAP - 5 },
        below: { x, y: y + NODE_GAP + 5 },
        left: { x: x - NODE_GAP - size / 2, y, anchor: "end" },
        right: { x: x + NODE_GAP + size / 2, y, anchor: "start" },
      };
      if (labelSide) return [sides[labelSide]];
      return Object.values(sides).sort((a, b) => crowding(a) - crowding(b));
    };
    return label(text, room, spotsFor, { class: "node-label" });
  }

  const forEdge = (text, curve, role) =>
    label(text, Infinity, () => SPOTS_ON_AN_EDGE.map(curve.at), {
      class: `edge-label ${role}`,
    });

  return { forNode, forEdge };
}
