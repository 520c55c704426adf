// Places text on a drawing, whole. A node's name always finds a place, and an edge's figure only if there is room.

import { svg } from "../shell/dom.js";
import { LINE_HEIGHT, linesOf, widthOf } from "./wrapping.js";

const NODE_GAP = 11;
const [RING_GAP, SPOTS_IN_A_RING] = [12, 16];
const EDGE_ROOM = 130;
const SPOTS_ON_AN_EDGE = [0.5, 0.36, 0.64, 0.24, 0.76];

const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2 - 1;

/** Ever further from a node, without end. */
function* around({ x, y }) {
  for (let distance = 2 * RING_GAP; ; distance += RING_GAP) {
    for (let turn = 0; turn < SPOTS_IN_A_RING; turn++) {
      const angle = (2 * Math.PI * turn) / SPOTS_IN_A_RING;
      yield { x: x + distance * Math.sin(angle), y: y + distance * Math.cos(angle), owner: { x, y } };
    }
  }
}

/** To the nearest edge of a label that stands away from its node. */
function pointer({ x, y, width, height, owner }) {
  const nearest = (value, middle, size) => Math.min(Math.max(value, middle - size / 2), middle + size / 2);
  const [x2, y2] = [nearest(owner.x, x, width), nearest(owner.y, y, height)];
  return svg("line", { class: "pointer", x1: owner.x, y1: owner.y, x2, y2 });
}

export function labeller(width, places) {
  const taken = places.map(({ x, y }) => ({ x, y, width: 12, height: 12 }));

  function firstFree(options, size) {
    for (const option of options) {
      const spot = { ...option, ...size, x: Math.min(Math.max(option.x, size.width / 2), width - size.width / 2) };
      if (spot.y >= size.height / 2 && !taken.some((other) => overlap(spot, other))) return spot;
    }
    return null;
  }

  function label(text, room, findSpot, attributes) {
    const lines = linesOf(text, room);
    const size = { width: Math.max(...lines.map(widthOf)), height: lines.length * LINE_HEIGHT };
    const spot = findSpot(size);
    if (!spot) return null;
    taken.push(spot);
    const x = spot.x + ({ start: -size.width / 2, end: size.width / 2 }[spot.anchor] ?? 0);
    const top = spot.y + 4 - (size.height - LINE_HEIGHT) / 2;
    // The isolates let a right-to-left line run its own way, without turning the anchor round.
    const line = (words, index) => svg("text", { x, y: top + index * LINE_HEIGHT }, `\u2068${words}\u2069`);
    return svg(
      "g",
      { ...attributes, "text-anchor": spot.anchor ?? "middle" },
      spot.owner && pointer(spot),
      lines.map(line),
    );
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
    const findSpot = (size) => firstFree(spotsFor(size), size) ?? firstFree(around({ x, y }), size);
    return label(text, room, findSpot, { class: "node-label" });
  }

  const forEdge = (text, curve, role) =>
    label(text, EDGE_ROOM, (size) => firstFree(SPOTS_ON_AN_EDGE.map(curve.at), size), { class: `edge-label ${role}` });

  const bottom = () => taken.reduce((lowest, spot) => Math.max(lowest, spot.y + spot.height / 2), 0);

  return { forNode, forEdge, bottom };
}
