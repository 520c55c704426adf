"""Confidence bounds on each mean that hold at all times.

See "Intervals" in docs/internals/stopping.md.
"""

import numpy as np

from pfws_engine.bets.base import MEAN_ROUNDING
from pfws_engine.bets.mixture import Mixture
from pfws_engine.core.arrays import Floats
from pfws_engine.core.challengers import Challengers
from pfws_engine.rewards.base import Fit

NEWTON_STEPS = 4


def confidence_bounds(
    fit: Fit, mixture: Mixture, signs: Floats, threshold: float, steps: int = NEWTON_STEPS
) -> Floats:
    """One side of each arm's confidence interval, by inverting the arm's own test.

    The bound is the mean against which the arm's rewards give ln E = `threshold`. By Ville's
    inequality, the true mean is ever beyond it with probability at most exp(-threshold).

    Args:
        fit: The reward model's estimates.
        mixture: Built from `fit` with the same `signs`.
        signs: Shape (K,). +1 for a lower bound, and -1 for an upper bound.
        threshold: The log-evidence at the bound.
        steps: Of Newton's method. Fewer give a slightly wider bound.

    Returns:
        Shape (K,). The bounds, within the model's range. An untestable arm gets the range's end.
    """
    # The normal approximation is only where Newton's method starts.
    radius = np.sqrt(2 * (threshold + mixture.overhead) * fit.variance_of_mean)
    radius += 2 * MEAN_ROUNDING * np.abs(fit.mean)
    each_arm = Challengers.singles(np.arange(len(signs)))
    slack = mixture.slack_to_reach(each_arm, threshold, radius - signs * fit.mean, steps)
    slack[fit.untestable] = np.inf
    return np.asarray(np.clip(-signs * slack, fit.model.low, fit.model.high))


def joint_limits(fit: Fit, sets: Challengers, signs: Floats, threshold: float) -> Floats:
    """Shape (C,). Lower limits on Σ sign·mean over each set, by inverting the set's own test.

    Like `confidence_bounds`, for independent arms. A set with an untestable arm gets -∞.
    """
    mixture = fit.mixture(signs)
    radius = np.sqrt(2 * (threshold + mixture.overhead) * sets.total(fit.variance_of_mean))
    radius += 2 * MEAN_ROUNDING * sets.total(np.abs(fit.mean))
    guess = radius - sets.total(signs * fit.mean)
    slack = mixture.slack_to_reach(sets, threshold, guess, NEWTON_STEPS)
    return np.where(sets.total(fit.untestable.astype(float)) > 0, -np.inf, -slack)
