"""Branch and bound for the closest challenger, among actions too many to list.

A node is the set of actions with some arms forced in and others out, and holds one of them. Under
the pooled rule, for any shares p of the priors and any η for each, Jensen's inequality gives

    ln E(S) ≥ Σ p·(ηε + Σ_S g(η) + ln(weight/p))

The right side is linear in the action, so one oracle call bounds the whole node. The best p and η
for one action make the bound exact there. The search first takes them at a smaller slack, where the
node's action would only just pass, since that suits its neighbours better.

The randomised rule tests each action with its exact V = yᵀQy, where Q holds the products of the
arms' terms. To bound a node, it uses yᵀQy ≤ λ·Σ_S Q_kk, where λ is the greatest eigenvalue of Q's
correlation matrix, with the greatest c of any action. A node whose own action passes, but not its
bound, is split without that action. Past 200 arms there is no Q. Each arm then has a limit at E =
K/δ, and the radii add up.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask, as_action
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.base import Comparisons, Verdict
from pfws_engine.methods.hypotheses import Hypotheses
from pfws_engine.structures.base import forcing_weight

WAVE = 24  # nodes evaluated together, to spread NumPy's overhead
ROUNDING = 1e-15  # relative to the forcing weights, how far an oracle's sums may be off


@dataclass(frozen=True, slots=True, eq=False)
class Bounds:
    """Bounds on the minimum of ln E - n·per_arm over all challengers, each n arms from the leader.

    Attributes:
        lower: No challenger is below this.
        upper: The value of `challenger`.
        challenger: Shape (K,). The closest challenger that was found.
        calls: The oracle calls spent.
    """

    lower: float
    upper: float
    challenger: Mask
    calls: int


@dataclass(order=True, slots=True)
class _Node:
    """The actions with the arms `forced` in (+1) and out (-1). None of them is below `bound`.

    `action` is one of them. `eased` is for its next `Hypotheses.linear_bounds`.
    """

    bound: float
    forced: Floats = field(compare=False)
    action: Mask = field(compare=False)
    eased: bool = field(default=True, compare=False)


def search(hypotheses: Hypotheses, budget: int, target: float | None = None) -> Bounds:
    """Find the minimum, or with a `target`, only on which side of it the minimum lies.

    `budget` caps the oracle calls after the first split. Both bounds hold however it ends.
    """
    return _Search(hypotheses, target).run(budget)


class _Search:
    def __init__(self, hypotheses: Hypotheses, target: float | None) -> None:
        self.hypotheses, self.target = hypotheses, target
        parts = hypotheses.structure.alternatives(hypotheses.leader, hypotheses.scores)
        self.open = [_Node(-math.inf, forced, action) for forced, action in parts]
        self.closed = math.inf  # the least bound of the nodes that are done with
        self.upper = math.inf
        self.challenger = self.open[0].action
        self.calls = 0
        self._test(self.open)

    @property
    def goal(self) -> float:
        """A node bounded by this needs no more work."""
        return self.upper - 1e-9 * abs(self.upper) if self.target is None else self.target

    def run(self, budget: int) -> Bounds:
        while self.open and self.open[0].bound < self.goal <= self.upper and self.calls < budget:
            width = min(WAVE, len(self.open), budget - self.calls)
            self._bound([heapq.heappop(self.open) for _ in range(width)])
        if self.open:
            self._test(self.open[:WAVE])
        lower = min(self.closed, self.upper, *(node.bound for node in self.open[:1]))
        return Bounds(float(lower), self.upper, self.challenger, self.calls)

    def _test(self, nodes: list[_Node]) -> Challengers:
        """Test the nodes' own actions, which can only lower `upper`."""
        hypotheses = self.hypotheses
        sets = Challengers.against(hypotheses.leader, np.array([node.action for node in nodes]))
        values = hypotheses.log_evidence(sets) - hypotheses.threshold.per_arm * sets.sizes
        if values[least := values.argmin()] < self.upper:
            self.upper, self.challenger = float(values[least]), nodes[least].action
        return sets

    def _bound(self, nodes: list[_Node]) -> None:
        """Work out a linear bound from each node's action, and expand the node with it."""
        hypotheses, sets = self.hypotheses, self._test(nodes)
        per_arm, eased = hypotheses.threshold.per_arm, np.array([node.eased for node in nodes])
        bounds = hypotheses.linear_bounds(sets, self.goal + per_arm * sets.sizes, eased)
        costs = (bounds.costs - per_arm) * hypotheses.structure.contested
        for place, node in enumerate(nodes):
            constant, can_tighten = float(bounds.constants[place]), bool(bounds.can_tighten[place])
            self._expand(node, constant, costs[place], can_tighten)

    def _expand(self, node: _Node, constant: float, cost: Floats, can_tighten: bool) -> None:
        """Bound the node by the least constant + Σ cost over its actions; close or split it."""
        hypotheses = self.hypotheses
        self.calls += 1
        # Cap each cost at what alone lifts an action past the goal. A huge cost would round the
        # others away.
        cost = np.minimum(cost, 1 + abs(self.goal - constant) - np.minimum(cost, 0).sum())
        weights = np.where(hypotheses.leader, cost, -cost)
        cheapest = hypotheses.structure.best_given(weights, node.forced)
        if cheapest is None:  # an inexact oracle: the node keeps the bound that it has
            self.closed = min(self.closed, node.bound)
            return
        rounding = ROUNDING * forcing_weight(cost) * (1 + np.count_nonzero(node.forced))
        bound = max(
            node.bound, constant + float(cost[cheapest ^ hypotheses.leader].sum()) - rounding
        )
        differs = cheapest ^ node.action
        if bound >= self.goal:
            self.closed = min(self.closed, bound)
        elif not differs.any() and can_tighten:
            heapq.heappush(self.open, replace(node, bound=bound, eased=False))
        elif not differs.any():
            # The bound falls short of its own action's test, which `upper` has. Go on without it.
            self.calls += int((node.action & (node.forced == 0)).sum())
            for forced, action in hypotheses.structure.alternatives(cheapest, weights, node.forced):
                heapq.heappush(self.open, _Node(bound, forced, action))
        else:
            # Split on the noisiest arm that tells the two actions apart.
            arm = np.where(differs, hypotheses.variance_of_means, -1).argmax()
            for action in (node.action, cheapest):
                forced = node.forced.copy()
                forced[arm] = 1 if action[arm] else -1
                heapq.heappush(self.open, _Node(bound, forced, action))


def beats_every_action(
    hypotheses: Hypotheses,
    compare: Callable[[Challengers], Comparisons],
    candidates: tuple[Action, ...],
    budget: int,
) -> Verdict:
    """Test the `candidates` with `compare`. Once they are all beaten, search for any that is not.

    Only the search's lower bound speaks for the other actions.
    """
    comparisons = compare(Challengers.of_actions(hypotheses.leader, candidates))
    if not comparisons.all_beaten or budget == 0:
        return Verdict(comparisons, False, candidates)
    bounds = search(hypotheses, budget, target=hypotheses.threshold.base)
    stop = bounds.lower >= hypotheses.threshold.base
    candidates = tuple(dict.fromkeys([*candidates, as_action(bounds.challenger)]))
    comparisons = compare(Challengers.of_actions(hypotheses.leader, candidates))
    return Verdict(comparisons, stop, candidates, comparisons.all_beaten and not stop)
