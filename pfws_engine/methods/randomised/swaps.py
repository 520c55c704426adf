"""The test of a matroid: the leader must beat each swap, by that pair's own weights."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Ints, Mask, as_action
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.stops import RankTest
from pfws_engine.methods.base import Comparisons, Verdict
from pfws_engine.methods.randomised.challenge import Challenge
from pfws_engine.methods.randomised.evidence import Contrasts
from pfws_engine.methods.randomised.joint import joint_fraction, joint_gain
from pfws_engine.structures.base import Matroid

MOST_MOVES = 6  # from one candidate for the leader to the next
MOST_WORK = 30_000  # swaps times strata that a look sums, unless it may end in a stop
NEWTON_STEPS = 8
FAR_OFF = 1.5  # times ε; while one swap alone could gain more, the joint test is not worked out
SURE = 1e6  # a weight above any z-score
# In standard errors of a gap's plain average. A steady gap seems so flattered in under 0.6% of
# runs, and a tie so far ahead in 2.3%.
FLATTERED, PLAINLY_AHEAD = 2.5, 2.0


@dataclass(frozen=True, slots=True, eq=False)
class SwapLead:
    """One action's comparisons with its closest C swaps. `weakest` is the least of `z_scores`."""

    leader: Mask
    swaps: Challengers
    contrasts: Contrasts
    z_scores: Floats
    weakest: float


