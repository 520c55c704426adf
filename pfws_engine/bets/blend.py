"""Two families of bets as one, for arms with costs.

The best bet on an arm is in inverse proportion to its count. So the pooled test of independent
arms gives half its weight to a second copy of its priors, in which each arm's bets shrink by
√(cost/dearest), kept between 0.001 and 1. The dearest is taken among the arms as first defined, so
these priors too are fixed before any data. Without them, the dear arm's rounds make up for the
cheap arm's poor bets, and clicks save nothing.
"""

import math

import numpy as np

from pfws_engine.bets.base import Bets
from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers


class Blend(Bets):
    """Each family has half the weight, so ln E is at most ln 2 below the better one's.

    Both are of one kind, and so count equally many priors for a set.
    """

    def __init__(self, first: Bets, second: Bets) -> None:
        self._first, self._second, self._offset = first, second, len(first.log_weights)
        self.log_weights = np.concatenate([first.log_weights, second.log_weights]) - math.log(2)
        self.overhead = first.overhead

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Ints, Floats, Floats]:
        priors, etas, logs = self._first.maximise(sets, slack)
        more_priors, more_etas, more_logs = self._second.maximise(sets, slack)
        return (
            np.concatenate([priors, more_priors + self._offset]),
            np.concatenate([etas, more_etas]),
            np.concatenate([logs, more_logs]),
        )

    def duals(self, priors: Ints, eta: Floats) -> Floats:
        half = len(priors) // 2
        first = self._first.duals(priors[:half], eta[:half])
        return np.concatenate([first, self._second.duals(priors[half:] - self._offset, eta[half:])])

    def tamed(self, sets: Challengers, slack: Floats) -> Floats:
        return self._first.tamed(sets, slack)
