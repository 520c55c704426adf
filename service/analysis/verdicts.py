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
    """

    finding: Finding | None
    action: list[int]
    shortfall: float
    reference: int | None = None
    contrasts: dict[int, Contrast] = field(default_factory=dict)
    rival: int | None = None
    unbeaten: list[int] = field(default_factory=list)


class OneArm:
    """Each comparison has δ/2 a side, shared among the variants."""

    def __init__(
        self, measure: Measure, question: Question, baseline: int | None, direction: int
    ) -> None:
        self._measure, self._question = measure, question
        self._baseline, self._direction = baseline, direction
        self._arms = range(len(measure.samples))
        means = [direction * measure.of(arm).mean for arm in self._arms]
        self._ranking = sorted(self._arms, key=lambda arm: -_or_least(means[arm]))
        self._tolerance = question.tolerance_at(
            0 if baseline is None else measure.of(baseline).mean
        )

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
        finding: Finding | None = None
        if better:
            finding = "better"
        elif takes_ties and self._tolerance and gains[rival][0] >= -self._tolerance:
            finding = "no_worse"
        elif shortfall < (0 if takes_ties else self._tolerance):
            finding = "keep_baseline"
        is_changed = finding in ("better", "no_worse") or (not finding and gains[rival][1] > 0)
        unbeaten = [
            arm
            for arm in (ranked if finding in ("better", "no_worse") else ())
            if arm != rival
            and not self._gain(self._measure.contrast(rival, arm), confidence)[0] > 0
        ]
        action = [rival if is_changed else baseline]
        return Verdict(finding, action, shortfall, baseline, contrasts, rival, unbeaten)

    def _without_baseline(self, confidence: Confidence) -> Verdict:
        """Of two arms, the leader is shown against the other, as a variant would be."""
        leader, second = self._ranking[:2]
        contrasts = self._against(leader)
        most = {arm: self._gain(contrast, confidence)[2] for arm, contrast in contrasts.items()}
        rival = max(most, key=most.__getitem__)
        finding: Finding | None = "best" if most[rival] < self._tolerance else None
        if len(self._arms) == 2:
            return Verdict(finding, [leader], most[rival], second, self._against(second), leader)
        return Verdict(finding, [leader], most[rival], leader, contrasts, rival)

    def _against(self, other: int) -> dict[int, Contrast]:
        return {arm: self._measure.contrast(arm, other) for arm in self._arms if arm != other}

    def _gain(self, contrast: Contrast, confidence: Confidence) -> tuple[float, float, float]:
        """The least, the estimate and the most."""
        least, most = sorted(
            self._direction * end for end in contrast.difference.limits(confidence)
        )
        return least, self._direction * contrast.difference.mean, most


def _or_least(gain: float) -> float:
    return -math.inf if math.isnan(gain) else gain
