"""What either rule makes of the data: an analysis, and from that a look."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from pfws_engine.error_budget.shares import Shares
from pfws_engine.rewards.base import RewardModel
from pfws_engine.structures.base import Structure

Method = Literal["randomised", "pooled"]
Guarantee = Literal["proven", "conditional", "asymptotic", "heuristic"]
HoldCode = Literal[
    "drift",
    "correlation",
    "uneven_feedback",
    "missing_feedback",
    "missing_zeros",
    "copied_outcome",
    "interaction",
    "spread_above_sigma",
    "import_disagrees",
    "restricted_disagrees",
]

SEARCH_BUDGET = 20_000  # oracle calls
LARGEST_RATIO = 1e6  # of a gap to its radius, which keeps a statistic finite
OVERWHELMING = 4.0  # times the rounds that a stop needs, by when a hold has had its time to end


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """What a look tries to prove: that no action is more than ε better than `action`.

    Attributes:
        action: Shape (K,).
        is_strict: Whether ε is taken for 0.
        better_than: Shape (K,). An action that it must also beat outright.
    """

    action: Mask
    is_strict: bool = False
    better_than: Mask | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Gain:
    """A claim's lead over the action that it must beat, which is proven past its `radius`."""

    arms: Mask  # on which they differ
    gap: float
    radius: float
    variance: float
    threshold: float


@dataclass(frozen=True, slots=True, eq=False)
class Comparisons:
    """The leader's tests against C challengers.

    Attributes:
        challengers: The challengers that were tested.
        z_statistics: Shape (C,). gap²/(2·variance), with each gap adjusted so that this tracks the
            rule's own statistic. A sampler can then treat every rule as a z-test.
        variances: Shape (C,). The variance of each gap.
        thresholds: Shape (C,). What each challenger's statistic must reach.
        closest: The index of the challenger that is furthest from being beaten.
        statistic: The closest challenger's statistic.
        information_fraction: The rounds so far over the rounds that the closest challenger needs,
            if its gap stays as it is.
    """

    challengers: Challengers
    z_statistics: Floats
    variances: Floats
    thresholds: Floats
    closest: int
    statistic: float
    information_fraction: float

    @property
    def threshold(self) -> float:
        """The closest challenger's threshold."""
        return float(self.thresholds[self.closest])

    @property
    def all_beaten(self) -> bool:
        """Whether every tested challenger is beaten. There may be untested ones."""
        return self.statistic >= self.threshold


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    """What a test makes of one leader. The fields are those of a `Look`."""

    comparisons: Comparisons
    stop: bool
    candidates: tuple[Action, ...] = ()
    search_unfinished: bool = False

    def with_gain(self, gain: Gain) -> "Verdict":
        """With one more comparison, whose statistic is scaled as the box's is."""
        tested, count = self.comparisons, len(self.comparisons.challengers)
        fraction = min(max(gain.gap, 0) / gain.radius, LARGEST_RATIO) ** 2
        comparisons = replace(
            tested,
            challengers=tested.challengers + Challengers.one(gain.arms),
            z_statistics=np.append(tested.z_statistics, fraction * (gain.threshold + 1)),
            variances=np.append(tested.variances, gain.variance),
            thresholds=np.append(tested.thresholds, gain.threshold),
        )
        if fraction > 1:
            return replace(self, comparisons=comparisons)
        if tested.all_beaten or fraction < tested.information_fraction:
            statistic = gain.threshold * fraction
            comparisons = replace(
                comparisons, closest=count, statistic=statistic, information_fraction=fraction
            )
        return Verdict(comparisons, False, self.candidates)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Look:
    """One interim analysis: all that the assessment and the samplers learn from a rule.

    Attributes:
        leader: Shape (K,). The action that was tested. Usually it is the best by the estimates.
        epsilon: The gain that its challengers were allowed.
        scores: Shape (K,). The estimated means, negated when minimising, so that more is better.
        counts: Shape (K,). Each arm's effective number of rewards. Always positive.
        reward_variances: Shape (K,). The estimated variance of one reward of each arm.
        threshold: The closest challenger's threshold, or that of one swap if none was tested.
        guarantee: How well founded the error rate is.
        counted: The evidence is of the first so many assignments.
        comparisons: None until the contested arms have enough rewards to be tested, or are silent.
        silent: Arms that were tried often and still cannot be tested, if there are any. They rule
            out a stop, and their figures are stand-ins, so `comparisons` serve only the sampler.
        lacking: Shape (K,). If a stop waits only for more rewards, how many each arm lacks.
        candidates: The closest known challengers, where actions are too many to list.
        stop: Whether the leader beats every other action, tested or not.
        search_unfinished: Whether only the search's budget kept the rule from a conclusion.
        held_by: With `stop`, the signs of a broken assumption that hold the decision back.
        hold_is_final: Whether more rounds could not end that.
    """

    leader: Mask
    epsilon: float
    scores: Floats
    counts: Floats
    reward_variances: Floats
    threshold: float
    guarantee: Guarantee
    counted: int
    comparisons: Comparisons | None = None
    silent: Mask | None = None
    lacking: Floats | None = None
    candidates: tuple[Action, ...] = ()
    stop: bool = False
    search_unfinished: bool = False
    held_by: tuple[HoldCode, ...] = ()
    hold_is_final: bool = False

    @property
    def information_fraction(self) -> float:
        return 0.0 if self.comparisons is None else self.comparisons.information_fraction

    def with_verdict(self, verdict: Verdict) -> "Look":
        return replace(
            self,
            threshold=verdict.comparisons.threshold,
            comparisons=verdict.comparisons,
            candidates=verdict.candidates,
            stop=verdict.stop,
            search_unfinished=verdict.search_unfinished,
        )


