"""Which one arm the log supports, if any. `combinations` does so for actions of several."""

import math
from dataclasses import dataclass, field
from typing import Literal

from service.analysis.estimation import Measure
from service.analysis.limits import Confidence, Contrast
from service.analysis.request import Question

Finding = Literal["best", "better", "no_worse", "keep_baseline"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """Arms go by their places. A gain is in the goal's direction, so more is always better.

    Attributes:
        action: The decision, if there is a `finding`, and otherwise the leader.
        shortfall: The most that any action could gain over the baseline, or else over `action`.
        contrasts: Each arm against `reference`, where one arm is chosen.
        rival: The arm whose contrast matters most.
        unbeaten: The other variants that the chosen one is not shown to beat.
        relative_shortfall: `shortfall` as a share of the baseline's value, which is uncertain too.
        coverage: The least share of the log on which a comparison behind the verdict rests.
    """

    finding: Finding | None
    action: list[int]
    shortfall: float
    reference: int | None = None
    contrasts: dict[int, Contrast] = field(default_factory=dict)
    rival: int | None = None
    unbeaten: list[int] = field(default_factory=list)
    relative_shortfall: float = math.inf
    coverage: float = 1.0


class OneArm:
    """Each comparison has δ/2 a side, shared among the variants."""

    def __init__(
        self, measure: Measure, question: Question, baseline: int | None, direction: int
    ) -> None:
        self._measure, self._question = measure, question
        self._baseline, self._direction = baseline, direction
        self._arms = range(len(measure.samples))

    def verdict(self, confidence: Confidence) -> Verdict:
        confidence = confidence.shared(len(self._arms) - 1)
        if self._baseline is None:
            return self._without_baseline(confidence)
        baseline, contrasts = self._baseline, self._against(self._baseline)
        gains = {arm: self._gain(contrast, confidence) for arm, contrast in contrasts.items()}
        ranked = sorted(gains, key=lambda arm: -_or_least(gains[arm][1]))
        better = [arm for arm in ranked if gains[arm][0] > 0]
        shortfall = max(most for _, _, most in gains.values())
        rival, takes_ties = (better or ranked)[0], self._question.ties == "change"
        shares = {arm: self._relative_gain(one, confidence) for arm, one in contrasts.items()}
        relative_shortfall = max(most for _, most in shares.values())
        tolerance, least, most = self._question.epsilon, gains[rival][0], shortfall
        if self._question.relative_epsilon:
            tolerance = self._question.relative_epsilon
            least, most = shares[rival][0], relative_shortfall
        finding: Finding | None = None
        if better:
            finding = "better"
        elif takes_ties and tolerance and least >= -tolerance:
            finding = "no_worse"
        elif shortfall < 0 or (not takes_ties and most < tolerance):
            finding = "keep_baseline"
        is_shipped = finding in ("better", "no_worse")
        is_changed = is_shipped or (not finding and gains[rival][1] > 0)
        unbeaten = [
            arm
            for arm in (ranked if is_shipped else ())
            if arm != rival
            and not self._gain(self._measure.contrast(rival, arm), confidence)[0] > 0
        ]
        return Verdict(
            finding,
            [rival if is_changed else baseline],
            shortfall,
            baseline,
            contrasts,
            rival,
            unbeaten,
            relative_shortfall,
            contrasts[rival].coverage if is_shipped else _coverage(contrasts, rival),
        )

    def _without_baseline(self, confidence: Confidence) -> Verdict:
        """Of two arms, the leader is shown against the other, as a variant would be."""
        leader = self._leader()
        reference, contrasts = leader, self._against(leader)
        most = {arm: self._gain(contrast, confidence)[2] for arm, contrast in contrasts.items()}
        rival = max(most, key=most.__getitem__)
        shortfall, coverage = most[rival], _coverage(contrasts, rival)
        finding: Finding | None = "best" if shortfall < self._question.epsilon else None
        if len(self._arms) == 2:
            reference, rival, contrasts = rival, leader, self._against(rival)
        return Verdict(finding, [leader], shortfall, reference, contrasts, rival, coverage=coverage)

    def _leader(self) -> int:
        """By gains over the largest arm, since arms' own means may be of unlike strata."""
        largest = max(self._arms, key=lambda arm: self._measure.samples[arm].count)
        gains = {largest: 0.0} | {
            arm: _or_least(self._direction * contrast.difference.mean)
            for arm, contrast in self._against(largest).items()
        }
        return max(self._arms, key=gains.__getitem__)

    def _against(self, other: int) -> dict[int, Contrast]:
        return {arm: self._measure.contrast(arm, other) for arm in self._arms if arm != other}

    def _gain(self, contrast: Contrast, confidence: Confidence) -> tuple[float, float, float]:
        """The least, the estimate and the most."""
        least, most = sorted(
            self._direction * end for end in contrast.difference.limits(confidence)
        )
        return least, self._direction * contrast.difference.mean, most

    def _relative_gain(self, contrast: Contrast, confidence: Confidence) -> tuple[float, float]:
        limits = contrast.relative_limits(confidence) or (-math.inf, math.inf)
        least, most = sorted(self._direction * end for end in limits)
        return least, most


def _coverage(contrasts: dict[int, Contrast], rival: int) -> float:
    """Nothing is claimed of another arm that cannot be compared at all."""
    return min(one.coverage for arm, one in contrasts.items() if one.coverage or arm == rival)


def _or_least(gain: float) -> float:
    return -math.inf if math.isnan(gain) else gain
