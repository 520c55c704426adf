"""The `pfws` sampler: Frank-Wolfe steps on a soft minimum over all known challengers."""

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action, lowest
from pfws_engine.problem import Problem
from pfws_engine.rewards.base import Fit
from pfws_engine.stopping.findings import Verdict

FEWEST_KEPT = 4096  # challengers that steer a plan; those beyond the closest weigh next to nothing
# Of √(t/cover size). The soft minimum returns to neglected arms by itself, and a forced round can
# displace the arms that decide the experiment, so this is only a backstop.
FORCED = 0.125
TAIL = 1e-9  # weight that ranks far challengers where exp(-Z) would underflow into ties


class Need:
    """How much the weight of doubt on each arm would fall with more rewards."""

    def __init__(self, fit: Fit, verdict: Verdict) -> None:
        sets, reach, thresholds = verdict.challengers, verdict.margins**2 / 2, verdict.thresholds
        most = max(FEWEST_KEPT, 4 * len(fit.noise))
        if len(sets) > most:
            kept = lowest(reach / sets.total(fit.variance_of_mean) - thresholds, most)
            sets, reach, thresholds = sets.take(kept), reach[kept], thresholds[kept]
        self._noise, self._sets, self._reach, self._thresholds = fit.noise, sets, reach, thresholds

    def at(self, counts: Floats) -> Floats:
        """Σ exp(-Z)·(Z + 1)/V·σ² over each arm's challengers; over count², it is the gradient."""
        variances = self._sets.total(self._noise / counts)
        statistics = self._reach / variances
        lead = statistics - self._thresholds
        lead -= lead.min()
        doubt = np.exp(-np.minimum(lead, 60)) + TAIL / (1 + lead) ** 2
        return self._sets.spread(doubt * (statistics + 1) / variances, len(counts)) * self._noise


def tuned_steps(
    problem: Problem, need: Need, counts: Floats, rounds: int, steps: int, stride: int
) -> list[Action]:
    """The actions of `steps` steps, each to be played `stride` times."""
    floor = FORCED * np.sqrt(rounds / len(problem.exploration.cover)) * problem.structure.contested
    actions = []
    for _ in range(steps):
        score = need.at(counts) / counts**2
        score /= score.sum()
        # Forced exploration: a starved arm outweighs all the others, which fill its action.
        action = problem.exploration.best(score + 2 * (counts < floor))
        counts = counts + stride * action
        actions.append(as_action(action))
    return actions
