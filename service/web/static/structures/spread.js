// A layout for any graph, in which the distance between nodes follows the steps between them.

import { componentsOf, stepsFrom } from "./network.js";
import { LINE_HEIGHT, widthOf } from "./wrapping.js";

const MOST_NODES = 600; // each sweep visits all pairs
const SWEEPS = 30;
const DENSE = 0.6; // of all pairs joined; such a graph has no shape to find
const LABELS_SHARE = 0.2; // of the drawing, past which it grows
const TALLEST = 1_500;
const [SIDE_MARGIN, TOP_MARGIN] = [36, 28];

export function spread(network) {
  const size = network.names.length;
  const links = network.neighbours.reduce((sum, others) => sum + others.size, 0);
  const isShapeless = size > MOST_NODES || links > DENSE * size * (size - 1);
  const points = isShapeless ? ring(network) : levelled(relaxed(network));
  const [xs, ys] = [0, 1].map((axis) => rescaled(points.map((point) => point[axis])));
  const labelsArea = network.names.reduce((sum, name) => sum + widthOf(name) * LINE_HEIGHT, 0);
  return (width) => {
    const forLabels = Math.min(labelsArea / LABELS_SHARE / width, TALLEST);
    const height = Math.max(Math.min(size * 16, 480), forLabels, 300);
    const isUpright = height > width;
    const span = Math.min(width - 2 * SIDE_MARGIN, isShapeless ? 1.4 * height : Infinity);
    const place = (node) => ({
      x: width / 2 + span * ((isUpright ? ys : xs)[node] - 0.5),
      y: TOP_MARGIN + (height - 2 * TOP_MARGIN) * (isUpright ? xs : ys)[node],
      room: 130,
    });
    return { height, places: network.names.map((_, node) => place(node)) };
  };
}

function ring(network) {
  const points = [];
  const order = componentsOf(network).flatMap((component) => [...component.keys()]);
  order.forEach((node, index) => {
    const angle = (2 * Math.PI * index) / order.length;
    points[node] = [-Math.cos(angle), -Math.sin(angle)];
  });
  return points;
}

/** Seeded, so that a graph looks the same on every visit. */
function randomNumbers() {
  let state = 12_345;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Stochastic descent on stress: nudge each pair toward its distance, ever more gently. */
function relaxed(network) {
  const random = randomNumbers();
  const steps = network.names.map((_, node) => stepsFrom(node, network));
  const apart = Math.max(...steps.map((reached) => Math.max(...reached.values()))) + 1;
  const pairs = [];
  for (const [a, reached] of steps.entries()) {
    for (let b = 0; b < a; b++) pairs.push({ a, b, wanted: reached.get(b) ?? apart, turn: random() });
  }
  pairs.sort((first, second) => first.turn - second.turn);
  const points = steps.map(() => [random(), random()]);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const rate = apart ** 2 * (0.03 / apart ** 2) ** (sweep / (SWEEPS - 1));
    for (const { a, b, wanted } of pairs) {
      const dx = points[a][0] - points[b][0];
      const dy = points[a][1] - points[b][1];
      const distance = Math.sqrt(dx * dx + dy * dy) || 1e-9;
      const pull = (Math.min(rate / wanted ** 2, 1) * (distance - wanted)) / (2 * distance);
      points[a][0] -= pull * dx;
      points[a][1] -= pull * dy;
      points[b][0] += pull * dx;
      points[b][1] += pull * dy;
    }
  }
  return points;
}

/** Turned to be as flat as can be. */
function levelled(points) {
  const turned = (angle) => {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    return points.map(([x, y]) => [x * cos - y * sin, x * sin + y * cos]);
  };
  const heightOf = (option) => extent(option.map(([, y]) => y));
  return Array.from({ length: 90 }, (_, step) => turned((Math.PI * step) / 90)).reduce((best, option) =>
    heightOf(option) < heightOf(best) ? option : best,
  );
}

const extent = (values) => Math.max(...values) - Math.min(...values);

function rescaled(values) {
  const [least, span] = [Math.min(...values), extent(values)];
  // Stretching a nearly straight chain to the full height would turn noise into zigzags.
  const range = Math.max(span, 1);
  return values.map((value) => 0.5 + (value - least - span / 2) / range);
}
