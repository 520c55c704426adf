"""The samplers of the randomised rule. See "Samplers" in docs/method.md.

A round adds the variance σ²/p to an arm that it plays with the chance p, and no later round takes
that back. So these samplers keep every chance above a floor, and favour the close challengers far
more gently than the pooled rule's sampler does.
"""

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.deck import BaseDeck
from pfws_engine.sampling.horizon import Horizon
from pfws_engine.sampling.lottery import TICKETS, ActionLottery, GroupLottery, Lottery
from pfws_engine.state import State
from pfws_engine.stopping.base import Comparisons, Look
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.groups import Groups

FLOOR = 0.2  # of an arm's chance under an even split
SHORTEST = 16  # rounds that one lottery lasts
# A challenger weighs (progress + DOUBT)^-FOCUS, where its progress runs from 0 to 1.
DOUBT = 0.1
FOCUS = 3.5
CEILING = 0.99  # of the way from an even split to certainty, which leaves room for rounding
STEPS = 3  # of Frank-Wolfe, from one lottery over actions to the next
STEP_SHARE = 0.03
MOST_ACTIONS = 32  # in such a lottery, besides the cover


class EvenLotterySampler(Sampler):
    """Draws each group's arms with equal chances, or else each action of the cover."""

    def first_deck(self) -> Lottery:
        exploration = self.exploration
        if isinstance(exploration, Groups):
            return GroupLottery.of(exploration.group_of, exploration.even_shares, SHORTEST)
        cover = exploration.cover
        return ActionLottery(cover, np.ones(len(cover), dtype=np.intp), SHORTEST)

    def next_deck(
        self, state: State, look: Look, demand: int, rng: np.random.Generator
    ) -> BaseDeck:
        length = max(Horizon.of(self.exploration, state, demand).length, SHORTEST)
        return self._lottery(state.deck, look).lasting(length)

    def weights(self, deck: BaseDeck) -> Floats:
        """Inverse-probability weights: 1/p, or 0 for an arm that is never played."""
        shares = deck.shares(self.exploration.size)
        return np.reciprocal(shares, out=shares, where=shares > 0)

    def _lottery(self, last: BaseDeck, look: Look) -> Lottery:
        return self.first_deck()


class TunedLotterySampler(EvenLotterySampler):
    """Chooses the chances p that minimise Σ cost/p: the variance that a round adds to the tests."""

    def _lottery(self, last: BaseDeck, look: Look) -> Lottery:
        if look.comparisons is None:
            return self.first_deck()
        costs = _costs(look, look.comparisons)
        if isinstance(self.exploration, Groups):
            return _over_groups(self.exploration, costs)
        return self._over_actions(last if isinstance(last, ActionLottery) else None, costs)

    def _over_actions(self, last: ActionLottery | None, costs: Floats) -> ActionLottery:
        """The cover at the floor, and a mixture of actions that moves a little from the last."""
        cover, size = self.exploration.cover, self.exploration.size
        floor = dict.fromkeys(cover, FLOOR / len(cover))
        free = dict.fromkeys(cover, (1 - FLOOR) / len(cover))
        if last is not None:
            chances = (last.tickets / last.tickets.sum()).tolist()
            for action, chance in zip(last.actions, chances, strict=True):
                free[action] = max(chance - floor.get(action, 0), 1 / TICKETS)

        for _ in range(STEPS):
            sets = _as_sets(list(free))
            shares = np.array(list(free.values()))
            chances = sets.spread(shares + np.array([floor.get(a, 0) for a in free]), size)
            gradient = costs / np.maximum(chances, 1 / TICKETS) ** 2
            # Each action grows with what it would gain, and the oracle may bring a better one.
            shares *= (sets.total(gradient) + 1e-9 * gradient.max()) ** 0.25
            shares *= (1 - FLOOR - STEP_SHARE) / shares.sum()
            free = dict(zip(free, shares.tolist(), strict=True))
            best = as_action(self.exploration.best(gradient)) or cover[0]
            free[best] = free.get(best, 0) + STEP_SHARE

        others = sorted(free.keys() - floor.keys(), key=lambda action: (-free[action], action))
        actions = (*cover, *others[:MOST_ACTIONS])
        tickets = np.ceil([TICKETS * (free[a] + floor.get(a, 0)) for a in actions])
        return ActionLottery(actions, tickets.astype(np.intp), 0)


def _costs(look: Look, comparisons: Comparisons) -> Floats:
    """Shape (K,). For each arm, σ²·Σ weight/V over the challengers that involve it.

    A challenger has the variance V, and its progress is gap²/(2V) over its threshold.
    """
    sets = comparisons.challengers
    variances = sets.total(look.reward_variances / look.counts)
    progress = comparisons.effective_gaps**2 / (2 * variances * (comparisons.thresholds + 1))
    weights = ((progress.min() + DOUBT) / (progress + DOUBT)) ** FOCUS
    costs = sets.spread(weights * (variances.min() / variances), len(look.counts))
    costs *= look.reward_variances
    return np.asarray(costs / costs.max())


def _over_groups(groups: Groups, costs: Floats) -> GroupLottery:
    """Above the floor, each group's chances are in proportion to √cost, up to a ceiling."""
    group_of, even = groups.group_of, groups.even_shares
    floor, ceiling = FLOOR * even, even + CEILING * (1 - even)
    wanted, full = np.sqrt(costs) + 1e-6, even == 1
    while True:
        fixed, wanted = np.where(full, ceiling, floor), wanted * ~full
        spare, total = np.bincount(group_of, even - fixed), np.bincount(group_of, wanted)
        chances = fixed + wanted * (spare / np.maximum(total, 1e-9))[group_of]
        if not (over := chances > ceiling).any():
            return GroupLottery.of(group_of, chances, 0)
        full |= over


def _as_sets(actions: list[Action]) -> Challengers:
    return Challengers.of(np.concatenate(actions), np.array([len(action) for action in actions]))
