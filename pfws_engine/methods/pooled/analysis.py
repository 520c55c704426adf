"""The pooled rule's reading of a state: the means, the leader, its test, and limits."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from pfws_engine.error_budget import parts, stops
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import (
    Analysis,
    Claim,
    Gain,
    Guarantee,
    Look,
    Verdict,
    awaiting_tails,
    best_by_means,
)
from pfws_engine.methods.candidates import refresh_candidates
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.pooled.box import box_test
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.pooled.intervals import confidence_bounds, joint_limits
from pfws_engine.methods.pooled.rule import PooledRule
from pfws_engine.methods.pooled.state import PooledState
from pfws_engine.rewards.base import Fit

PATIENCE = 50  # tries of an arm that cannot be tested, and rewards of each other arm
ROUNDS_TO_SEE_CORRELATION = 30
NEWTON_STEPS = 4


class PooledAnalysis(Analysis):
    """With `is_log`, the rewards are mostly from outside, so nothing is known of their draws."""

    method = "pooled"

    def __init__(
        self,
        rule: PooledRule,
        counts: Counts,
        state: PooledState,
        candidates: tuple[Action, ...],
        is_log: bool,
    ) -> None:
        self._rule, self._counts, self._state = rule, counts, state
        self._candidates, self._is_log = candidates, is_log
        self._structure, self.shares = rule.measured.structure, rule.shares

    def look(self, claim: Claim, budget: int) -> Look:
        counts, contested = self._counts, self._structure.contested
        hypotheses = self.hypotheses(counts.rewards, self._rule.union, claim)
        untestable, look = hypotheses.fit.untestable & contested, self._untested(hypotheses)
        if not contested.any():
            return replace(look, candidates=())
        if untestable.any():
            return self._despite(untestable) or look
        verdict = self._test(hypotheses, budget)
        if claim.better_than is not None:
            verdict = verdict.with_gain(self._gain(hypotheses, claim.better_than))
        look = look.with_verdict(verdict)
        if look.stop and self._must_wait(look, claim):
            return replace(look, stop=False)
        look = awaiting_tails(look, self._rule.model, counts.rewards, contested)
        if look.stop and (broken := self._state.broken_assumptions):
            # A log is left behind once assigned rounds come. No other pooled rule with these is.
            return replace(look, held_by=broken, hold_is_final=not self._is_log)
        return look

    @cached_property
    def leader(self) -> Mask:
        return self._best_by(self._counts.rewards)

    @cached_property
    def epsilon(self) -> float:
        rule, baseline = self._rule, self._rule.tolerance.baseline
        if baseline is None or rule.question.relative_epsilon is None:
            return rule.question.epsilon
        has_changed = rule.measured.lineage is not None
        delta = parts.for_baseline_value(rule.question.delta, self._state.role, has_changed)
        fit = self._fit(self._counts.rewards, delta)
        if not baseline.any() or fit.untestable[baseline].any():
            return 0.0
        share, signs = self.shares.of_baseline(int(baseline.sum())), np.ones(len(baseline))
        least = self._limits_by(fit, Challengers.one(baseline), signs, share, delta)
        return rule.tolerance.epsilon_at(float(least[0]))

    @property
    def means(self) -> Floats:
        return self._counts.rewards.mean

    @property
    def comparable(self) -> Mask:
        return self._rule.measured.exploration.whole.used

    def variance_of_difference(self, first: Mask, second: Mask) -> float:
        return float(self._fit_for_limits.variance_of_mean[first ^ second].sum())

    def lower_limits(
        self, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        return self._limits_by(self._fit_for_limits, sets, signs, log_share, delta)

    def _limits_by(
        self, fit: Fit, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        delta = parts.for_means(delta, self._rule.model.estimates_sigma)
        if not self._rule.allows_correlation or sets.sizes.max() == 1:
            return joint_limits(fit, sets, signs, log_share - math.log(delta))
        # Nothing is known of how the arms' errors combine, so their own limits add up.
        threshold = self.shares.of_arm(int(self._structure.used.sum())) - math.log(delta)
        return sets.total(signs * confidence_bounds(fit, fit.mixture(signs), signs, threshold))

    def hypotheses(self, rewards: Moments, union: UnionBound, claim: Claim) -> PooledHypotheses:
        """What the claim must disprove by these `rewards`, with δ shared as `union` says."""
        rule, role = self._rule, self._state.role
        boundary = rule.boundary(role, union)
        hypotheses = PooledHypotheses.of(
            self._structure,
            self._fit(rewards, rule.stop_delta(role)),
            claim.action,
            direction=rule.question.direction,
            epsilon=0.0 if claim.is_strict else self.epsilon,
            boundary=boundary,
            threshold=boundary.threshold(self._counts.rounds),
        )
        if self._state.pairs is None or rewards is not self._counts.rewards:
            return hypotheses
        return replace(hypotheses, pairs=self._state.pairs)

    def _best_by(self, rewards: Moments) -> Mask:
        scores = self._rule.question.direction * rewards.mean
        return best_by_means(self._structure, scores, rewards.count > 0)

    def _gain(self, hypotheses: PooledHypotheses, other: Mask) -> Gain:
        rule, differs = self._rule, hypotheses.leader ^ other
        sets, threshold = Challengers.one(differs), hypotheses.threshold.base
        gap, variance = float(hypotheses.gaps(sets)[0]), float(hypotheses.variances(sets)[0])
        if rule.question.threshold == "heuristic":
            return Gain(differs, gap, math.sqrt(2 * threshold * variance), variance, threshold)
        if not rule.tests_gain:  # it is one of the stop's own tests
            guess = np.sqrt([2 * (threshold + hypotheses.mixture.overhead) * variance]) - gap
            needed = hypotheses.mixture.slack_to_reach(sets, threshold, guess, NEWTON_STEPS)
            return Gain(differs, gap, max(gap + float(needed[0]), 1e-100), variance, threshold)
        share = self.shares.of_gain(int(differs.sum()))
        has_changed = rule.measured.lineage is not None
        delta = parts.for_gain(rule.question.delta, self._state.role, has_changed)
        least = self._limits_by(hypotheses.fit, sets, hypotheses.signs, share, delta)
        radius = max(gap - float(least[0]), 1e-100)
        return Gain(differs, gap, radius, variance, share - math.log(delta))

    @cached_property
    def _fit_for_limits(self) -> Fit:
        return self._fit(self._counts.rewards, self._rule.question.delta)

    def _fit(self, rewards: Moments, delta: float) -> Fit:
        threshold = parts.sigma_threshold(delta, self.shares.of_arm(self._structure.size))
        return self._rule.model.fit(rewards, threshold)

    @property
    def _guarantee(self) -> Guarantee:
        if self._rule.question.threshold == "heuristic":
            return "heuristic"
        if self._is_log or self._counts.lost[self._structure.contested].any():
            return "conditional"
        return "asymptotic" if self._rule.model.estimates_sigma else "proven"

    def _untested(self, hypotheses: PooledHypotheses) -> Look:
        threshold = hypotheses.threshold
        return Look(
            leader=hypotheses.leader,
            epsilon=hypotheses.epsilon,
            scores=hypotheses.scores,
            counts=hypotheses.fit.count,
            reward_variances=hypotheses.fit.reward_variance,
            threshold=threshold.base + 2 * threshold.per_arm - threshold.relief,
            guarantee=self._guarantee,
            counted=self._counts.assigned,
            candidates=self._candidates,
        )

    def _test(self, hypotheses: PooledHypotheses, budget: int) -> Verdict:
        if not self._structure.is_searched:
            return self._rule.test(hypotheses, (), budget)
        # Seeded by the state, so that the same state always gives the same look.
        rng = np.random.default_rng([self._counts.rounds, self._counts.assigned])
        candidates = refresh_candidates(hypotheses, self._candidates, rng)
        return self._rule.test(hypotheses, candidates, budget)

    def _despite(self, untestable: Mask) -> Look | None:
        """Waiting for ever for a silent arm would keep all the others on an even split.

        So it takes the figures of the worst of them. None while it is too early for that.
        """
        rewards, others = self._counts.rewards, self._structure.contested & ~untestable
        tries = rewards.count + self._counts.overdue
        if others.sum() < 2 or min(tries[untestable].min(), rewards.count[others].min()) < PATIENCE:
            return None
        worst = np.where(others, self._rule.question.direction * rewards.mean, np.inf).argmin()
        stand_ins = rewards.take(np.where(untestable, worst, np.arange(len(others))))
        hypotheses = self.hypotheses(stand_ins, self._rule.union, Claim(self._best_by(stand_ins)))
        look = self._untested(hypotheses).with_verdict(self._test(hypotheses, budget=0))
        return replace(look, silent=untestable, stop=False)

    def _must_wait(self, look: Look, claim: Claim) -> bool:
        """Whether the stop may be due to a broken assumption that has had no time to show."""
        watched = self._counts.with_removed_kept().rewards
        may_have_drifted = self._state.drift.is_in_doubt(watched, self._rule.noise)
        return (may_have_drifted and not self._is_log) or not self._holds_if_correlated(look, claim)

    def _holds_if_correlated(self, look: Look, claim: Claim) -> bool:
        """Correlation cannot be seen at once, so an early stop must not depend on its absence."""
        rule, is_early = self._rule, self._counts.rounds < ROUNDS_TO_SEE_CORRELATION
        if not is_early or rule.allows_correlation or rule.measured.exploration.largest_action == 1:
            return True
        union = stops.among_arms(self._structure, self.shares)
        claim = replace(claim, is_strict=claim.is_strict or claim.better_than is not None)
        hypotheses = self.hypotheses(self._counts.rewards, union, claim)
        return box_test(hypotheses, look.candidates, 0).stop
