"""What known means say about the actions: which is best, which is wrong, and what is a tie."""

import math

import numpy as np

from pfws_engine.bets.base import MEAN_ROUNDING
from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.loop.problem import Problem


class Truth:
    """Compares actions by their true means. Forecasts and simulations share its one idea of a tie.

    Two actions tie if rounding could explain their gap: if it is at most 10⁻¹⁵ of Σ|mean| over the
    arms on which they differ. The stop takes the same amount for no evidence. So 0.1 + 0.2 ties
    with 0.3, but 1 does not tie with 1 - 10⁻¹⁰, which a small enough sigma can tell apart.

    Its means and actions are over the problem's measured arms.

    Attributes:
        best: Shape (K,). A best action.
        epsilon: The tolerance, in the reward's units.
    """

    def __init__(self, problem: Problem, means: Floats) -> None:
        self._structure, tolerance = problem.measured.structure, problem.tolerance
        baseline = tolerance.baseline
        self.epsilon = tolerance.epsilon_at(0.0 if baseline is None else math.fsum(means[baseline]))
        self._must_beat = baseline if tolerance.needs_gain and self.epsilon else None
        # A huge mean that all actions share would round the others away.
        self._scores = problem.direction * means * problem.measured.structure.contested
        self.best = problem.measured.structure.best(self._scores)

    def regret(self, action: Mask) -> float:
        """How much worse than the best this action is."""
        return math.fsum(np.where(self.best, self._scores, -self._scores)[self.best ^ action])

    def is_wrong(self, action: Mask) -> bool:
        """Whether the action's regret exceeds epsilon, or it wins a tie that it should lose."""
        if (baseline := self._must_beat) is not None and (action != baseline).any():
            rounding = self._rounding(action) + self._rounding(baseline)
            if self.regret(action) >= self.regret(baseline) - rounding:
                return True
        return self.regret(action) > self.epsilon + self._rounding(action)

    def runner_up(self) -> Mask:
        """The best of the other actions."""
        return min(self._alternatives(), key=self.regret)

    def tied_action(self) -> Mask | None:
        """An action that ties with the best, unless epsilon lets the stop settle for either."""
        tied = (
            action
            for action in self._alternatives()
            if self.regret(action) + self.epsilon <= self._rounding(action)
        )
        return min(tied, key=self.regret, default=None)

    def _alternatives(self) -> list[Mask]:
        return [action for _, action in self._structure.alternatives(self.best, self._scores)]

    def _rounding(self, action: Mask) -> float:
        # The floor keeps 1/gap² finite for means near zero.
        size = float(np.abs(self._scores[self.best ^ action]).sum())
        return MEAN_ROUNDING * max(size, limits.MIN_SCALE)
