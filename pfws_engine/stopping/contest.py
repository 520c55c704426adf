"""The leader under the data so far, and the test that each challenger must lose."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Mask
from pfws_engine.evidence.bets import NormalBets
from pfws_engine.evidence.mixture import Mixture
from pfws_engine.problem import Problem
from pfws_engine.rewards.base import Fit
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.union import UnionBound


@dataclass(frozen=True, slots=True, eq=False)
class Contest:
    """A challenger that differs in n arms is beaten once ln E ≥ bar + n·bar_per_arm."""

    structure: Structure
    fit: Fit
    scores: Floats  # means, signed so that more is better
    leader: Mask
    signs: Floats  # +1 where a higher mean helps the leader
    epsilon: float
    mixture: Mixture
    bar: float
    bar_per_arm: float = 0.0
    relief: float = 0.0  # off the bar, for any one challenger

    @classmethod
    def of(cls, problem: Problem, fit: Fit, leader: Mask, rounds: int) -> Self:
        question = problem.question
        signs = problem.direction * np.where(leader, 1.0, -1.0)
        if question.threshold == "heuristic":
            mixture = plain_mixture(fit, signs)
            union, delta = UnionBound(math.log(1 + math.log(max(rounds, 1)))), question.delta
        else:
            mixture = fit.mixture(signs)
            union, delta = problem.union, question.delta * problem.model.delta_share
            if question.reward.correlated:
                union = UnionBound(math.log(problem.structure.contested.sum()))
        return cls(
            structure=problem.structure,
            fit=fit,
            scores=problem.direction * fit.mean,
            leader=leader,
            signs=signs,
            epsilon=question.epsilon,
            mixture=mixture,
            bar=union.base - math.log(delta),
            bar_per_arm=union.per_arm,
            relief=union.relief,
        )

    def gaps(self, sets: Challengers) -> Floats:
        return sets.total(self.signs * self.fit.mean)

    def variances(self, sets: Challengers) -> Floats:
        return sets.total(self.fit.variance_of_mean)

    def rough_standing(self, sets: Challengers) -> Floats:
        """A quick normal approximation of how thoroughly each challenger is beaten."""
        statistics = (self.gaps(sets) + self.epsilon) ** 2 / (2 * self.variances(sets))
        return statistics - self.bar_per_arm * sets.sizes


def plain_mixture(fit: Fit, signs: Floats) -> Mixture:
    """The paper's statistic Z = t·f_x, in place of an e-value."""
    return Mixture([NormalBets.plain(signs * fit.mean, fit.variance_of_mean)], overhead=0.0)
