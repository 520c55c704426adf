"""The randomised rule: rank by the mean score, and bound each challenger's average gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.definition import limits
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Feedback
from pfws_engine.rewards.base import Fit, RewardModel
from pfws_engine.scores.rounds import Rounds
from pfws_engine.scores.scoring import Scoring
from pfws_engine.scores.tally import WAITING, ScoredTally
from pfws_engine.state import State
from pfws_engine.stopping.base import Comparisons, Guarantee, Look, StoppingRule
from pfws_engine.stopping.randomised.challenges import Challenge, Tested
from pfws_engine.stopping.randomised.contrasts import Contrasts, rounding
from pfws_engine.stopping.randomised.spans import Span, aligned, by_span
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.groups import Groups
from pfws_engine.structures.shares import Shares

CELLS_PER_ARM = 4  # in one period's sums, without Q's cross terms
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
    shares: Shares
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
        issued, size = _scored(tally).issued, self.scoring.largest_action
        rounds = Rounds.of_feedback(arms, rewards, feedback, issued, size)
        return self.after_rounds(tally, rounds)

    def after_rounds(self, tally: Tally, rounds: Rounds) -> Tally:
        """Like `after_rewards`, for rewards that are already arrays."""
        return _scored(tally).after_rewards(self.scoring, rounds)

    def after_abandoning(self, tally: Tally, numbers: Ints, parts: Floats, lost: bool) -> Tally:
        return _scored(tally).after_abandoning(self.scoring, numbers, parts, lost)

    def after_change(self, tally: Tally, issued: int, is_addition: bool, patient: bool) -> Tally:
        scoring = self.scoring
        if not isinstance(tally, ScoredTally):
            first = ScoredTally.first(scoring, patient, issued)
            return replace(first, plain=tally.plain.padded(scoring.size))
        # Elsewhere an addition can bring new comparisons of old arms, chosen for their luck.
        anew = is_addition and not isinstance(self.structure, Groups)
        cells = scoring.size * (scoring.size if scoring.has_cross_terms else CELLS_PER_ARM)
        if (
            is_addition
            and cells * (2 if anew else len(tally.periods) + 1) > limits.MAX_PERIOD_CELLS
        ):
            raise InvalidInput(
                "the randomised rule keeps its sums again for each addition, and has no room for"
                " more; retire the arms of an earlier addition, or start a new experiment"
            )
        return tally.after_change(scoring, anew, needs_guess=math.isinf(self.model.high))

    def with_nothing_awaited(self, tally: Tally) -> Tally:
        return _scored(tally).with_nothing_awaited(self.scoring)

    @property
    def guarantee_with_losses(self) -> Guarantee:
        return "heuristic" if self.guarantee == "heuristic" else "conditional"

    def guarantee_of(self, tally: Tally) -> Guarantee:
        return self.guarantee_with_losses if _scored(tally).ledger.incomplete else self.guarantee

    def means(self, tally: Tally) -> Floats:
        return self._aligned(self._spans(_scored(tally)))

    def compared_on(self, tally: Tally, arms: Mask) -> Tally:
        tally = _scored(tally)
        start = tally.joined[arms].max(initial=0)
        period = next((one for one in tally.periods if one.start >= start), tally.periods[-1])
        joined = np.maximum(tally.joined, period.start)
        return replace(tally.since(period), periods=(period,), joined=joined)

    def errors(self, tally: Tally) -> Floats:
        variances = self._fit(tally).reward_variance
        return np.asarray(np.sqrt(variances / self._counts(self._spans(_scored(tally)), variances)))

    def lower_limits(
        self, tally: Tally, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        tally, fit, limits = _scored(tally), self._fit(tally), np.full(len(sets), -np.inf)
        for span, chosen, own in by_span(self._spans(tally), sets):
            ledger = span.tally.ledger
            if tally.guesses is None or not ledger.rounds:
                continue
            means = tally.guesses.origin + ledger.total / ledger.rounds
            thresholds = np.full(len(own), log_share - math.log(delta))
            radii = self._contrasts(span, fit).deviations(own, signs, thresholds) / ledger.rounds
            limits[chosen] = own.total(signs * means) - radii - rounding(own, means)
        unknown = fit.untestable | ~self.scoring.used
        return np.where(sets.total(unknown.astype(float)) > 0, -np.inf, limits)

    def look(self, state: State, budget: int) -> Look:
        tally, contested = _scored(state.tally), self.structure.contested
        fit, spans = self._fit(tally), self._spans(tally)
        means = self._aligned(spans)
        scores, seen = self.direction * means, tally.plain.count > 0
        if seen.any() and not seen.all():
            scores[~seen] = scores[seen].min()
        # A huge mean that all actions share would round the others away.
        leader = self.structure.best(scores * contested)
        look = Look(
            leader=leader,
            scores=scores,
            counts=self._counts(spans, fit.reward_variance),
            reward_variances=fit.reward_variance,
            threshold=float(self._thresholds(np.array(self.challenge.log_share), spans[0].rounds)),
            comparisons=None,
            silent=np.zeros(len(leader), dtype=bool),
            candidates=(),
            stop=False,
            search_unfinished=False,
        )
        is_early = not all(span.rounds for span in spans) or tally.joined.max() == WAITING
        if is_early or not contested.any() or (fit.untestable & contested).any():
            return look
        tested = self._test(spans, fit, leader, means)
        counted_share = min(span.tally.ledger.rounds / span.rounds for span in spans)
        comparisons = self._comparisons(look, tested, spans[0].rounds, counted_share)
        threshold, stop = comparisons.threshold, comparisons.all_beaten
        return replace(look, threshold=threshold, comparisons=comparisons, stop=stop)

    def _fit(self, tally: Tally) -> Fit:
        """The model's view of the plain rewards. A cycle can spread them more than it assumes."""
        fit = self.model.fit(tally.plain)
        return replace(fit, reward_variance=np.maximum(fit.reward_variance, tally.plain.variance))

    def _spans(self, tally: ScoredTally) -> list[Span]:
        return [Span.of(tally.since(period), self.scoring) for period in tally.periods]

    def _aligned(self, spans: list[Span]) -> Floats:
        """Shape (K,). The means to rank by."""
        return aligned(spans, self.scoring, self.structure, self.direction)

    def _contrasts(self, span: Span, fit: Fit) -> Contrasts:
        variances = fit.reward_variance
        return Contrasts.of(span.tally, self.scoring, self.one_pick, self.model, variances)

    def _counts(self, spans: list[Span], variances: Floats) -> Floats:
        """Shape (K,). How many plain rewards would be as precise as each arm's mean score."""
        counts = np.ones(len(variances))
        for span in spans:
            tally = span.tally
            # One reward's worth of squares keeps an arm with no click yet from looking exact.
            squares = tally.variation.diagonal / variances + np.maximum(tally.heaviest, 1) ** 2
            counts = np.where(span.newcomers, max(span.rounds, 1) ** 2 / squares, counts)
        return counts

    def _thresholds(self, log_shares: Floats, rounds: float) -> Floats:
        if self.guarantee == "heuristic":
            log_shares = np.full_like(log_shares, math.log(1 + math.log(max(rounds, 1))))
        return np.asarray(np.maximum(log_shares - math.log(self.delta), 1e-9))

    def _test(self, spans: list[Span], fit: Fit, leader: Mask, means: Floats) -> Tested:
        signs = self.direction * np.where(leader, 1.0, -1.0)
        contrasts = {span: self._contrasts(span, fit) for span in spans}

        def radii_in(span: Span, sets: Challengers, log_shares: Floats) -> Floats:
            thresholds = self._thresholds(log_shares, span.rounds)
            if self.guarantee == "heuristic":
                squares, _, drop = contrasts[span].spread(sets, signs)
                deviations = np.sqrt(2 * thresholds * (squares + drop**2))
            else:
                totals = span.rounds * sets.total(signs * span.means)
                deviations = contrasts[span].deviations(sets, signs, thresholds, totals)
            return deviations / span.rounds + rounding(sets, span.means)

        def radii_of(sets: Challengers, log_shares: Floats) -> Floats:
            radii = np.empty(len(sets))
            for span, chosen, own in by_span(spans, sets):
                radii[chosen] = radii_in(span, own, log_shares[chosen])
                if span.means is not means:
                    # So gap - radius is the span's own lower limit, whatever the ranking's gap.
                    radii[chosen] += own.total(signs * (means - span.means))
            return np.asarray(np.clip(radii, 1 / LARGEST_RADIUS, LARGEST_RADIUS))

        return self.challenge.test(leader, signs * means, radii_of)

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
