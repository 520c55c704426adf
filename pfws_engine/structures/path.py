"""Paths from a source to a target in a directed acyclic multigraph."""

import math
from collections.abc import Sequence
from typing import Literal

import networkx as nx
import numpy as np
from pydantic import Field

from pfws_engine.arrays import Action, Floats, Mask, as_mask
from pfws_engine.definition.fields import Arm, Name, Spec
from pfws_engine.errors import InvalidInput
from pfws_engine.structures.base import Structure, edges_of, require_searchable
from pfws_engine.structures.two_way import reversing_adds_routes

DETOUR_WORK = 5e6  # nodes² times the longest path: the cost of the detour bound


class Path(Structure):
    """Solved by dynamic programming in topological order, which allows weights of any sign."""

    def __init__(
        self, edges: Sequence[tuple[str, str]], source: str, target: str, surely_directed: bool
    ) -> None:
        super().__init__(len(edges))
        nodes = _nodes_between(nx.DiGraph(list(edges)), source, target)
        self.may_lack_routes = not surely_directed and reversing_adds_routes(edges, source, target)
        place = {node: index for index, node in enumerate(nodes)}
        self._node_count = len(nodes)
        self._tail = [place.get(u, -1) for u, _ in edges]
        # Sorted by tail, a node's incoming edges come before its outgoing ones.
        self._edges = sorted(
            (place[u], place[v], arm)
            for arm, (u, v) in enumerate(edges)
            if u in place and v in place
        )

    def best(self, weights: Floats) -> Mask:
        weight = weights.tolist()
        value = [0.0] + [-math.inf] * (self._node_count - 1)
        arrival = [0] * self._node_count
        for tail, head, arm in self._edges:
            through = value[tail] + weight[arm]
            if through > value[head]:
                value[head], arrival[head] = through, arm
        path, node = [], self._node_count - 1
        while node:
            path.append(arrival[node])
            node = self._tail[path[-1]]
        return as_mask(path, self.size)

    def log_count(self) -> float:
        paths = [1] + [0] * (self._node_count - 1)
        for tail, head, _ in self._edges:
            paths[head] += paths[tail]
        return math.log(paths[-1])

    def log_mass(self, discounts: Floats) -> Floats:
        """Another path is a set of detours, at most one from each node of the given path.

        Whatever that path is, it has one node d steps after u, so the detours from u weigh at
        most Σ_d q^d max_v (W[u, v] - q^d), where W[u, v] sums q^length over all u-v paths.
        """
        size, longest = self._node_count, int(self.best(np.ones(self.size)).sum())
        if size * size * longest > DETOUR_WORK or self.log_count() > 600:
            return super().log_mass(discounts)
        links = np.zeros((size, size))
        for tail, head, _ in self._edges:
            links[tail, head] += 1
        walks = [links]  # how many paths have 1, 2, ... edges
        while len(walks) < longest:
            walks.append(walks[-1] @ links)
        masses = []
        for q in discounts:
            total = sum(q**steps * count for steps, count in enumerate(walks, start=1))
            detours = np.zeros(size)
            for steps, count in enumerate(walks, start=1):
                heaviest = np.where(count > 0, total, 0).max(axis=1)
                # The factor keeps rounding from erasing a long detour beside a short stretch.
                detours += q**steps * np.maximum(heaviest * (1 + 1e-12) - q**steps, 0)
            weights = np.log1p(detours)[self._tail]
            exponent = weights[self.best(weights)].sum()
            masses.append(exponent + math.log(-math.expm1(-exponent)))
        return np.array(masses)

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        return tuple(sorted(action, key=self._tail.__getitem__))


def _nodes_between(graph: "nx.DiGraph[str]", source: str, target: str) -> list[str]:
    """The nodes on some path from source to target, in topological order."""
    for role, node in (("source", source), ("target", target)):
        if node not in graph:
            raise InvalidInput(f"the path's {role} {node!r} is not an end of any arm")
    if source == target:
        raise InvalidInput(f"the path's source and target are both {source!r}")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        route = " -> ".join(repr(node) for node in [*cycle, cycle[0]])
        raise InvalidInput(f"path needs a graph without cycles, but it has the cycle {route}")
    reached = nx.descendants(graph, source)
    if target not in reached:
        raise InvalidInput(f"the target {target!r} is unreachable from the source {source!r}")
    between = reached & nx.ancestors(graph, target) | {source, target}
    return [node for node in nx.topological_sort(graph) if node in between]


class PathSpec(Spec):
    """A directed path. Arms need `source` and `target`, and may not form a cycle."""

    kind: Literal["path"]
    source: Name
    target: Name
    directed: Literal[True] | None = Field(
        default=None, description="Links are always one-way. Saying so ends a warning about it."
    )

    def build(self, arms: Sequence[Arm]) -> Path:
        require_searchable(arms, self.kind)
        return Path(edges_of(arms, self.kind), self.source, self.target, bool(self.directed))
