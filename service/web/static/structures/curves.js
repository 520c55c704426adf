// The line of each edge. Parallel edges fan out, and an edge bends around a node in its way.

const FAN_GAP = 26;
const WIDEST_FAN = 150;
const CLEARANCE = 9;
const MOST_CHECKS = 200_000; // edges times nodes
const LOOP = 26;

/** For each edge: its SVG `path`, the point `at(t)` along it, and whether it `hasTwin`. */
export function curvesOf({ edges }, places) {
  const pairOf = ([from, to]) => `${Math.min(from, to)} ${Math.max(from, to)}`;
  const sizes = new Map();
  const turns = edges.map(pairOf).map((pair) => sizes.set(pair, (sizes.get(pair) ?? 0) + 1).get(pair));
  // Beside a column of nodes, a detour would run through their labels.
  const mayBend = !places[0].labelSide && edges.length * places.length <= MOST_CHECKS;
  const obstacles = mayBend ? places : [];
  return edges.map(([from, to], index) => {
    const [start, end, size] = [places[from], places[to], sizes.get(pairOf([from, to]))];
    if (from === to) return loop(start);
    const fan = (turns[index] - (size + 1) / 2) * Math.min(FAN_GAP, WIDEST_FAN / size);
    const detour = obstacles.some((place) => blocks(place, start, end))
      ? Math.min(distance(start, end) / 6, 60) + (size - 1) * (FAN_GAP / 2)
      : 0;
    // Twins may be listed in opposite directions, and must still bend apart.
    return { ...arc(start, end, (from < to ? 1 : -1) * (fan + detour)), hasTwin: size > 1 };
  });
}

const distance = (a, b) => Math.hypot(b.x - a.x, b.y - a.y);

function blocks(place, start, end) {
  if (place === start || place === end) return false;
  const [dx, dy, length] = [end.x - start.x, end.y - start.y, distance(start, end)];
  const along = ((place.x - start.x) * dx + (place.y - start.y) * dy) / length;
  const beside = ((place.x - start.x) * dy - (place.y - start.y) * dx) / length;
  return along > 0 && along < length && Math.abs(beside) < CLEARANCE;
}

/** A parabola whose middle lies `bend` to one side of the straight line. */
function arc(start, end, bend) {
  const scale = (2 * bend) / (distance(start, end) || 1);
  const control = {
    x: (start.x + end.x) / 2 + (end.y - start.y) * scale,
    y: (start.y + end.y) / 2 - (end.x - start.x) * scale,
  };
  const blend = (t, axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  return {
    path: `M${start.x},${start.y}Q${control.x},${control.y} ${end.x},${end.y}`,
    at: (t) => ({ x: blend(t, "x"), y: blend(t, "y") }),
    length: distance(start, end),
  };
}

const loop = ({ x, y }) => ({
  path: `M${x},${y}c${-LOOP},${LOOP} ${LOOP},${LOOP} 0,0`,
  at: () => ({ x, y: y + LOOP }),
  length: 0,
});
