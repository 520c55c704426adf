// Draws arms as the edges of a graph.

import { plural } from "../common/format.js";
import { note, scroller } from "../common/parts.js";
import { isContender } from "../results/standing.js";
import { measured, svg } from "../shell/dom.js";
import { curvesOf } from "./curves.js";
import { labeller } from "./labels.js";
import { networkOf } from "./network.js";

const PAINT_ORDER = ["retired", "unused", "other", "challenger", "leader"];
const CROWDED = 80; // edges
const MOST_EDGE_LABELS = 24;
const MANY_NODES = 60;
const MOST_NODE_LABELS = 120; // unless they have a column to themselves

/** Returns a function that draws an experiment's graph with this layout. */
export function graph(layout) {
  let cached = null; // a layout can take a second, and stays the same from update to update
  return (standing, { kind, directed }) => {
    const isDirected = kind === "path" && directed !== false;
    const ends = JSON.stringify([isDirected, standing.arms.map((arm) => [arm.source, arm.target])]);
    if (cached?.ends !== ends) {
      const network = networkOf(standing.arms);
      cached = { ends, network, fitTo: layout(network, isDirected) };
    }
    const { network, fitTo } = cached;
    return scroller(
      "Graph",
      measured((width) => drawing(standing, network, width, fitTo(width), isDirected)),
    );
  };
}

function drawing(standing, network, width, { height, places }, isDirected) {
  const { names } = network;
  const edges = curvesOf(network, places).map((curve, index) => ({ ...standing.arms[index], curve }));
  const onLeader = new Set(
    edges.filter((edge) => edge.role === "leader").flatMap((edge) => [edge.source, edge.target]),
  );
  const isCrowded = edges.length > CROWDED;
  const hasArrow = (edge) => isDirected && (!isCrowded || isContender(edge));
  const node = (name, index) =>
    svg(
      "circle",
      {
        class: `node ${onLeader.has(name) ? "leader" : "other"}`,
        cx: places[index].x,
        cy: places[index].y,
        r: names.length > MANY_NODES ? 2.5 : 5.5,
      },
      svg("title", {}, name),
    );
  const size = `${plural(names.length, "node")} and ${plural(edges.length, "edge")}`;
  const label = labeller(width, places);
  const hasRoom = (nodes) => nodes.size <= MOST_NODE_LABELS || places[0].labelSide;
  const named = [new Set(names), onLeader].find(hasRoom) ?? new Set();
  const texts = labels(standing, network, edges, places, named, label);
  const picture = svg(
    "svg",
    {
      class: isCrowded ? "graph crowded" : "graph",
      width,
      height: Math.max(height, label.bottom()),
      role: "img",
      "aria-label": `A graph of ${size}. The table of arms lists each edge and its standing.`,
    },
    PAINT_ORDER.map((role) =>
      svg(
        "g",
        { class: role },
        edges
          .filter((edge) => edge.role === role)
          .map((edge) => [line(edge, standing), hasArrow(edge) && arrow(edge.curve)]),
      ),
    ),
    svg("g", {}, names.map(node)),
    svg("g", {}, texts),
  );
  const unnamed = names.length - named.size;
  return [
    unnamed > 0 && note(`There is no room to name ${plural(unnamed, "node")}. The table of arms has each link’s ends.`),
    picture,
  ];
}

function line(edge, { units }) {
  const estimate = `${units.value(edge.mean)}, interval ${units.interval(edge)}`;
  return svg(
    "path",
    { class: "edge", d: edge.curve.path, "data-arm": edge.name },
    svg("title", {}, `${edge.name}: ${estimate}`),
  );
}

function arrow({ at, length }) {
  const t = Math.max(1 - 15 / length, 0.5);
  const [tip, behind] = [at(t), at(t - 0.01)];
  const degrees = (Math.atan2(tip.y - behind.y, tip.x - behind.x) * 180) / Math.PI;
  const transform = `translate(${tip.x},${tip.y}) rotate(${degrees})`;
  return svg("path", { class: "arrow", d: "M6,0L-5,5V-5z", transform });
}

function labels({ units, isTotal }, { names, neighbours }, edges, places, named, label) {
  const nodeLabel = (name, node) =>
    named.has(name) &&
    label.forNode(
      name,
      places[node],
      [...neighbours[node]].map((other) => places[other]),
    );
  const contenders = edges.filter((edge) => isContender(edge) && edge.mean != null && !isTotal);
  // Its two ends name an edge, unless another edge has the same ends.
  const edgeLabel = ({ name, mean, curve, role }) =>
    label.forEdge(`${curve.hasTwin ? `${name} ` : ""}${units.value(mean)}`, curve, role);
  return [names.map(nodeLabel), contenders.length <= MOST_EDGE_LABELS && contenders.map(edgeLabel)];
}
