"""The interface of stopping rules, and what a rule returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pfws_engine.arrays import Action, Floats, Ints, Mask
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Feedback
from pfws_engine.state import State
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.shares import Shares

Guarantee = Literal["proven", "conditional", "asymptotic", "heuristic"]

SEARCH_BUDGET = 20_000  # oracle calls


@dataclass(frozen=True, slots=True, eq=False)
class Comparisons:
    """The leader's tests against C challengers.

    Attributes:
        challengers: The challengers that were tested.
        effective_gaps: Shape (C,). Each gap, adjusted so that gap²/(2·variance) tracks the rule's
            own statistic. A sampler can then treat every rule as a z-test.
        thresholds: Shape (C,). What each challenger's statistic must reach.
        closest: The index of the challenger that is furthest from being beaten.
        statistic: The closest challenger's statistic.
        information_fraction: The rounds so far over the rounds that the closest challenger needs,
            if its gap stays as it is.
    """

    challengers: Challengers
    effective_gaps: Floats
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
class Look:
    """One interim analysis: all that the assessment and the samplers learn from a rule.

    Attributes:
        leader: Shape (K,). The best action by the estimates so far.
        scores: Shape (K,). The estimated means, negated when minimising, so that more is better.
        counts: Shape (K,). Each arm's effective number of rewards. Always positive.
        reward_variances: Shape (K,). The estimated variance of one reward of each arm.
        threshold: The closest challenger's threshold, or that of one swap if none was tested.
        comparisons: None until every contested arm has enough rewards to be tested, or is silent.
        silent: Shape (K,). Arms that were tried often and still cannot be tested. They rule out a
            stop, and their figures are stand-ins, so `comparisons` then serve only the sampler.
        candidates: The new value of `State.candidates`.
        stop: Whether the leader beats every other action, tested or not.
        search_unfinished: Whether only the search's budget kept the rule from a conclusion.
    """

    leader: Mask
    scores: Floats
    counts: Floats
    reward_variances: Floats
    threshold: float
    comparisons: Comparisons | None
    silent: Mask
    candidates: tuple[Action, ...]
    stop: bool
    search_unfinished: bool


class StoppingRule(ABC):
    """Decides when an experiment may stop. It is fixed by the definition, and holds no data.

    Attributes:
        guarantee: How well founded the error rate δ is, while no reward is lost.
        shares: How δ is shared among the limits that `lower_limits` is asked for.
        tally_type: The statistics that the rule keeps in `State.tally`.
        allows_correlation: Whether the rewards of one round may depend on each other.
        allows_drift: Whether the means may move over time.
    """

    guarantee: Guarantee
    shares: Shares
    tally_type: type[Tally]
    allows_correlation: bool
    allows_drift = False

    @abstractmethod
    def look(self, state: State, budget: int) -> Look:
        """Analyse the data so far. The same state must always give the same look.

        Args:
            state: Its tally is a `tally_type`.
            budget: The most oracle calls to spend on searching for challengers. With 0, a rule
                that needs a search does not stop.
        """

    @abstractmethod
    def lower_limits(
        self, tally: Tally, sets: Challengers, signs: Floats, log_share: float, delta: float
    ) -> Floats:
        """Shape (C,). For each set, a lower limit on Σ sign·mean that holds at all times.

        Args:
            tally: The data.
            sets: Single arms, actions, or the arms on which two actions differ.
            signs: Shape (K,). +1 or -1 for each arm.
            log_share: ln(1/share), for the share of `delta` that each limit may spend.
            delta: The accepted chance that any limit of its family ever fails.
        """

    @abstractmethod
    def errors(self, tally: Tally) -> Floats:
        """Shape (K,). Roughly, the standard error of each of `means`."""

    def means(self, tally: Tally) -> Floats:
        """Shape (K,). Estimates that sum to an action's value. 0 for an arm with no reward."""
        return tally.means

    def compared_on(self, tally: Tally, arms: Mask) -> Tally:
        """The tally of just the rounds that a comparison of these arms uses. It is only to read."""
        return tally

    @property
    def guarantee_with_losses(self) -> Guarantee:
        """What `guarantee` becomes once some rewards are lost."""
        return self.guarantee

    def guarantee_of(self, tally: Tally) -> Guarantee:
        """How well founded the error rate is, with these data."""
        return self.guarantee

    # How the tally changes. Unless a rule says otherwise, only rewards matter, and they add up.

    def first_tally(self, size: int, patient: bool) -> Tally:
        """The tally of `size` arms before any round. See `start` for `patient`."""
        return self.tally_type.empty(size)

    def after_dealing(self, tally: Tally, count: int, weights: Floats | None) -> Tally:
        """The tally after `count` assignments, from a deck with these `Sampler.weights`."""
        return tally

    def after_rewards(
        self, tally: Tally, arms: Ints, rewards: Floats, feedback: Sequence[Feedback]
    ) -> Tally:
        """The tally after `feedback`. See `Tally.of_feedback` for the arrays."""
        return tally + self.tally_type.of_feedback(len(tally.plain.count), arms, rewards, feedback)

    def after_abandoning(self, tally: Tally, numbers: Ints, parts: Floats, lost: bool) -> Tally:
        """The tally once the share `parts[i]` of assignment `numbers[i]` will get no reward."""
        return tally

    @abstractmethod
    def after_change(self, tally: Tally, issued: int, is_addition: bool, patient: bool) -> Tally:
        """The tally for this rule, from that of the problem before its last change.

        The change came after `issued` assignments. See `start` for `patient`, which matters only
        if the tally was another rule's.
        """

    def with_nothing_awaited(self, tally: Tally) -> Tally:
        """The tally once no reward is pending, though some may not have been accounted for."""
        return tally
