"""The randomised rule: rank by the mean score, and bound each challenger's average gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Feedback
from pfws_engine.rewards.base import Fit, RewardModel
from pfws_engine.scores.rounds import Rounds
from pfws_engine.scores.scoring import Scoring
from pfws_engine.scores.tally import ScoredTally
from pfws_engine.state import State
from pfws_engine.stopping.base import Comparisons, Guarantee, Look, StoppingRule
from pfws_engine.stopping.randomised.challenges import Challenge, Tested
from pfws_engine.stopping.randomised.contrasts import Contrasts, rounding
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers

# While fewer of the scored rounds than this count, all of them steer, and there is no stop.
COUNTED_SHARE = 0.5
LARGEST_RATIO = 1e6  # keeps the statistic finite when the radii are next to nothing
LARGEST_RADIUS = 1e100


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomisedRule(StoppingRule):
    """Compares actions on average over the run, whatever their means do meanwhile.

    Attributes:
        structure: The actions among which it decides.
        model: The reward model. Only its range matters, if it has one.
        direction: +1 to maximise, or -1 to minimise.
        delta: The accepted chance of a wrong decision.
        scoring: How rewards become scores.
        challenge: Which challengers it tests.
        one_pick: Whether it draws from its own structure, and that has one pick in each group.
    """

    structure: Structure
    model: RewardModel
    direction: float
    delta: float
    scoring: Scoring
    challenge: Challenge
    one_pick: bool
    guarantee: Guarantee

    tally_type = ScoredTally
    allows_correlation = True
    allows_drift = True

    def first_tally(self, size: int, patient: bool) -> Tally:
        return ScoredTally.first(self.scoring, patient)

    def after_dealing(self, tally: Tally, count: int, weights: Floats | None) -> Tally:
        assert weights is not None, "the randomised rule needs a sampler that gives weights"
        return _scored(tally).after_dealing(self.scoring, count, weights)

    def after_rewards(
        self, tally: Tally, arms: Ints, rewards: Floats, feedback: Sequence[Feedback]
    ) -> Tally:
        rounds = Rounds.of_feedback(arms, rewards, feedback, _scored(tally).issued)
        return self.after_rounds(tally, rounds)

    def after_rounds(self, tally: Tally, rounds: Rounds) -> Tally:
        """Like `after_rewards`, for rewards that are already arrays."""
        return _scored(tally).after_rewards(self.scoring, rounds)

    def after_abandoning(self, tally: Tally, numbers: Ints, parts: Floats, lost: bool) -> Tally:
        return _scored(tally).after_abandoning(self.scoring, numbers, parts, lost)

    def with_nothing_awaited(self, tally: Tally) -> Tally:
        return _scored(tally).with_nothing_awaited(self.scoring)

    @property
    def guarantee_with_losses(self) -> Guarantee:
        return "heuristic" if self.guarantee == "heuristic" else "conditional"

    def guarantee_of(self, tally: Tally) -> Guarantee:
        return self.guarantee_with_losses if _scored(tally).ledger.incomplete else self.guarantee

    def means(self, tally: Tally) -> Floats:
        return self._means(_scored(tally))[0]

    def errors(self, tally: Tally) -> Floats:
        rounds = self._means(_scored(tally))[1]
        variances = self._fit(tally).reward_variance
        return np.asarray(np.sqrt(variances / self._counts(_scored(tally), rounds, variances)))

    def lower_limits(
        self, tally: Tally, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        tally, fit = _scored(tally), self._fit(tally)
        ledger = tally.ledger
        if tally.guesses is None or not ledger.rounds:
            return np.full(len(sets), -np.inf)
        means = tally.guesses.origin + ledger.total / ledger.rounds
        contrasts = Contrasts.of(
            tally, self.scoring, self.one_pick, self.model, fit.reward_variance
        )
        thresholds = np.full(len(sets), log_share - math.log(delta))
        radii = contrasts.deviations(sets, signs, thresholds) / ledger.rounds
        limits = sets.total(signs * means) - radii - rounding(sets, means)
        return np.where(sets.total(fit.untestable.astype(float)) > 0, -np.inf, limits)

    def look(self, state: State, budget: int) -> Look:
        tally, contested = _scored(state.tally), self.structure.contested
        fit, (means, rounds) = self._fit(tally), self._means(tally)
        scores, seen = self.direction * means, tally.plain.count > 0
        if seen.any() and not seen.all():
            scores[~seen] = scores[seen].min()
        # A huge mean that all actions share would round the others away.
        leader = self.structure.best(scores * contested)
        look = Look(
            leader=leader,
            scores=scores,
            counts=self._counts(tally, rounds, fit.reward_variance),
            reward_variances=fit.reward_variance,
            threshold=float(self._thresholds(np.array(self.challenge.log_share), rounds)),
            comparisons=None,
            silent=np.zeros(len(leader), dtype=bool),
            candidates=(),
            stop=False,
            search_unfinished=False,
        )
        if not rounds or (fit.untestable & contested).any():
            return look
        contrasts = Contrasts.of(
            tally, self.scoring, self.one_pick, self.model, fit.reward_variance
        )
        tested = self._test(contrasts, leader, means, rounds)
        comparisons = self._comparisons(look, tested, rounds, tally.ledger.rounds / rounds)
        threshold, stop = comparisons.threshold, comparisons.all_beaten
        return replace(look, threshold=threshold, comparisons=comparisons, stop=stop)

    def _fit(self, tally: Tally) -> Fit:
        """The model's view of the plain rewards. A cycle can spread them more than it assumes."""
        fit = self.model.fit(tally.plain)
        return replace(fit, reward_variance=np.maximum(fit.reward_variance, tally.plain.variance))

    def _means(self, tally: ScoredTally) -> tuple[Floats, float]:
        """The means to rank by, and how many rounds' scores they are of: 0 during the pilot."""
        ledger = tally.ledger
        rounds, total = ledger.arrived()
        if tally.guesses is None or not rounds:
            return self.scoring.rough_means(tally.plain), 0.0
        if ledger.rounds >= COUNTED_SHARE * rounds:
            rounds, total = ledger.rounds, ledger.total
        return tally.guesses.origin + total / rounds, rounds

    def _counts(self, tally: ScoredTally, rounds: float, variances: Floats) -> Floats:
        """Shape (K,). How many plain rewards would be as precise as each arm's mean score."""
        # One reward's worth of squares keeps an arm with no click yet from looking exact.
        squares = tally.variation.diagonal / variances + np.maximum(tally.heaviest, 1) ** 2
        return np.asarray(max(rounds, 1) ** 2 / squares)

    def _thresholds(self, log_shares: Floats, rounds: float) -> Floats:
        if self.guarantee == "heuristic":
            log_shares = np.full_like(log_shares, math.log(1 + math.log(max(rounds, 1))))
        return np.asarray(np.maximum(log_shares - math.log(self.delta), 1e-9))

    def _test(self, contrasts: Contrasts, leader: Mask, means: Floats, rounds: float) -> Tested:
        signs = self.direction * np.where(leader, 1.0, -1.0)
        edges = signs * means

        def radii_of(sets: Challengers, log_shares: Floats) -> Floats:
            thresholds = self._thresholds(log_shares, rounds)
            if self.guarantee == "heuristic":
                squares, _, drop = contrasts.spread(sets, signs)
                deviations = np.sqrt(2 * thresholds * (squares + drop**2))
            else:
                totals = rounds * sets.total(edges)
                deviations = contrasts.deviations(sets, signs, thresholds, totals)
            radii = deviations / rounds + rounding(sets, means)
            return np.asarray(np.clip(radii, 1 / LARGEST_RADIUS, LARGEST_RADIUS))

        return self.challenge.test(leader, edges, radii_of)

    def _comparisons(
        self, look: Look, tested: Tested, rounds: float, counted_share: float
    ) -> Comparisons:
        """The square of (gap + slack)/radius grows like the rounds, and reaches 1 at the stop."""
        ratios = np.clip((tested.gaps + tested.slack) / tested.radii, 0, LARGEST_RATIO)
        thresholds, closest = self._thresholds(tested.log_shares, rounds), int(ratios.argmin())
        fraction = float(ratios[closest]) ** 2
        if counted_share < 1:
            fraction = min(fraction, 1) * counted_share
        variances = tested.sets.total(look.reward_variances / look.counts)
        return Comparisons(
            challengers=tested.sets,
            effective_gaps=ratios * np.sqrt(2 * (thresholds + 1) * variances),
            thresholds=thresholds,
            closest=closest,
            statistic=float(thresholds[closest]) * fraction,
            information_fraction=fraction,
        )


def _scored(tally: Tally) -> ScoredTally:
    assert isinstance(tally, ScoredTally)
    return tally
