"""Routes through a network that has cycles, or whose links go both ways."""

import math

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.structures.path import diagram
from pfws_engine.structures.path.diagram import COMPLETE, DEAD
from pfws_engine.structures.path.network import Network, Path

PARITY_WORK = 2e6  # links times 2^frontier: the cost of counting sets of cycles


class CyclicPaths(Path):
    """Solved on a diagram of all the routes, which is exact for weights of any sign.

    Dijkstra's method would not be: estimates and bounds can make a cycle's cost negative.
    """

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._steps = diagram.sweep(network)
        self._diagram = diagram.build(network, self._steps)

    def best(self, weights: Floats) -> Mask:
        arms, skip, take = self._diagram.arm, self._diagram.skip, self._diagram.take
        value = np.empty(len(arms))
        value[DEAD], value[COMPLETE] = -math.inf, 0
        for arm, states in self._diagram.layers:
            np.maximum(value[skip[states]], value[take[states]] + weights[arm], out=value[states])
        route, state = np.zeros(self.size, dtype=bool), len(arms) - 1
        while state != COMPLETE:
            route[arms[state]] = taken = value[state] > value[skip[state]]
            state = take[state] if taken else skip[state]
        return route

    def log_count(self) -> float:
        logs = np.empty(len(self._diagram.arm))
        logs[DEAD], logs[COMPLETE] = -math.inf, 0
        for _, states in self._diagram.layers:
            skipping, taking = logs[self._diagram.skip[states]], logs[self._diagram.take[states]]
            logs[states] = np.logaddexp(skipping, taking)
        return float(logs[-1])

    def log_mass(self, discounts: Floats) -> Floats:
        """The links on which two routes differ meet each node an even number of times.

        So G(q) sums q^size over all such sets but the empty one. It goes link by link, with one
        sum for each way in which the frontier's nodes can be odd or even.
        """
        bit_of: dict[str, int] = {}
        sums = np.zeros((1, len(discounts)))
        for _, link, leaving in self._steps:
            for node in set(link) - set(bit_of):
                free = {1 << place for place in range(len(bit_of) + 1)} - set(bit_of.values())
                bit_of[node] = min(free)
                if bit_of[node] == len(sums):
                    sums = np.concatenate([sums, np.zeros_like(sums)])
            if len(sums) * len(self._steps) > PARITY_WORK:
                return super().log_mass(discounts)
            odd, flipped = np.arange(len(sums)), bit_of[link[0]] | bit_of[link[1]]
            sums = sums + discounts * sums[odd ^ flipped]
            sums[flipped] += discounts  # this link alone
            for node in leaving:
                sums[odd & bit_of.pop(node) != 0] = 0
        # A mass that underflows would make the threshold minus infinity.
        return np.asarray(np.log(np.maximum(sums[0], 1e-300)))
