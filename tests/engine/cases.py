"""Small problems of every kind, each with its actions listed without the engine's help."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise, product

import networkx as nx
import numpy as np

from pfws_engine import Oracle, Problem

GAUSSIAN = {"model": "gaussian", "sigma": 0.5}
CLICKS = {"model": "bernoulli"}
REWARDS = {
    "known_sigma": GAUSSIAN,
    "unknown_sigma": {"model": "gaussian"},
    "bernoulli": CLICKS,
    "bounded": {"model": "bounded", "low": -0.25, "high": 1.0},
}


@dataclass(frozen=True, eq=False)
class Case:
    arms: list
    structure: object
    is_action: object  # takes a tuple of indices; of a graph's subsets, only the largest count
    largest_only: bool = False

    def problem(self, **fields):
        return Problem(
            {"arms": self.arms, "structure": self.structure, "reward": GAUSSIAN, **fields}
        )

    def pooled(self, **fields):
        return self.problem(seasonal=False, **fields)

    def randomised(self, **fields):
        return self.problem(seasonal=True, **fields)

    @cache  # noqa: B019 - the cases last as long as the tests do
    def actions(self):
        """Every action, one a row."""
        size, found = len(self.arms), []
        for count in range(size, -1, -1):
            found += filter(self.is_action, combinations(range(size), count))
            if found and self.largest_only:
                break
        actions = np.array([[arm in action for arm in range(size)] for action in found])
        actions.flags.writeable = False
        return actions


def names(size):
    return [f"a{arm}" for arm in range(size)]


def edge_arms(edges):
    return [
        {"name": f"a{arm}", "source": str(u), "target": str(v)} for arm, (u, v) in enumerate(edges)
    ]


def top(m, size):
    return Case(names(size), {"kind": "top_m", "m": m}, lambda action: len(action) == m)


def slots(slot_of, **picks):
    arms = [{"name": f"a{arm}", "slot": slot} for arm, slot in enumerate(slot_of)]

    def fills_slots(action):
        chosen = [slot_of[arm] for arm in action]
        return all(chosen.count(slot) == picks.get(slot, 1) for slot in slot_of)

    return Case(arms, {"kind": "slots", "picks": picks}, fills_slots)


def tree(edges):
    def is_forest(action):
        """No edge joins two nodes that the edges before it connect."""
        component = {}
        for u, v in (edges[arm] for arm in action):
            first, second = component.get(u, {u}), component.get(v, {v})
            if first == second:
                return False
            component |= dict.fromkeys(first | second, first | second)
        return True

    return Case(edge_arms(edges), {"kind": "spanning_tree"}, is_forest, largest_only=True)


def matching(edges):
    def is_matching(action):
        return len({node for arm in action for node in edges[arm]}) == 2 * len(action)

    return Case(edge_arms(edges), {"kind": "matching"}, is_matching, largest_only=True)


def path(edges, source, target, **fields):
    @cache
    def routes():
        graph = nx.MultiGraph() if fields.get("directed") is False else nx.MultiDiGraph()
        graph.add_edges_from((*edge, arm, {}) for arm, edge in enumerate(edges))
        found = nx.all_simple_edge_paths(graph, source, target)
        return {tuple(sorted(arm for _, _, arm in route)) for route in found}

    def is_path(action):
        return tuple(sorted(action)) in routes()

    structure = {"kind": "path", "source": str(source), "target": str(target), **fields}
    return Case(edge_arms(edges), structure, is_path)


def explicit(actions, size):
    structure = {"kind": "explicit", "actions": [[f"a{arm}" for arm in a] for a in actions]}
    return Case(names(size), structure, {tuple(sorted(a)) for a in actions}.__contains__)


def at_most(most, size):
    """A custom oracle whose actions contain one another, down to the empty one."""

    def best(weights):
        return [int(arm) for arm in np.argsort(-weights)[:most] if weights[arm] > 0]

    return Case(names(size), Oracle(best), lambda action: len(action) <= most)


def complete_bipartite(rows, columns):
    return [(f"r{row}", f"c{column}") for row, column in product(range(rows), range(columns))]


def layered_path(width, depth):
    layers = [[0], *np.arange(1, 1 + width * depth).reshape(depth, width).tolist()]
    layers.append([width * depth + 1])
    edges = [edge for pair in pairwise(layers) for edge in product(*pair)]
    return path(edges, 0, width * depth + 1)


CASES = {
    "top_m": top(2, 5),
    "slots": slots("xyxyzyy", y=2),  # the arm of slot z is in every action
    "tree": tree(list(combinations(range(4), 2))),
    # Parallel edges, a self-loop, a bridge and a second component.
    "forest": tree([(0, 1), (0, 1), (1, 2), (0, 2), (2, 2), (2, 3), (4, 5), (4, 5)]),
    "matching": matching(complete_bipartite(3, 3)),
    # Parallel edges, and nodes on both sides that must stay unmatched.
    "sparse_matching": matching(["ax", "ax", "bx", "cx", "cy", "cz", "dw"]),
    # Unequal lengths, parallel edges and a dead end.
    "path": path([(2, 4), (0, 1), (0, 1), (1, 2), (0, 2), (1, 4), (0, 4), (1, 3)], 0, 4),
    # Links listed against the flow, parallel ones, a loop and a dead end.
    "two_way_path": path(
        [(3, 1), (0, 1), (2, 0), (2, 1), (1, 2), (2, 3), (2, 2), (1, 4)], 0, 3, directed=False
    ),
    "cyclic_path": path(
        [(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3), (3, 0)], 0, 3, directed=True
    ),
    "explicit": explicit([(1, 0), (0,), (2, 0, 1), (3, 2)], 5),
    "oracle": at_most(2, 10),
}
# Too many actions to list, so a stop needs the search.
SEARCHED = {
    "searched_matching": matching(complete_bipartite(7, 7)),
    "searched_path": layered_path(2, 10),
}
EVERY_CASE = CASES | SEARCHED
