// Layouts in ranks: two columns for a matching, and a layer for each step of a path.
// A layout takes the network, and returns a function from a width to `{ height, places }`.

import { componentsOf } from "./network.js";
import { spread } from "./spread.js";
import { LINE_HEIGHT, linesOf, widthOf } from "./wrapping.js";

const MARGIN = 30;
const NARROWEST_LAYER = 85;
const LEAST_HEIGHT = 290;
const [LABEL_GAP, ROW_GAP] = [14, 8];

const centred = (index, total) => (index + 0.5) / total;

export function columns(network) {
  const sides = [[], []];
  for (const component of componentsOf(network)) {
    const nodes = [...component.keys()].sort((a, b) => a - b);
    for (const node of nodes) sides[component.get(node) % 2].push(node);
  }
  const longest = Math.max(...network.names.map(widthOf));
  return (width) => {
    const margin = Math.min(Math.max(Math.ceil(longest) + LABEL_GAP + 1, width * 0.15), width * 0.34);
    const room = margin - LABEL_GAP;
    const heightOf = (node) => linesOf(network.names[node], room).length * LINE_HEIGHT + ROW_GAP;
    const needed = sides.map((nodes) => nodes.reduce((sum, node) => sum + heightOf(node), 0));
    const height = Math.max(...needed, LEAST_HEIGHT);
    const places = [];
    sides.forEach((nodes, side) => {
      let top = 0;
      for (const node of nodes) {
        const y = (height * (top + heightOf(node) / 2)) / needed[side];
        places[node] = { x: side ? width - margin : margin, y, labelSide: side ? "right" : "left", room };
        top += heightOf(node);
      }
    });
    return { height, places };
  };
}

/** Each node one layer past its furthest predecessor, or null if there is a cycle. */
function depthsOf({ names, edges }) {
  const [depths, waiting, successors] = [names.map(() => 0), names.map(() => 0), names.map(() => [])];
  for (const [from, to] of edges) {
    successors[from].push(to);
    waiting[to] += 1;
  }
  const ready = [...names.keys()].filter((node) => !waiting[node]);
  for (const node of ready) {
    for (const next of successors[node]) {
      depths[next] = Math.max(depths[next], depths[node] + 1);
      if (--waiting[next] === 0) ready.push(next);
    }
  }
  return ready.length === names.length ? depths : null;
}

/** Ranks in which each node sits near its earlier neighbours, so that few edges cross. */
function ranksOf(network, depths) {
  const ranks = Array.from({ length: Math.max(...depths) + 1 }, () => []);
  for (const [node, depth] of depths.entries()) ranks[depth].push(node);
  const offsets = new Map();
  const pull = (node) => {
    const placed = [...network.neighbours[node]].filter((other) => offsets.has(other));
    return placed.reduce((sum, other) => sum + offsets.get(other), 0) / placed.length || 0.5;
  };
  for (const rank of ranks) {
    rank.sort((a, b) => pull(a) - pull(b));
    for (const [index, node] of rank.entries()) offsets.set(node, centred(index, rank.length));
  }
  return { ranks, offsets };
}

export function layers(network, isDirected) {
  const depths = isDirected && depthsOf(network);
  if (!depths) return spread(network);
  const { ranks, offsets } = ranksOf(network, depths);
  const widest = Math.max(...ranks.map((rank) => rank.length));
  const steps = Math.max(ranks.length - 1, 1);
  return (width) => {
    const isAcross = width / ranks.length >= NARROWEST_LAYER;
    const wanted = isAcross ? widest * 34 : steps * Math.max(Math.min(500 / steps, 95), 34);
    const height = Math.max(wanted, LEAST_HEIGHT);
    const places = [];
    ranks.forEach((rank, depth) => {
      const along = (length) => MARGIN + ((length - 2 * MARGIN) * depth) / steps;
      for (const node of rank) {
        places[node] = isAcross
          ? { x: along(width), y: height * offsets.get(node), room: width / ranks.length }
          : { x: width * offsets.get(node), y: along(height), room: width / rank.length };
      }
    });
    return { height, places };
  };
}
