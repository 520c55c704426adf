"""A batch of rewards, with what is needed to score them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import weights_of
from pfws_engine.feedback import Feedback

ENDED, UNNUMBERED = -1, -2  # in place of an assignment's number


@dataclass(frozen=True, slots=True, eq=False)
class Rounds:
    """R rows with E entries in all, laid end to end. An entry is one arm's reward.

    A row is a round, or a part of one. In a simulation it can stand for many rounds of one action.

    Attributes:
        numbers: Shape (R,). Each row's assignment.
        times: Shape (R,). How many rounds it stands for.
        parts: Shape (R,). The share of its action's rewards that it holds: 1 for a whole round.
        sizes: Shape (R,). How many entries it has.
        arms: Shape (E,). Each entry's arm.
        weights: Shape (E,). 1/p, where p was the arm's chance at the draw.
        rewards: Shape (E,). The reward, or the mean over the row's rounds.
        squares: Shape (E,). Σ(reward - mean)² over the row's rounds.
    """

    numbers: Ints
    times: Floats
    parts: Floats
    sizes: Ints
    arms: Ints
    weights: Floats
    rewards: Floats
    squares: Floats

    @classmethod
    def of_feedback(
        cls, arms: Ints, rewards: Floats, feedback: Sequence[Feedback], issued: int
    ) -> Self:
        """`arms` and `rewards` have an entry for each reward in `feedback`, in order.

        Raises:
            InvalidInput: If a reward is not of one of the `issued` assignments.
        """
        numbers, sizes, wholes = [], [], []
        weights: list[float] = []
        for item in feedback:
            own, assignment = weights_of(item), item.assignment
            if own and assignment is not None:
                number = UNNUMBERED if assignment.number is None else assignment.number
                if number >= issued:
                    raise InvalidInput(
                        "this state has not made that assignment; go on with the state that assign"
                        " returned"
                    )
                numbers.append(ENDED if item.late else number)
                sizes.append(len(own))
                wholes.append(len(assignment.weights or ()))
                weights += own
        size_of = np.array(sizes, dtype=np.intp)
        return cls(
            numbers=np.array(numbers, dtype=np.intp),
            times=np.ones(len(numbers)),
            parts=size_of / np.array(wholes),
            sizes=size_of,
            arms=arms,
            weights=np.array(weights, dtype=np.float64),
            rewards=rewards,
            squares=np.zeros(len(arms)),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def answered(self) -> Floats:
        """Shape (R,). How many rounds each row answers."""
        return self.times * self.parts

    def expand(self, per_row: np.ndarray) -> np.ndarray:
        """Shape (R,) to (E,): each row's value, repeated for each of its entries."""
        return per_row.repeat(self.sizes)

    def only(self, kept: Mask) -> "Rounds":
        """The rows where `kept`, of shape (R,), is true."""
        if kept.all():
            return self
        entries = self.expand(kept)
        return Rounds(
            self.numbers[kept],
            self.times[kept],
            self.parts[kept],
            self.sizes[kept],
            self.arms[entries],
            self.weights[entries],
            self.rewards[entries],
            self.squares[entries],
        )

    def moments(self, size: int) -> Moments:
        """Each of `size` arms' unweighted moments."""
        between = Moments.of(size, self.arms, self.rewards, self.expand(self.times))
        within = np.bincount(self.arms, self.squares, size)
        return Moments(between.count, between.mean, between.squares + within)

    def table(self, per_entry: Floats, size: int) -> Floats:
        """Shape (E,) to (R, size), with zeros for the arms that a row lacks."""
        table = np.zeros((len(self), size))
        table[self.expand(np.arange(len(self))), self.arms] = per_entry
        return table
