"""Tallies: the sufficient statistics that a stopping rule keeps in the state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.estimation.moments import Moments, ratio
from pfws_engine.feedback import Feedback
from pfws_engine.rewards.base import RewardModel


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """Each arm's moments. Tallies add up. A rule that needs more statistics subclasses this.

    Attributes:
        plain: The moments with every reward counted once, whatever the rule.
    """

    plain: Moments

    @classmethod
    def empty(cls, size: int) -> Self:
        """The tally of no rewards, for `size` arms."""
        return cls(Moments.empty(size))

    @classmethod
    def can_resume(cls, tally: "Tally") -> bool:
        """Whether a rule that keeps this type can go on from `tally`."""
        return isinstance(tally, cls)

    @classmethod
    def of_feedback(
        cls, size: int, arms: Ints, rewards: Floats, feedback: Sequence[Feedback]
    ) -> Self:
        """The tally of a batch of feedback.

        Args:
            size: The number of arms.
            arms: Shape (R,). The arm of each reward in `feedback`, in order.
            rewards: Shape (R,). Those rewards, checked and clipped.
            feedback: The rounds that they came from.
        """
        return cls(Moments.of(size, arms, rewards, np.ones(len(arms))))

    @classmethod
    def of_moments(cls, moments: Moments) -> Self:
        """The tally of simulated rewards."""
        return cls(moments)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.plain + other.plain)

    def padded(self, size: int) -> "Tally":
        """The same, for `size` arms. The added ones have no rewards."""
        return Tally(self.plain.padded(size))

    @property
    def revision(self) -> int:
        """It rises with every change that could alter an assessment."""
        return int(self.plain.count.sum())

    @property
    def means(self) -> Floats:
        """Shape (K,). Each arm's estimated mean, or 0 if it has no reward."""
        return self.plain.mean

    def estimate(self, model: RewardModel) -> Moments:
        """The moments to fit `model` to."""
        return self.plain

    def to_dict(self) -> dict[str, Any]:
        """Plain data. `state_format` has a schema for each `kind`, which reads it back."""
        return {"kind": "plain", "plain": self.plain.to_rows()}


@dataclass(frozen=True, slots=True, eq=False)
class WeightedTally(Tally):
    """Weights each reward r by w, 1 over the share of assignments that held its arm at the time.

    Only seasonal experiments that began in format 1 have one. It lets them finish as they began.

    Attributes:
        weighted: The moments under the weights w.
        square_weighted: The moments under the weights w², which give the means' variances.
    """

    weighted: Moments
    square_weighted: Moments

    @classmethod
    def of_feedback(
        cls, size: int, arms: Ints, rewards: Floats, feedback: Sequence[Feedback]
    ) -> Self:
        weights = np.array([weight for item in feedback for weight in weights_of(item)])
        powers = (np.ones(len(arms)), weights, weights**2)
        return cls(*(Moments.of(size, arms, rewards, power) for power in powers))

    def __add__(self, other: Tally) -> Tally:
        if not isinstance(other, WeightedTally):
            return Tally(self.plain + other.plain)
        return WeightedTally(
            self.plain + other.plain,
            self.weighted + other.weighted,
            self.square_weighted + other.square_weighted,
        )

    def padded(self, size: int) -> Tally:
        moments = self.plain, self.weighted, self.square_weighted
        return WeightedTally(*(one.padded(size) for one in moments))

    @property
    def means(self) -> Floats:
        return self.weighted.mean

    def estimate(self, model: RewardModel) -> Moments:
        """The moments of unweighted rewards whose mean would be just as precise.

        mean = Σwr/Σw, count = (Σw)²/Σw² (Kish's effective sample size), and
        variance = Σw²(r - mean)²/Σw².
        """
        once, twice = self.weighted, self.square_weighted
        count = ratio(once.count**2, twice.count)
        errors = twice.squares + twice.count * (twice.mean - once.mean) ** 2
        variance = ratio(errors, twice.count)
        assumed = model.assumed_variance(once.mean)
        if assumed is not None:
            # A cycle adds variance that the model does not know of, so the count shrinks to match.
            count = count / np.maximum(ratio(variance, assumed), 1)
        return Moments(count, once.mean, count * variance)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "weighted",
            "plain": self.plain.to_rows(),
            "weighted": self.weighted.to_rows(),
            "square_weighted": self.square_weighted.to_rows(),
        }


def weights_of(item: Feedback) -> Sequence[float]:
    """The weight of each of the rewards, which must be of the experiment's own assignment."""
    if item.assignment is not None and item.assignment.restricted:
        return [0.0] * len(item.rewards)  # its chances were not the deck's
    if item.assignment is None or item.assignment.weights is None:
        raise InvalidInput(
            "a seasonal or factorial experiment counts only rewards of its own assignments"
        )
    action, weights = item.assignment.action, item.assignment.weights
    if item.reward is not None or tuple(item.rewards) == action:
        return weights
    weight_of = dict(zip(action, weights, strict=True))
    if foreign := [name for name in item.rewards if name not in weight_of]:
        raise InvalidInput(f"the assignment does not hold {quoted(foreign)}")
    return [weight_of[name] for name in item.rewards]