@dataclass(frozen=True, slots=True)
class Interval:
    """An estimate with its limits, which are infinite where there are none."""

    value: float
    lower: float
    upper: float


class Analysis(ABC):
    """One rule's reading of one state. It works out each of its figures once, when asked.

    Attributes:
        shares: How δ is shared among the limits that it is asked for.
    """

    shares: Shares

    @abstractmethod
    def look(self, claim: Claim, budget: int) -> Look:
        """Test a claim. The same state must always give the same look.

        `budget` is the most oracle calls to spend on searching for challengers. With 0, a rule that
        needs a search does not stop.
        """

    @property
    @abstractmethod
    def leader(self) -> Mask:
        """Shape (K,). The best action by the estimates so far."""

    @property
    @abstractmethod
    def epsilon(self) -> float:
        """The tolerance in the reward's units. A relative one is of the baseline's lower limit."""

    @property
    @abstractmethod
    def means(self) -> Floats:
        """Shape (K,). Estimates that sum to an action's value. 0 for an arm with no reward."""

    @property
    @abstractmethod
    def comparable(self) -> Mask:
        """Shape (K,). The arms whose `means` can be compared, once they have rewards."""

    @abstractmethod
    def variance_of_difference(self, first: Mask, second: Mask) -> float:
        """Roughly, that of the estimate of one action's value less another's."""

    @abstractmethod
    def lower_limits(
        self, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        """Shape (C,). For each set, a lower limit on Σ sign·mean that holds at all times.

        Args:
            sets: Single arms, actions, or the arms on which two actions differ.
            signs: Shape (K,). +1 or -1 for each arm.
            log_share: ln(1/share), for the share of `delta` that each limit may spend.
            delta: The accepted chance that any limit of its family ever fails.
        """

    def difference(self, first: Mask, second: Mask, log_share: float, delta: float) -> Interval:
        """The value of one action less another's. Each limit spends its share of `delta`."""
        return self._interval(first ^ second, np.where(first, 1.0, -1.0), log_share, delta)

    def base(self, first: Mask, second: Mask, log_share: float, delta: float) -> Interval | None:
        """The value of `second`, over the rounds of their `difference`. None if it is unknown."""
        return self._interval(second, np.ones(len(second)), log_share, delta)

    def _interval(self, arms: Mask, signs: Floats, log_share: float, delta: float) -> Interval:
        one = Challengers.one(arms)
        lower, upper = (self.lower_limits(one, s * signs, log_share, delta)[0] for s in (1, -1))
        return Interval(math.fsum((signs * self.means)[arms]), float(lower), 0.0 - float(upper))


def best_by_means(structure: Structure, scores: Floats, seen: Mask) -> Mask:
    """The action with the greatest total score. An arm that is not `seen` counts as the worst."""
    return structure.best(ranking(structure, scores, seen))


def ranking(structure: Structure, scores: Floats, seen: Mask) -> Floats:
    """Shape (K,). The weights of `best_by_means`."""
    if not seen.all():
        scores = np.where(seen, scores, scores[seen].min() if seen.any() else 0)
    # A huge mean that all actions share would round the others away.
    return scores * structure.contested


def awaiting_tails(look: Look, model: RewardModel, rewards: Moments, contested: Mask) -> Look:
    """`look`, with no stop while an arm has too few `rewards` to have shown its tails."""
    if not look.stop:
        return look
    lacking = np.maximum(model.rewards_needed(rewards) - rewards.count, 0) * contested
    return replace(look, stop=False, lacking=lacking) if lacking.any() else look
