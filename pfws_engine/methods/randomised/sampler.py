"""The rule's samplers, which choose each epoch's lottery.

Each challenger has a weight that falls with its progress, and the variance V of its gap. An arm's
need is σ²·Σ weight/V, and the lottery minimises Σ need/p over the chances p. The focus on close
challengers weakens where rewards come late or epochs are long, since they may have changed by then.

In `top_m` and `slots`, p is in proportion to √need, above a floor. Any other structure draws among
its cover and a few more actions.
"""

import numpy as np

from pfws_engine.core.arrays import Action, Floats, as_action
from pfws_engine.core.challengers import Challengers
from pfws_engine.definition.costs import best_for_its_cost
from pfws_engine.methods.base import Comparisons, Look
from pfws_engine.methods.randomised.lottery import TICKETS, ActionLottery, GroupLottery, Lottery
from pfws_engine.structures.base import Structure
from pfws_engine.structures.groups import Groups

# The share of the traffic that is spread evenly. With less, an arm that is broken at first and then
# the best is too often never seen again. With several picks, it is in many more rounds anyway.
FLOOR_FOR_ONE_PICK = 0.3
FLOOR_FOR_SWAPS = 0.1
FLOOR_FOR_ACTIONS = 0.2
# A challenger weighs (progress + DOUBT)^-focus, where its progress runs from 0 to 1. A swap gives
# little weight to the rounds that neglect it. Any other test keeps their noise for good.
DOUBT = 0.1
FOCUS_ON_SWAPS = 10.0
FOCUS_ON_ACTIONS = 4.0
LEAST_FOCUS = 2.0
NEARLY_EVEN = 0.7  # of the greatest need; an even split then costs under 1% of the rounds
STEPS = 3  # of Frank-Wolfe, from one lottery over actions to the next
STEP_SHARE = 0.03
MOST_ACTIONS = 32  # in such a lottery, besides the cover


class EvenSampler:
    """Draws each group's arms with equal chances, or else each action of the cover."""

    def __init__(self, exploration: Structure) -> None:
        self.exploration, cover = exploration, exploration.cover
        self.first_lottery: Lottery = ActionLottery(cover, np.ones(len(cover), dtype=np.intp))
        if isinstance(exploration, Groups):
            even = exploration.even_shares
            self.first_lottery = GroupLottery.of(exploration.group_of, even, even, floors=0.0)

    def next_lottery(self, last: Lottery, look: Look, lead_time: float) -> Lottery:
        """`lead_time` is the rounds until it hears of this choice, over those that it knows."""
        return self.first_lottery


class TunedSampler(EvenSampler):
    """Chooses the chances p that minimise Σ need/p: the variance that a round adds to the tests.

    With `costs`, of shape (K,), it minimises that sum times the cost of a round.
    """

    def __init__(self, exploration: Structure, costs: Floats | None, tests_swaps: bool) -> None:
        super().__init__(exploration)
        self._costs, self._focus = costs, FOCUS_ON_SWAPS if tests_swaps else FOCUS_ON_ACTIONS
        self._floor = FLOOR_FOR_SWAPS if tests_swaps else FLOOR_FOR_ACTIONS
        has_slots_of_one = isinstance(exploration, Groups) and exploration.has_one_pick
        if has_slots_of_one or exploration.largest_action == 1:
            self._floor = FLOOR_FOR_ONE_PICK

    def next_lottery(self, last: Lottery, look: Look, lead_time: float) -> Lottery:
        if look.comparisons is None:
            return self.first_lottery
        needs, groups = self._needs(look, look.comparisons, lead_time), self.exploration
        if not isinstance(groups, Groups):
            assert isinstance(last, ActionLottery)
            return self._over_actions(last, needs)
        needs = needs if self._costs is None else needs / self._costs
        if needs[groups.used].min() >= NEARLY_EVEN * needs.max():
            return self.first_lottery
        wanted = np.sqrt(needs / needs.max() + 1e-200)
        return GroupLottery.of(groups.group_of, groups.even_shares, wanted, self._floor)

    def _needs(self, look: Look, comparisons: Comparisons, lead_time: float) -> Floats:
        """Shape (K,). For each arm, σ²·Σ weight/V over the challengers that involve it."""
        if look.lacking is not None:
            return np.asarray((look.lacking / look.lacking.max()) ** 2)
        progress, variances = (
            comparisons.z_statistics / (comparisons.thresholds + 1),
            comparisons.variances,
        )
        # The closest challenger now need not be so by the time that those rounds are in.
        focus = min(self._focus, LEAST_FOCUS + 1 / lead_time)
        weights = ((progress.min() + DOUBT) / (progress + DOUBT)) ** focus
        weights *= variances.min() / variances
        needs = comparisons.challengers.spread(weights, len(look.counts)) * look.reward_variances
        return np.asarray(needs / needs.max())

    def _over_actions(self, last: ActionLottery, needs: Floats) -> ActionLottery:
        """The cover at the floor, and a mixture of actions that moves a little from the last."""
        cover, size, costs = self.exploration.cover, self.exploration.size, self._costs
        floor = dict.fromkeys(cover, self._floor / len(cover))
        chances = zip(last.actions, (last.tickets / last.tickets.sum()).tolist(), strict=True)
        free = dict.fromkeys(cover, 1 / TICKETS)
        free |= {
            action: max(chance - floor.get(action, 0), 1 / TICKETS) for action, chance in chances
        }

        for _ in range(STEPS):
            sets, shares = _as_sets(list(free)), np.array(list(free.values()))
            per_arm = sets.spread(shares + np.array([floor.get(a, 0) for a in free]), size)
            gradient = needs / np.maximum(per_arm, 1 / TICKETS) ** 2
            # Each action grows with what it would gain, and the oracle may bring a better one.
            gains = sets.total(gradient) + 1e-9 * gradient.max()
            shares *= (gains if costs is None else gains / sets.total(costs)) ** 0.25
            shares *= (1 - self._floor - STEP_SHARE) / shares.sum()
            free = dict(zip(free, shares.tolist(), strict=True))
            best = as_action(best_for_its_cost(self.exploration, gradient, costs)) or cover[0]
            free[best] = free.get(best, 0) + STEP_SHARE

        others = sorted(free.keys() - floor.keys(), key=lambda action: (-free[action], action))
        actions = (*cover, *others[:MOST_ACTIONS])
        tickets = np.ceil([TICKETS * (free[a] + floor.get(a, 0)) for a in actions])
        return ActionLottery(actions, tickets.astype(np.intp))


def _as_sets(actions: list[Action]) -> Challengers:
    return Challengers.of(np.concatenate(actions), np.array([len(action) for action in actions]))