@dataclass(frozen=True, eq=False, kw_only=True)
class SwapChallenge(Challenge):
    """Tests swaps.

    Attributes:
        structure: The actions.
        delta: The stop's part of δ.
        by_rank: Set if δ is shared by rank. `threshold` then only guides the work.
        pages_log_shares: Set if several slots' swaps are also tested together.
    """

    structure: Matroid
    delta: float
    by_rank: RankTest | None
    pages_log_shares: Floats | None

    @property
    def leader(self) -> Mask:
        return self.lead.leader

    @cached_property
    def lead(self) -> SwapLead:
        """The action whose weakest comparison is strongest, as far as a few moves find it."""
        leader, tried = self.structure.best(self.scores), dict[Action, SwapLead]()
        while len(tried) < MOST_MOVES and as_action(leader) not in tried:
            lead = tried[as_action(leader)] = self._lead_of(leader)
            if lead.weakest >= 0:
                break
            # Each arm that is beaten gives way, to the arms that beat one most clearly.
            weakest = lead.swaps.least(lead.z_scores.clip(-SURE / 2, 0), len(leader))
            weights = np.where(weakest < 0, weakest, SURE)
            leader = self.structure.best(np.where(leader, weights, -weights))
        return max(tried.values(), key=lambda lead: lead.weakest)

    def _lead_of(self, leader: Mask) -> SwapLead:
        swaps = self._closest_swaps(leader)
        contrasts = self.contrasts(swaps)
        z_scores = contrasts.estimates / np.sqrt(contrasts.variances)
        return SwapLead(leader, swaps, contrasts, z_scores, float(z_scores.min()))

    def verdict(
        self, leader: Mask, candidates: tuple[Action, ...], budget: int, seed: int
    ) -> Verdict:
        lead = self.lead if leader is self.leader else self._lead_of(leader)
        verdict = self._verdict_on(lead.swaps, lead.contrasts, leader)
        if verdict.stop and len(swaps := self.structure.challengers(leader)) > len(lead.swaps):
            return self._verdict_on(swaps, self.contrasts(swaps), leader)
        return verdict

    def contrasts(self, swaps: Challengers) -> Contrasts:
        """The leader's advantage over each swap."""
        dropped, added = swaps.arms[::2], swaps.arms[1::2]
        return self.evidence.of_swaps(
            *((dropped, added) if self.direction > 0 else (added, dropped))
        )

    def flattered_swap(self) -> Ints | None:
        """The two arms of a swap that the leader beats only thanks to the weights, if there is one.

        A pair weighs most while it is close. So where its gap has moved, as when an arm was broken
        at first, the rounds in which the leader lost badly count for too little. Waiting for the
        plain average to agree can only delay a stop, and so needs no share of δ.
        """
        swaps = self.structure.challengers(self.leader)
        plain = self.evidence.of_sets(swaps, self.signs(self.leader))
        errors = np.sqrt(plain.variances)
        is_open = (plain.weights > 0) & (plain.estimates + self.epsilon < PLAINLY_AHEAD * errors)
        if not is_open.any():
            return None
        swaps = swaps.take(is_open.nonzero()[0])
        excess = (self.contrasts(swaps).estimates - plain.estimates[is_open]) / errors[is_open]
        return swaps.differences(int(excess.argmax())) if excess.max() > FLATTERED else None

    def _closest_swaps(self, leader: Mask) -> Challengers:
        """All the swaps if they are few, and else the one that looks closest for each arm."""
        swaps = self.structure.challengers(leader)
        if len(swaps) * (1 + self.evidence.strata_apart) <= MOST_WORK:
            return swaps
        gaps = swaps.total(np.where(leader, self.scores, -self.scores))
        # Of equal gaps, as at the start, only one is taken for each arm.
        is_least = swaps.expand(gaps) == swaps.least(gaps, len(leader))[swaps.arms]
        entries = is_least.nonzero()[0]
        firsts = entries[np.unique(swaps.arms[entries], return_index=True)[1]]
        return swaps.take(np.unique(firsts // 2))

    def _verdict_on(self, swaps: Challengers, contrasts: Contrasts, leader: Mask) -> Verdict:
        thresholds = np.full(len(swaps), self.threshold.base)
        slack, suffices = self._slack(swaps, contrasts, leader) if self.epsilon else (0.0, True)
        log_evidence = self.log_evidence(contrasts, slack, thresholds)
        if self.by_rank is not None:
            thresholds = self.by_rank.thresholds(swaps.arms[::2], log_evidence, self.delta)
        comparisons = self.comparisons(swaps, contrasts, slack, log_evidence, thresholds)
        stop = suffices and comparisons.all_beaten
        return Verdict(self._foreseeing_joint_test(comparisons, contrasts), stop)

    def _foreseeing_joint_test(self, comparisons: Comparisons, contrasts: Contrasts) -> Comparisons:
        """That test is not worked out until the stop is near, but the rounds left depend on it."""
        if self.pages_log_shares is None or self.evidence.totals.products is None:
            return comparisons
        slots = self.structure.group_of[comparisons.challengers.arms[::2]]
        thresholds = np.append(self.threshold.base, self.pages_log_shares - math.log(self.delta))
        joint = joint_fraction(contrasts, slots, self.epsilon, thresholds + self.test.overhead)
        fraction = max(comparisons.information_fraction, joint)
        return replace(comparisons, information_fraction=fraction)

    def _slack(self, swaps: Challengers, contrasts: Contrasts, leader: Mask) -> tuple[Floats, bool]:
        """The gain that each swap is allowed, and whether beating them all on those terms suffices.

        Giving every swap all of ε is invalid, since small gains add up. The best action is reached
        by swaps that drop distinct arms and add distinct arms, so ε may be split among either.
        """
        gaps, radii = contrasts.gaps, self.radii(contrasts, self.threshold.base)
        splits = (split(self.epsilon, swaps.arms[side::2], gaps, radii) for side in (0, 1))
        slack = max(splits, key=lambda parts: float(((gaps + parts) / radii).min()))
        needs = np.maximum(radii - gaps, 0)
        if self.pages_log_shares is None or (needs <= slack).all():
            return slack, True
        # A swap that is beaten with no slack is not on the way to the best action.
        slots, is_open = self.structure.group_of[swaps.arms[::2]], needs > 0
        worst = np.zeros(slots.max() + 1)
        np.maximum.at(worst, slots, needs)
        if np.count_nonzero(worst) < 2 or worst.max() > FAR_OFF * self.epsilon:
            return slack, True
        slot_of = (np.cumsum(worst > 0) - 1)[slots[is_open]]
        open_swaps, signs = swaps.take(is_open.nonzero()[0]), self.signs(leader)
        thresholds = self.pages_log_shares - math.log(self.delta)
        gain = max(joint_gain(self, open_swaps, slot_of, signs, thresholds), float(worst.max()))
        if gain >= worst.sum():
            return slack, True
        # The joint test allows the open swaps more between them, by as much as it saves.
        return worst[slots] * self.epsilon / max(gain, self.epsilon / 2), gain <= self.epsilon


def split(epsilon: float, owners: Ints, gaps: Floats, radii: Floats) -> Floats:
    """Shape (C,). Each challenger's slack, where those of one owner share that owner's part of ε.

    Any split is valid. This one makes the least (gap + slack)/radius as great as it can be: that
    ratio ρ solves Σ_owners max(ρ·radius - gap, 0) = ε, which is convex in ρ.
    """
    ratio, parts = ((gaps + epsilon) / radii).min(), np.zeros(owners.max() + 1)
    for _ in range(NEWTON_STEPS):
        needs = ratio * radii - gaps
        parts, slopes = np.zeros(len(parts)), np.zeros(len(parts))
        np.maximum.at(parts, owners, needs)
        if parts.sum() <= epsilon * (1 + 1e-9):
            break
        binding = needs == parts[owners]
        slopes[owners[binding]] = radii[binding]
        ratio -= (parts.sum() - epsilon) / slopes.sum()
    return np.asarray(parts[owners] * (epsilon / max(parts.sum(), epsilon)))
