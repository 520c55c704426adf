// The graph that the arms form. Nodes are numbered in order of first mention.

export function networkOf(arms) {
  const numbers = new Map();
  const numberOf = (name) => numbers.get(name) ?? numbers.set(name, numbers.size).get(name);
  const edges = arms.map((arm) => [numberOf(arm.source), numberOf(arm.target)]);
  const names = [...numbers.keys()];
  const neighbours = names.map(() => new Set());
  for (const [from, to] of edges.filter(([a, b]) => a !== b)) {
    neighbours[from].add(to);
    neighbours[to].add(from);
  }
  return { names, edges, neighbours };
}

/** The number of steps from `start` to each node that it reaches, nearest first. */
export function stepsFrom(start, { neighbours }) {
  const steps = new Map([[start, 0]]);
  for (const [node, distance] of steps) {
    for (const next of neighbours[node]) if (!steps.has(next)) steps.set(next, distance + 1);
  }
  return steps;
}

/** `stepsFrom` the first node of each connected component. */
export function componentsOf(network) {
  const [components, seen] = [[], new Set()];
  for (const start of network.names.keys()) {
    if (seen.has(start)) continue;
    components.push(stepsFrom(start, network));
    for (const node of components.at(-1).keys()) seen.add(node);
  }
  return components;
}
