"""Matchings of maximum size in a bipartite multigraph."""

import math
from collections.abc import Sequence
from typing import Literal

import networkx as nx
import numpy as np
import scipy  # loads `optimize`, which is slow to import, only when it is used
from scipy.special import logsumexp

from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm, Spec
from pfws_engine.structures.base import Structure, edges_of, require_searchable


class Matching(Structure):
    """Solved as an assignment problem, with the nodes of the smaller side as rows."""

    def __init__(self, edges: Sequence[tuple[str, str]]) -> None:
        super().__init__(len(edges))
        graph: nx.Graph[str] = nx.Graph(list(edges))
        rows = _smaller_sides(graph)
        row_of = {node: index for index, node in enumerate(n for n in graph if n in rows)}
        column_of = {node: index for index, node in enumerate(n for n in graph if n not in rows)}
        ends = [(u, v) if u in rows else (v, u) for u, v in edges]
        self._rows = np.array([row_of[u] for u, _ in ends])
        self._columns = np.array([column_of[v] for _, v in ends])
        self._column_count = len(column_of)
        if len(rows) * self._column_count > limits.MAX_MATCHING_CELLS:
            raise InvalidInput(
                f"this matching has {len(rows):,} by {self._column_count:,} nodes, and their"
                f" product may be at most {limits.MAX_MATCHING_CELLS:,}; split the experiment"
            )
        links = np.zeros((len(rows), self._column_count))
        links[self._rows, self._columns] = 1
        self._matched = int(links[scipy.optimize.linear_sum_assignment(links, maximize=True)].sum())
        # Spare columns take the rows that must stay unmatched, and no more, so that the
        # assignment has the maximum size without a large constant in the weights.
        self._unmatched = len(rows) - self._matched
        self._blank = np.full((len(rows), self._column_count + self._unmatched), -np.inf)
        self._blank[:, self._column_count :] = 0
        self._cells = self._rows * self._blank.shape[1] + self._columns
        self._has_parallels = graph.number_of_edges() < len(edges)

    def best(self, weights: Floats) -> Mask:
        arms = np.arange(self.size)
        if self._has_parallels:
            order = (-weights).argsort(kind="stable")
            arms = order[np.unique(self._cells[order], return_index=True)[1]]
        table = self._blank.copy()
        table.put(self._cells[arms], weights[arms])
        _, column_for_row = scipy.optimize.linear_sum_assignment(table, maximize=True)
        action = np.zeros(self.size, dtype=bool)
        action[arms] = column_for_row[self._rows[arms]] == self._columns[arms]
        return action

    def log_count(self) -> float:
        return math.log(1 + sum(self._neighbour_counts()))

    def log_mass(self, discounts: Floats) -> Floats:
        """The added edges determine a matching, so count the ways to add j at distinct nodes."""
        counts = self._neighbour_counts()
        terms = [
            math.log(count) + 2 * changed * np.log(discounts)
            for changed, count in enumerate(counts, start=1)
            if count
        ]
        return np.asarray(logsumexp(terms, axis=0))

    def _neighbour_counts(self) -> list[int]:
        """Bounds on how many matchings replace 1, 2, ... edges of any one matching.

        The added edges determine the matching, since it keeps every edge that it can.
        """
        degrees = np.bincount(self._rows).tolist()
        ways = [1] + [0] * self._matched  # to add j edges, each at a row of its own
        for degree in degrees:
            choices = degree if self._unmatched else degree - 1
            ways = [1] + [ways[j] + choices * ways[j - 1] for j in range(1, len(ways))]
        if self._unmatched or self._has_parallels:
            return ways[1:]
        # No more than in the complete graph, where j rows move among their own columns and
        # the free ones, and none stays.
        free = self._column_count - self._matched
        moves = [1, free]
        for j in range(2, len(ways)):
            moves.append((j + free - 1) * moves[-1] + (j - 1) * moves[-2])
        return [min(ways[j], math.comb(self._matched, j) * moves[j]) for j in range(1, len(ways))]


def _smaller_sides(graph: "nx.Graph[str]") -> set[str]:
    """The smaller side of each connected component."""
    rows: set[str] = set()
    for root in [min(component) for component in nx.connected_components(graph)]:
        depth = nx.single_source_shortest_path_length(graph, root)
        for u, v in graph.edges(depth):
            if depth[u] == depth[v]:
                raise InvalidInput(
                    f"matching needs a bipartite graph, but the edge between {quoted([u])} and"
                    f" {quoted([v])} closes a cycle of odd length; give the two sides"
                    " different names"
                )
        even = {node for node in depth if depth[node] % 2 == 0}
        rows |= min(even, set(depth) - even, key=len)
    return rows


class MatchingSpec(Spec):
    """As many edges as can be chosen with no node in two. Arms need `source` and `target`."""

    kind: Literal["matching"]

    def build(self, arms: Sequence[Arm]) -> Matching:
        require_searchable(arms, self.kind)
        return Matching(edges_of(arms, self.kind))
