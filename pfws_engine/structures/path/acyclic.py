"""Routes through a network of one-way links that has no cycle."""

import math

import networkx as nx
import numpy as np

from pfws_engine.core.arrays import Floats, Mask, as_mask
from pfws_engine.structures.path.network import Network, Path

DETOUR_WORK = 5e6  # nodes² times the longest path: the cost of the detour bound


class AcyclicPaths(Path):
    """Solved by dynamic programming in topological order, which allows weights of any sign."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        nodes = nx.topological_sort(nx.DiGraph([*network.usable.values()]))
        place = {node: index for index, node in enumerate(nodes)}
        self._node_count = len(place)
        self._tail = [place.get(u, -1) for u, _ in network.links]
        # Sorted by tail, a node's incoming edges come before its outgoing ones.
        self._edges = sorted((place[u], place[v], arm) for arm, (u, v) in network.usable.items())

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
