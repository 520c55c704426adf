"""The guesses m of the arms' means, against which rewards are scored.

A good guess takes the noise of the draw out of a score. Any guess is valid, provided that nothing
about a round's own draw, reward or delay chose it. So an assignment's number fixes its guess.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints

GROWTH = 1.2  # of the rewards, before another guess is made
MOST_IN_USE = 5


@dataclass(frozen=True, slots=True, eq=False)
class Guesses:
    """The G guesses that open rounds still need.

    Attributes:
        starts: Shape (G,). The first assignment that each is for.
        values: Shape (G, K). The guesses.
        rewards: How many rewards there were at the newest.
        origin: Shape (K,). The first guess. Scores are summed less this, to keep their precision.
        lowest: Shape (K,). The least reward that any guess has predicted for each arm.
        highest: Shape (K,). The greatest.
    """

    starts: Ints
    values: Floats
    rewards: float
    origin: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(
        cls, start: int, guess: Floats, predicted: tuple[Floats, Floats], rewards: float
    ) -> Self:
        """One guess, for the assignments from `start` on, with the range of its predictions."""
        return cls(np.array([start]), guess[None], rewards, guess, *predicted)

    def is_outdated(self, rewards: float) -> bool:
        """Whether it is time for another. The more are in use, the longer the newest must last."""
        in_use = len(self.starts)
        return in_use < MOST_IN_USE and rewards >= GROWTH * 2 ** (in_use - 1) * self.rewards

    def __add__(self, other: "Guesses") -> "Guesses":
        starts = np.concatenate([self.starts, other.starts])
        order = starts.argsort(kind="stable")
        return Guesses(
            starts[order],
            np.concatenate([self.values, other.values])[order],
            max(self.rewards, other.rewards),
            self.origin,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    def rows_of(self, numbers: Ints) -> Ints:
        """Each assignment's row of `values`, or -1 if it has no guess yet."""
        return self.starts.searchsorted(numbers, side="right") - 1

    def since(self, number: int) -> "Guesses":
        """Without the guesses that only assignments before `number` needed."""
        if len(self.starts) == 1 or self.starts[1] > number:
            return self
        first = int(self.starts.searchsorted(number, side="right")) - 1
        kept = self.starts[first:], self.values[first:]
        return Guesses(*kept, self.rewards, self.origin, self.lowest, self.highest)


def shrunk(deviations: Floats, noise: Floats) -> Floats:
    """Shape (K,). Estimated deviations from a mean, less what their `noise` variances explain.

    Empirical Bayes: each is multiplied by τ²/(τ² + noise), where τ² is their excess spread.
    """
    spread = max(float((deviations**2 - noise).mean()), 0.0)
    return np.asarray(deviations * spread / np.maximum(spread + noise, 1e-300))
