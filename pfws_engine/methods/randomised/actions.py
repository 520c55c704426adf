"""The test of any other structure: the leader must beat every action, on all rounds alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask, ratio
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.base import Comparisons, Verdict
from pfws_engine.methods.candidates import refresh_candidates
from pfws_engine.methods.hypotheses import Hypotheses, LinearBounds
from pfws_engine.methods.randomised.challenge import Challenge
from pfws_engine.methods.randomised.evidence import Contrasts, largest_correlation
from pfws_engine.methods.search import beats_every_action
from pfws_engine.structures.base import Structure


@dataclass(frozen=True, eq=False, kw_only=True)
class ActionChallenge(Challenge):
    """Tests each action by its own variance, from a list or by a search."""

    structure: Structure

    @cached_property
    def leader(self) -> Mask:
        return self.structure.best(self.scores)

    def verdict(
        self, leader: Mask, candidates: tuple[Action, ...], budget: int, seed: int
    ) -> Verdict:
        if (listed := self.structure.challengers(leader)) is not None:
            comparisons = self.compare(listed, leader)
            return Verdict(comparisons, comparisons.all_beaten)
        hypotheses = self.hypotheses(leader)
        candidates = refresh_candidates(hypotheses, candidates, np.random.default_rng(seed))
        return beats_every_action(
            hypotheses, lambda sets: self.compare(sets, leader), candidates, budget
        )

    def compare(self, sets: Challengers, leader: Mask) -> Comparisons:
        contrasts = self.evidence.of_sets(sets, self.signs(leader))
        thresholds = self.threshold.base + self.threshold.per_arm * sets.sizes
        log_evidence = self.log_evidence(contrasts, self.epsilon, thresholds)
        return self.comparisons(sets, contrasts, self.epsilon, log_evidence, thresholds)

    def hypotheses(self, leader: Mask) -> "ScoredHypotheses":
        totals = self.evidence.totals
        largest_terms = totals.heaviest * self.evidence.reach.widest
        if self.evidence.reach.sigmas is not None:
            largest_terms = self.evidence.stand_in_drops
        variances = ratio(totals.squares + largest_terms**2, totals.rounds**2)
        return ScoredHypotheses(
            structure=self.structure,
            scores=self.scores,
            variance_of_means=np.maximum(variances, 1e-200),
            leader=leader,
            signs=self.signs(leader),
            epsilon=self.epsilon,
            threshold=self.threshold,
            challenge=self,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class BoxChallenge(ActionChallenge):
    """For a search without the arms' products: each arm has a limit, and their radii add up.

    One oracle call then finds the worst case. The candidates only steer the sampler.
    """

    def verdict(
        self, leader: Mask, candidates: tuple[Action, ...], budget: int, seed: int
    ) -> Verdict:
        contested, threshold = self.structure.contested, self.threshold.base
        arms = self.evidence.of_sets(
            Challengers.singles(np.arange(len(leader))), self.signs(leader)
        )
        gaps = arms.gaps * contested
        radii = contested * arms.radii(
            self.test.deviation(arms.spread, np.full(len(gaps), threshold))
        )
        worst = self.structure.best(np.where(leader, gaps - radii, radii - gaps))

        rng = np.random.default_rng(seed)
        candidates = refresh_candidates(self.hypotheses(leader), candidates, rng)
        sets = Challengers.of_actions(leader, candidates) + Challengers.against(leader, worst[None])
        # The square of this ratio grows like the number of rounds, and reaches 1 at the stop.
        ratios = ((sets.total(gaps) + self.epsilon) / sets.total(radii)).clip(0, 1e6)
        closest, fractions = int(ratios.argmin()), ratios**2
        comparisons = Comparisons(
            challengers=sets,
            z_statistics=fractions * (threshold + self.test.overhead),
            variances=sets.total(arms.variances),
            thresholds=np.full(len(sets), threshold),
            closest=closest,
            statistic=threshold * float(fractions[closest]),
            information_fraction=float(fractions[closest]),
        )
        return Verdict(comparisons, comparisons.all_beaten, candidates)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredHypotheses(Hypotheses):
    """Each action is tested with its exact yᵀQy, and a node is pruned with λ·Σ Q_kk."""

    challenge: ActionChallenge

    def log_evidence(self, sets: Challengers) -> Floats:
        contrasts = self.challenge.evidence.of_sets(sets, self.signs)
        return self.challenge.test.log_evidence(contrasts.spread, contrasts.excess(self.epsilon))

    def linear_bounds(self, sets: Challengers, wanted: Floats, eased: Mask) -> LinearBounds:
        evidence, test, contested = (
            self.challenge.evidence,
            self.challenge.test,
            self.structure.contested,
        )
        squares = sets.total(self._squares)
        drop = np.full(len(sets), self._most(evidence.reach.against(self.signs)))
        stand_in_drop = np.full(len(sets), evidence.stand_in_drops[contested].max())
        spread = evidence.spread_of_sets(squares, drop, stand_in_drop)
        excess = test.deviation(spread, np.maximum(wanted, 1e-9))
        constants, slopes, curvatures = test.tangent(spread, excess)
        constants += slopes * self.epsilon * self._arms.weights[contested].min()
        constants -= curvatures * (spread.squares - squares)
        costs = np.outer(slopes, self._arms.totals) - np.outer(curvatures, self._squares)
        return LinearBounds(constants, costs, np.zeros(len(sets), dtype=bool))

    @cached_property
    def _arms(self) -> Contrasts:
        every_arm = Challengers.singles(np.arange(len(self.leader)))
        return self.challenge.evidence.of_sets(every_arm, self.signs)

    @cached_property
    def _squares(self) -> Floats:
        """Shape (K,). Their sum over any challenger's arms is at least its V."""
        evidence, contested = self.challenge.evidence, self.structure.contested
        totals = evidence.totals
        squares = evidence.design.largest_action * totals.loose
        squares += 2 * self._most(evidence.reach.widest) * evidence.charges(self.signs)
        if totals.products is None:
            return squares
        stretch = largest_correlation(totals.products[np.ix_(contested, contested)])
        return squares + stretch * totals.products.diagonal()

    def _most(self, reach: Floats) -> float:
        """The greatest sum of reach/p over any challenger's arms."""
        terms = reach * self.challenge.evidence.totals.heaviest * self.structure.contested
        added = self.structure.best(np.where(self.leader, -terms, terms))
        return float(terms[added ^ self.leader].sum())
