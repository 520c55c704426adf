"""Spanning trees of an undirected multigraph, or spanning forests if it is disconnected."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import networkx as nx
import numpy as np

from pfws_engine.core.arrays import Floats, Mask, as_mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.fields import Arm, Spec
from pfws_engine.structures.base import Matroid, edges_of


class SpanningTree(Matroid):
    def __init__(self, edges: Sequence[tuple[str, str]], whole: Matroid | None = None) -> None:
        super().__init__(len(edges), whole)
        nodes: dict[str, int] = {}
        self._ends = [
            (nodes.setdefault(u, len(nodes)), nodes.setdefault(v, len(nodes))) for u, v in edges
        ]
        self._node_count = len(nodes)
        self._blocks = _blocks(self._ends)
        self._rank = sum(chosen for chosen, _ in self._blocks)
        self.require_few_swaps()

    def best(self, weights: Floats) -> Mask:
        """Kruskal's algorithm."""
        root = list(range(self._node_count))
        tree: list[int] = []
        for edge in (-weights).argsort(kind="stable").tolist():
            u, v = self._ends[edge]
            while root[u] != u:
                root[u] = u = root[root[u]]
            while root[v] != v:
                root[v] = v = root[root[v]]
            if u != v:
                root[u] = v
                tree.append(edge)
                if len(tree) == self._rank:
                    break
        return as_mask(tree, self.size)

    def challengers(self, leader: Mask) -> Challengers:
        """Each other edge can replace any edge of the cycle that it closes."""
        parent, edge_up, depth = self._rooted(leader)
        others = (~leader).nonzero()[0]
        dropped: list[int] = []
        ends = [0]
        for edge in others.tolist():
            u, v = self._ends[edge]
            while u != v:
                if depth[u] < depth[v]:
                    u, v = v, u
                dropped.append(edge_up[u])
                u = parent[u]
            ends.append(len(dropped))
        arms = np.empty(2 * len(dropped), dtype=np.intp)
        arms[::2], arms[1::2] = dropped, others.repeat(np.diff(ends))
        return Challengers.pairs(arms)

    def without(self, retired: Mask) -> "SpanningTree":
        """A retired edge becomes a loop, which no tree holds."""
        ends = zip(self._ends, retired.tolist(), strict=True)
        return SpanningTree([(str(u), str(u if gone else v)) for (u, v), gone in ends], self)

    def _rooted(self, tree: Mask) -> tuple[list[int], list[int], list[int]]:
        """For each node of the tree: its parent, the edge to that parent, and its depth."""
        neighbours: list[list[tuple[int, int]]] = [[] for _ in range(self._node_count)]
        for edge in tree.nonzero()[0].tolist():
            u, v = self._ends[edge]
            neighbours[u].append((v, edge))
            neighbours[v].append((u, edge))
        parent, edge_up, depth = ([-1] * self._node_count for _ in range(3))
        for root in range(self._node_count):
            if depth[root] >= 0:
                continue
            depth[root] = 0
            reached = [root]
            for node in reached:
                for child, edge in neighbours[node]:
                    if depth[child] < 0:
                        parent[child], edge_up[child], depth[child] = node, edge, depth[node] + 1
                        reached.append(child)
        return parent, edge_up, depth

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return self._blocks

    @property
    def swap_count(self) -> int:
        return sum(chosen * unchosen for chosen, unchosen in self._blocks)

    @property
    def witness_count(self) -> int:
        """For each block, with d chosen and r unchosen edges, the shortest of three lists.

        Call a swap inverted if the edge that it adds is truly at least as good as the one that it
        drops. Sort the best tree's edges b₁, ..., b_d from best to worst, and let F be the span of
        all but b_d.

        1. If the leader lacks b_d, the cycle that b_d closes in it has an edge outside F. That edge
           is no better than b_d, or the greedy algorithm would have taken it. This swap is
           inverted.
        2. If the leader holds b_d, and another bₖ crosses the cut that b_d leaves, that swap is
           inverted.
        3. Otherwise the rest of the leader spans F. Repeat within F, without b_d.

        Only the best tree survives all d steps. Each unchosen edge leaves the span at just one
        step, so case 1 uses r pairs, and case 2 uses d(d - 1)/2. The same argument in the dual
        matroid gives d + r(r - 1)/2. The exchange property gives dr, and no swap crosses between
        blocks.
        """
        return sum(min(d * r, r + d * (d - 1) // 2, d + r * (r - 1) // 2) for d, r in self._blocks)


def _blocks(ends: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Chosen and unchosen edges in each 2-connected block. No swap crosses between blocks."""
    copies = Counter(frozenset(edge) for edge in ends)
    graph: nx.Graph[int] = nx.Graph([(u, v) for u, v in ends if u != v])
    blocks = []
    for edges in nx.biconnected_component_edges(graph):
        chosen = len({node for edge in edges for node in edge}) - 1
        blocks.append((chosen, sum(copies[frozenset(edge)] for edge in edges) - chosen))
    return blocks


class SpanningTreeSpec(Spec):
    """Edges that connect all the nodes without a cycle. Arms need `source` and `target`."""

    kind: Literal["spanning_tree"]

    def build(self, arms: Sequence[Arm]) -> SpanningTree:
        return SpanningTree(edges_of(arms, self.kind))
