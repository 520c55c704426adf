"""Confidence limits on each arm's mean that hold at all times."""

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.evidence.bets import MEAN_ROUNDING
from pfws_engine.evidence.mixture import Mixture
from pfws_engine.rewards.base import Fit
from pfws_engine.structures.challengers import Challengers

NEWTON_STEPS = 4


def confidence_bounds(fit: Fit, mixture: Mixture, signs: Floats, log_evidence: float) -> Floats:
    """Each arm's lower limit where its sign is +1, and its upper limit where it is -1.

    A limit is the mean against which the arm's own rewards give `log_evidence`.
    """
    size = len(signs)
    radius = np.sqrt(2 * (log_evidence + mixture.overhead) * fit.variance_of_mean)
    radius += 2 * MEAN_ROUNDING * np.abs(fit.mean)
    each_arm = Challengers.of(np.arange(size), np.ones(size, dtype=np.intp))
    slack = mixture.slack_to_reach(each_arm, log_evidence, radius - signs * fit.mean, NEWTON_STEPS)
    slack[fit.untestable] = np.inf
    return np.asarray(np.clip(-signs * slack, fit.model.low, fit.model.high))
