"""What the pooled rules share: estimate the means, find the leader, and gather its challengers."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Action, Floats, Mask
from pfws_engine.estimation.intervals import confidence_bounds, joint_limits
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.rewards.base import RewardModel
from pfws_engine.state import State
from pfws_engine.stopping.base import Comparisons, Guarantee, Look, StoppingRule
from pfws_engine.stopping.pooled.boundaries import Boundary
from pfws_engine.stopping.pooled.candidates import refresh_candidates
from pfws_engine.stopping.pooled.hypotheses import Hypotheses
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.union import UnionBound

PATIENCE = 50  # tries of an arm that cannot be tested, and rewards of each other arm


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledRule(StoppingRule):
    """A rule that judges each arm by the mean of all its rewards, whenever they came.

    Attributes:
        structure: The actions among which it decides.
        model: The reward model.
        direction: +1 to maximise, or -1 to minimise.
        epsilon: How far from the best the answer may be.
        boundary: The statistic and its threshold.
    """

    structure: Structure
    model: RewardModel
    direction: float
    epsilon: float
    boundary: Boundary
    tally_type: type[Tally]
    guarantee: Guarantee

    @staticmethod
    @abstractmethod
    def union_bound(structure: Structure, epsilon: float) -> UnionBound:
        """How δ is shared among the events that could make this rule's answer wrong."""

    @abstractmethod
    def _test(
        self, hypotheses: Hypotheses, sets: Challengers, candidates: tuple[Action, ...], budget: int
    ) -> Look:
        """Test `sets`. If there are `candidates`, `sets` holds only those, and not all actions."""

    def look(self, state: State, budget: int) -> Look:
        hypotheses = self.hypotheses(state)
        untestable = hypotheses.fit.untestable & self.structure.contested
        if not untestable.any():
            return self._look(hypotheses, state, budget)
        others, counts = self.structure.contested & ~untestable, state.tally.plain.count
        tries = counts + state.pending + state.lost
        if others.sum() < 2 or min(tries[untestable].min(), counts[others].min()) < PATIENCE:
            return look_at(hypotheses, None, state.candidates)
        # Waiting for ever would keep all the other arms on an even split.
        stand_in = replace(state, tally=self._with_stand_ins(state.tally, untestable, others))
        look = self._look(self.hypotheses(stand_in), stand_in, budget=0)
        return replace(look, silent=untestable, stop=False)

    def lower_limits(
        self, tally: Tally, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        fit, cost = self.model.fit(tally.estimate(self.model)), -math.log(self.model.delta_share)
        if not self.allows_correlation or sets.sizes.max() == 1:
            return joint_limits(fit, sets, signs, log_share + cost - math.log(delta))
        # Nothing is known of how the arms' errors combine, so their own limits add up.
        threshold = math.log(2 * self.structure.used.sum() / delta) + cost
        return sets.total(signs * confidence_bounds(fit, fit.mixture(signs), signs, threshold))

    def errors(self, tally: Tally) -> Floats:
        return np.sqrt(self.model.fit(tally.estimate(self.model)).variance_of_mean)

    def _with_stand_ins(self, tally: Tally, silent: Mask, others: Mask) -> Tally:
        """Each silent arm takes the figures of the worst of the others."""
        moments = tally.estimate(self.model)
        worst = np.where(others, self.direction * moments.mean, np.inf).argmin()
        taken = np.where(silent, worst, np.arange(len(silent)))
        return Tally(Moments(moments.count[taken], moments.mean[taken], moments.squares[taken]))

    def _look(self, hypotheses: Hypotheses, state: State, budget: int) -> Look:
        if (sets := self.structure.challengers(hypotheses.leader)) is not None:
            return self._test(hypotheses, sets, (), budget)
        # Seeded by the state, so that the same state always gives the same look.
        rng = np.random.default_rng([state.rounds, state.issued])
        candidates = refresh_candidates(hypotheses, state.candidates, rng)
        sets = Challengers.of_actions(hypotheses.leader, candidates)
        return self._test(hypotheses, sets, candidates, budget)

    def hypotheses(self, state: State) -> Hypotheses:
        """What the state's leader must disprove."""
        fit, leader = self.model.fit(state.tally.estimate(self.model)), self._leader(state.tally)
        signs = self.direction * np.where(leader, 1.0, -1.0)
        return Hypotheses(
            structure=self.structure,
            fit=fit,
            scores=self.direction * fit.mean,
            leader=leader,
            signs=signs,
            epsilon=self.epsilon,
            mixture=self.boundary.mixture(fit, signs),
            threshold=self.boundary.threshold(state.rounds),
        )

    def _leader(self, tally: Tally) -> Mask:
        """The best action by the means. An arm with no reward counts as the worst one seen."""
        scores, seen = self.direction * tally.means, tally.plain.count > 0
        if seen.any() and not seen.all():
            scores[~seen] = scores[seen].min()
        # A huge mean that all actions share would round the others away.
        return self.structure.best(scores * self.structure.contested)


def look_at(
    hypotheses: Hypotheses,
    comparisons: Comparisons | None,
    candidates: tuple[Action, ...],
    *,
    stop: bool = False,
    search_unfinished: bool = False,
) -> Look:
    """A pooled rule's conclusions, in the form that every rule returns."""
    threshold = hypotheses.threshold
    one_swap = threshold.base + 2 * threshold.per_arm - threshold.relief
    return Look(
        leader=hypotheses.leader,
        scores=hypotheses.scores,
        counts=hypotheses.fit.count,
        reward_variances=hypotheses.fit.reward_variance,
        threshold=one_swap if comparisons is None else comparisons.threshold,
        comparisons=comparisons,
        silent=np.zeros(len(hypotheses.leader), dtype=bool),
        candidates=candidates,
        stop=stop,
        search_unfinished=search_unfinished,
    )
