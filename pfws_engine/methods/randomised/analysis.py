"""The randomised rule's reading of a state: the leader, its test, the means, and limits."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pfws_engine.bets.bernstein import BernsteinTest, SumTest, ZTest
from pfws_engine.core.arrays import Action, Floats, Ints, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget import parts, stops
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import (
    OVERWHELMING,
    Analysis,
    Claim,
    Comparisons,
    Gain,
    Guarantee,
    HoldCode,
    Interval,
    Look,
    Verdict,
    awaiting_tails,
    ranking,
)
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.randomised.actions import ActionChallenge, BoxChallenge
from pfws_engine.methods.randomised.challenge import Challenge
from pfws_engine.methods.randomised.evidence import Contrasts, Evidence, Reach, Units
from pfws_engine.methods.randomised.losses import Losses
from pfws_engine.methods.randomised.rule import RandomisedRule
from pfws_engine.methods.randomised.scores import Scores, View
from pfws_engine.methods.randomised.state import RandomisedState
from pfws_engine.methods.randomised.swaps import SwapChallenge
from pfws_engine.structures.base import Matroid
from pfws_engine.structures.groups import Groups

MOST_MISSING = 0.5  # of the rewards, past which the rest are taken for no fair sample
RECENT = 0.1  # the last share of the counted assignments, which shows whether losses go on
LEAST_COUNTED = 0.25  # of the rewards, below which the means are shown plain


class RandomisedAnalysis(Analysis):
    """A stop is tested without missing rewards and removed rounds.

    It is then tested again, with the first at their worst and the second kept.
    """

    method = "randomised"

    def __init__(
        self,
        rule: RandomisedRule,
        counts: Counts,
        state: RandomisedState,
        candidates: tuple[Action, ...],
    ) -> None:
        self._rule, self._counts, self._state, self._candidates = rule, counts, state, candidates
        self._structure, self._design, self.shares = (
            rule.measured.structure,
            rule.design,
            rule.shares,
        )
        self._epochs = state.ledger.epochs[: rule.counted(state, counts)]

    def look(self, claim: Claim, budget: int) -> Look:
        challenge, look = self._challenge, self._untested(claim)
        if challenge is None:
            return look
        look = look.with_verdict(self._verdict(challenge, claim, self._candidates, budget))
        if look.stop and (claim.action == self.leader).all() and self.flattered_swap() is not None:
            look = replace(look, stop=False)
        look = awaiting_tails(look, self._rule.model, self._counts.live, self._structure.contested)
        if not self._lacks_rewards:
            return look
        if not look.stop:
            return replace(look, guarantee=self._guarantee(is_conditional=True))
        verdict = self._verdict(self._charged, claim, look.candidates, budget)
        # With no range, rewards that are unlike the others could be worse than any charge.
        can_be_charged = self._rule.model.has_range or not self.suspect_losses
        if verdict.stop and can_be_charged:
            return look
        return replace(
            look,
            guarantee=self._guarantee(is_conditional=True),
            held_by=self.suspect_losses,
            hold_is_final=bool(self.suspect_losses)
            and self._is_hopeless(look, verdict.comparisons if can_be_charged else None),
        )

    @cached_property
    def leader(self) -> Mask:
        challenge = self._challenge
        return self._structure.best(self._scores) if challenge is None else challenge.leader

    @cached_property
    def epsilon(self) -> float:
        return self._epsilon_by(self._answered)

    @cached_property
    def losses(self) -> Losses:
        """The rewards that the evidence lacks."""
        return self._state.ledger.losses + Losses.of(self._epochs, self._design.size, self._groups)

    @property
    def suspect_losses(self) -> tuple[HoldCode, ...]:
        """Why the rewards that came may be unlike the missing ones."""
        signs: dict[HoldCode, bool] = {
            "uneven_feedback": bool((self.losses.uneven & self._structure.contested).any()),
            "missing_feedback": self.losses.share > MOST_MISSING,
        }
        return tuple(code for code, is_seen in signs.items() if is_seen)

    @cached_property
    def means(self) -> Floats:
        """Over the run. In a group, the others are placed by their gaps to its weakest leader."""
        if self._lags_far_behind:
            return self._plain_means
        means, challenge, groups = self._rough_means, self._challenge, self._structure
        if not (isinstance(challenge, SwapChallenge) and isinstance(groups, Groups)):
            return means
        chosen, others = self.leader.nonzero()[0], (groups.used & ~self.leader).nonzero()[0]
        chosen = chosen[(-challenge.scores[chosen]).argsort(kind="stable")]
        weakest = np.zeros(groups.group_of.max() + 1, dtype=np.intp)
        weakest[groups.group_of[chosen]] = chosen  # the last of each group stands
        anchors = weakest[groups.group_of[others]]
        leads, means = challenge.evidence.of_swaps(anchors, others), means.copy()
        means[others] = np.where(leads.weights > 0, means[anchors] - leads.estimates, means[others])
        return means

    @property
    def comparable(self) -> Mask:
        return self._rule.measured.exploration.used

    def variance_of_difference(self, first: Mask, second: Mask) -> float:
        swaps = self._as_swaps(first, second, self._evidence_for_limits)
        sets = swaps or Challengers.one(first ^ second)
        contrasts = self._contrasts(sets, np.where(first, 1.0, -1.0))
        return math.inf if contrasts is None else float(contrasts.variances.sum())

    def lower_limits(
        self, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        return self._lower_limits(self._contrasts(sets, signs), len(sets), log_share, delta)

    def difference(self, first: Mask, second: Mask, log_share: float, delta: float) -> Interval:
        if (swaps := self._as_swaps(first, second, self._evidence_for_limits)) is None:
            return super().difference(first, second, log_share, delta)
        if second.sum() > 1:  # the swaps' own limits add up
            log_share = self.shares.of_swap()
        signs = np.where(first, 1.0, -1.0)
        lower, upper = (
            self.lower_limits(swaps, s * signs, log_share, delta).sum() for s in (1, -1)
        )
        return Interval(math.fsum((signs * self.means)[first ^ second]), float(lower), 0.0 - upper)

    def base(self, first: Mask, second: Mask, log_share: float, delta: float) -> Interval | None:
        evidence = self._evidence_for_limits
        swaps = self._as_swaps(first, second, evidence)
        if swaps is None or evidence is None:
            return super().base(first, second, log_share, delta)
        if second.sum() > 1:
            return None  # its arms were measured on different rounds
        # Its weights depend on the other arm, so each pair is a test of its own.
        log_share = math.log(2) + self.shares.of_swap()
        sides = [evidence.of_one_side(swaps.arms[1:], swaps.arms[:1], sign) for sign in (1.0, -1.0)]
        lower, upper = (self._lower_limits(side, 1, log_share, delta)[0] for side in sides)
        return Interval(float(sides[0].estimates[0]), float(lower), 0.0 - float(upper))

    def weakest_comparison(self) -> tuple[Ints, float | None] | None:
        """The leader's weakest swap and its z-score, which is None if no round could draw both."""
        if not isinstance(self._challenge, SwapChallenge):
            return None
        lead = self._challenge.lead
        if not lead.contrasts.weights.all():
            return lead.swaps.differences(int(lead.contrasts.weights.argmin())), None
        return lead.swaps.differences(int(lead.z_scores.argmin())), lead.weakest

    def flattered_swap(self) -> Ints | None:
        """The arms of a swap whose plain average holds a stop back, if there is one."""
        challenge = self._challenge
        return challenge.flattered_swap() if isinstance(challenge, SwapChallenge) else None

    @property
    def _lacks_rewards(self) -> bool:
        is_lacking = (epoch.missing or epoch.has_removed for epoch in self._epochs)
        return bool(self._state.ledger.answered or any(is_lacking))

    @property
    def _groups(self) -> Ints | None:
        return self._design.group_of

    @cached_property
    def _reward_variances(self) -> Floats:
        """A cycle can spread the rewards more than the model assumes."""
        rewards = self._counts.rewards
        return np.maximum(self._rule.model.variances(rewards), rewards.variance)

    def _evidence(self, view: View) -> Evidence:
        state, model = self._state, self._rule.model
        assert state.aim is not None
        assert state.predictions is not None
        assert state.extremes is not None
        low, high = (model.low, model.high) if model.has_range else state.extremes
        least, most = state.offsets.least, state.offsets.greatest
        reach = Reach(
            below=np.maximum(state.predictions.highest + most - low, 0),
            above=np.maximum(high - state.predictions.lowest - least, 0),
            sigmas=None if model.has_range else np.sqrt(self._reward_variances),
            offset=max(-least, most),
            precision=state.offsets.most_precision,
        )
        scores = Scores.of(self._epochs, view, self._design)
        unit = high - low if model.has_range else state.aim.sigma
        units = Units(unit, unit / state.aim.typical_chance)
        return Evidence(self._design, state.ledger.folded(view), scores, reach, units)

    @cached_property
    def _evidence_for_limits(self) -> Evidence | None:
        """Missing rewards are left out only where the stop would be `conditional` on that too."""
        if self._challenge is None or not self._lacks_rewards:
            return self._answered
        charged = self._charged
        if self.suspect_losses:
            return charged.evidence
        if self._state.ledger.has_removed:
            return self._answered
        verdict = charged.verdict(self.leader, self._candidates, budget=0, seed=0)
        return charged.evidence if verdict.comparisons.all_beaten else self._answered

    @cached_property
    def _answered(self) -> Evidence | None:
        """None until some round counts."""
        folded = self._state.ledger.folded("answered")
        if any(epoch.answered for epoch in self._epochs) or (folded and folded.has_rounds):
            return self._evidence("answered")
        return None

    @property
    def _lags_far_behind(self) -> bool:
        """Whether most rewards wait behind open assignments, and the evidence rests on a few."""
        waiting = sum(epoch.answered for epoch in self._state.ledger.epochs[len(self._epochs) :])
        return bool(waiting > (1 - LEAST_COUNTED) * self._counts.live.count.sum())

    @property
    def _plain_means(self) -> Floats:
        rewards, slots = self._counts.rewards, self._design.page_slots
        if slots is None:
            return rewards.mean
        # A variant's plain mean is a whole page's.
        return np.asarray(rewards.mean - rewards.overall().mean[0] * (slots - 1) / slots)

    @cached_property
    def _rough_means(self) -> Floats:
        """Each arm's mean score, or its plain mean while it has none."""
        plain = self._plain_means
        return plain if self._answered is None else self._answered.means(otherwise=plain)

    @cached_property
    def _scores(self) -> Floats:
        scores = self._rule.question.direction * self._rough_means
        return ranking(self._structure, scores, self._counts.rewards.count > 0)

    @cached_property
    def _threshold(self) -> UnionBound:
        question = self._rule.question
        if question.threshold == "heuristic":
            return UnionBound(parts.heuristic_threshold(question.delta, self._counts.rounds))
        return self._rule.union.at(self._delta)

    @property
    def _delta(self) -> float:
        """For the tests that an action is within ε of the best."""
        return (1 - self._rule.gain_share) * self._part

    @property
    def _part(self) -> float:
        has_changed = self._rule.measured.lineage is not None
        return parts.for_stop(self._rule.question.delta, self._state.role, has_changed)

    @cached_property
    def _bets(self) -> SumTest:
        assert self._state.aim is not None
        return BernsteinTest(self._state.aim.weights)

    @cached_property
    def _challenge(self) -> Challenge | None:
        if self._answered is None or not self._structure.contested.any():
            return None
        question, structure = self._rule.question, self._structure
        is_heuristic = question.threshold == "heuristic"
        terms: dict[str, Any] = dict(  # noqa: C408
            evidence=self._answered,
            test=ZTest() if is_heuristic else self._bets,
            threshold=self._threshold,
            direction=question.direction,
            epsilon=self.epsilon,
            scores=self._scores,
        )
        if not isinstance(structure, Matroid):
            return (BoxChallenge if self._rule.has_box else ActionChallenge)(
                structure=structure, **terms
            )
        return SwapChallenge(
            structure=structure,
            delta=self._delta,
            by_rank=self._rule.by_rank,
            pages_log_shares=self._rule.pages_log_shares,
            **terms,
        )

    @cached_property
    def _charged(self) -> Challenge:
        """With each missing reward at its worst."""
        assert self._challenge is not None
        evidence = self._evidence("assigned")
        # The claim was chosen by the other test's ε, and with none it is a strict one.
        epsilon = min(self.epsilon, self._epsilon_by(evidence))
        return replace(self._challenge, evidence=evidence, epsilon=epsilon)

    def _verdict(
        self, challenge: Challenge, claim: Claim, candidates: tuple[Action, ...], budget: int
    ) -> Verdict:
        challenge = replace(challenge, epsilon=0.0) if claim.is_strict else challenge
        seed = self._counts.rounds + self._counts.assigned
        verdict = challenge.verdict(claim.action, candidates, budget, seed)
        if claim.better_than is None:
            return verdict
        return verdict.with_gain(self._gain(challenge, claim.action, claim.better_than))

    def _gain(self, challenge: Challenge, action: Mask, other: Mask) -> Gain:
        differs, threshold = action ^ other, challenge.threshold.base
        swaps = self._as_swaps(action, other, challenge.evidence)
        rule = self._rule
        if rule.tests_gain and rule.question.threshold == "proven":
            # Half goes to whole actions, and half to the swaps that add up to them.
            share = self.shares.of_gain(int(differs.sum()))
            share = share if swaps is None else math.log(2) + self.shares.of_swap()
            has_changed = rule.measured.lineage is not None
            delta = parts.for_gain(rule.question.delta, self._state.role, has_changed)
            threshold = share - math.log(delta)
        sets = swaps or Challengers.one(differs)
        found = _contrasts(challenge.evidence, sets, challenge.signs(action))
        gap, radius = found.gaps.sum(), challenge.radii(found, threshold).sum()
        return Gain(differs, float(gap), float(radius), float(found.variances.sum()), threshold)

    def _epsilon_by(self, evidence: Evidence | None) -> float:
        rule, baseline = self._rule, self._rule.tolerance.baseline
        if evidence is None or baseline is None or rule.question.relative_epsilon is None:
            return rule.question.epsilon
        rivals = (self._structure.used & ~baseline).nonzero()[0]
        if not (baseline.any() and len(rivals)):
            return 0.0
        if stops.covers_gains(self._structure):  # by the weights of the comparison that matters
            closest, share = rivals[[self._scores[rivals].argmax()]], self.shares.of_swap()
            value = evidence.of_one_side(baseline.nonzero()[0], closest, 1.0)
        else:
            share = self.shares.of_baseline(int(baseline.sum()))
            value = evidence.of_sets(Challengers.one(baseline), np.ones(len(baseline)))
        has_changed = rule.measured.lineage is not None
        delta = parts.for_baseline_value(rule.question.delta, self._state.role, has_changed)
        return rule.tolerance.epsilon_at(float(self._lower_limits(value, 1, share, delta)[0]))

    def _guarantee(self, is_conditional: bool = False) -> Guarantee:
        if self._rule.question.threshold == "heuristic":
            return "heuristic"
        is_factorial = (self._design.page_slots or 1) > 1  # its variants' effects must add up
        # Visitors with exclusions, who are left out, may have the same ranking but larger gaps.
        lacks_visitors = self._counts.restricted is not None and not self._design.tests_swaps
        may_understate = lacks_visitors and self._rule.question.has_tolerance
        if is_conditional or is_factorial or may_understate or self._state.has_unknown_losses:
            return "conditional"
        return "proven" if self._rule.model.has_range else "asymptotic"

    def _untested(self, claim: Claim) -> Look:
        ledger, threshold = self._state.ledger, self._threshold
        return Look(
            leader=claim.action,
            epsilon=0.0 if claim.is_strict else self.epsilon,
            scores=self._scores,
            counts=np.maximum(self._counts.live.count, 1),
            reward_variances=self._reward_variances,
            threshold=threshold.base + 2 * threshold.per_arm,
            guarantee=self._guarantee(),
            counted=max([ledger.folded_to, *(epoch.end for epoch in self._epochs)]),
            candidates=self._candidates,
        )

    def _is_hopeless(self, look: Look, charged: Comparisons | None) -> bool:
        """Whether no rounds could outweigh the charge, and no missing reward is likely to come."""
        assert look.comparisons is not None
        if look.comparisons.information_fraction < OVERWHELMING or self._state.has_recovered:
            return False
        return charged is None or (not charged.information_fraction and self._is_still_losing(look))

    def _is_still_losing(self, look: Look) -> bool:
        """Epochs that lack rewards are folded last, so the recent ones are still apart."""
        recent = [epoch for epoch in self._epochs if epoch.end > (1 - RECENT) * look.counted]
        due = RECENT * look.counted * self._design.action_size
        return sum(epoch.missing for epoch in recent) >= self.losses.share * due / 2

    def _contrasts(self, sets: Challengers, signs: Floats) -> Contrasts | None:
        evidence = self._evidence_for_limits
        return None if evidence is None else _contrasts(evidence, sets, signs)

    def _lower_limits(
        self, contrasts: Contrasts | None, count: int, log_share: float, delta: float
    ) -> Floats:
        if contrasts is None:
            return np.full(count, -np.inf)
        return contrasts.lower_limits(self._bets, log_share - math.log(delta))

    def _as_swaps(self, first: Mask, second: Mask, evidence: Evidence | None) -> Challengers | None:
        """Their difference as swaps, if those are what measures it best."""
        groups = self._groups
        if groups is None or evidence is None or (first == second).all():
            return None
        if second.sum() > 1 and evidence.is_throughout[first | second].all():
            return None
        sides = [(own & ~other).nonzero()[0] for own, other in ((first, second), (second, first))]
        in_order = [arms[groups[arms].argsort(kind="stable")] for arms in sides]
        is_swappable = np.array_equal(groups[in_order[0]], groups[in_order[1]])
        return Challengers.pairs(np.column_stack(in_order).ravel()) if is_swappable else None


def _contrasts(evidence: Evidence, sets: Challengers, signs: Floats) -> Contrasts:
    if not sets.are_pairs:
        return evidence.of_sets(sets, signs)
    first, second = sets.arms[::2], sets.arms[1::2]
    is_raised = signs[first] > 0
    return evidence.of_swaps(np.where(is_raised, first, second), np.where(is_raised, second, first))
