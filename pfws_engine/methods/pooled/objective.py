"""The soft minimum of the challengers' statistics, which the `pfws` sampler raises."""

import numpy as np

from pfws_engine.core.arrays import Floats, lowest
from pfws_engine.methods.base import Comparisons, Look

FEWEST_KEPT = 4096  # challengers; those beyond the closest few thousand weigh next to nothing
TAIL = 1e-9  # weight that ranks far challengers where exp(-Z) would underflow into ties


class SoftMinimum:
    """How hard the challengers are to beat, as a function of the arms' counts N.

    A challenger has the variance V = Σ σ²/N over the arms on which it differs from the leader,
    and the statistic Z = gap²/(2V). It weighs w = exp(threshold - Z), so the closest ones dominate.
    """

    def __init__(self, look: Look, comparisons: Comparisons) -> None:
        sets, thresholds = comparisons.challengers, comparisons.thresholds
        half_squares = comparisons.z_statistics * comparisons.variances
        most = max(FEWEST_KEPT, 4 * len(look.counts))
        if len(sets) > most:
            kept = lowest(comparisons.z_statistics - thresholds, most)
            sets, half_squares, thresholds = sets.take(kept), half_squares[kept], thresholds[kept]
        self._sets, self._half_squares, self._thresholds = sets, half_squares, thresholds
        self._reward_variances = look.reward_variances

    def sensitivity(self, counts: Floats) -> Floats:
        """Shape (K,). For each arm, σ²·Σ w·(Z + 1)/V over the challengers that involve it.

        Divided by N², it is the gradient with respect to the arm's count, up to a common factor.
        The exact gradient has Z for Z + 1, and would ignore a challenger whose gap looks like zero.
        """
        variances = self._sets.total(self._reward_variances / counts)
        statistics = self._half_squares / variances
        excess = statistics - self._thresholds
        excess -= excess.min()
        weights = np.exp(-np.minimum(excess, 60)) + TAIL / (1 + excess) ** 2
        per_arm = self._sets.spread(weights * (statistics + 1) / variances, len(counts))
        return per_arm * self._reward_variances
