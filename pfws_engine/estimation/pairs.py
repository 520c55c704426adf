"""The differences between rewards of one round, in which the noise that they share cancels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Feedback

CHUNK = 200_000  # differences taken at once, to bound memory


def pair_count(size: int) -> int:
    """P, the number of pairs of `size` arms."""
    return size * (size - 1) // 2


def pair_index(first: Ints, second: Ints) -> Ints:
    """Each pair's place, in either order. The pairs among the first arms come first."""
    later = np.maximum(first, second)
    return np.asarray(later * (later - 1) // 2 + np.minimum(first, second))


@dataclass(frozen=True, slots=True, eq=False)
class PairedTally(Tally):
    """Also keeps the difference of every two rewards that arrive in one `Feedback`.

    A plain tally is one in which no two rewards came together, so the two kinds add up.

    Attributes:
        pairs: Moments of shape (P,), of the later arm's reward less the earlier arm's.
    """

    pairs: Moments

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(Moments.empty(size), Moments.empty(pair_count(size)))

    @classmethod
    def can_resume(cls, tally: Tally) -> bool:
        return type(tally) in (Tally, cls)

    @classmethod
    def of_feedback(
        cls, size: int, arms: Ints, rewards: Floats, feedback: Sequence[Feedback]
    ) -> Self:
        lengths = np.array([len(item.rewards) for item in feedback], dtype=np.intp)
        starts, pairs = np.cumsum(lengths) - lengths, Moments.empty(pair_count(size))
        for length in np.unique(lengths[lengths > 1]).tolist():
            rounds, places = starts[lengths == length], np.array(np.triu_indices(length, 1))
            for part in np.array_split(rounds, len(rounds) * pair_count(length) // CHUNK + 1):
                first, second = (places[:, None] + part[:, None]).reshape(2, -1)
                steps = np.sign(arms[first] - arms[second]) * (rewards[first] - rewards[second])
                index = pair_index(arms[first], arms[second])
                pairs += Moments.of(pair_count(size), index, steps, np.ones(len(steps)))
        return cls(Moments.of(size, arms, rewards, np.ones(len(arms))), pairs)

    @classmethod
    def of_moments(cls, moments: Moments) -> Self:
        """Simulated rewards have no rounds to pair them by."""
        return cls(moments, Moments.empty(pair_count(len(moments.count))))

    def padded(self, size: int) -> Tally:
        return PairedTally(self.plain.padded(size), self.pairs.padded(pair_count(size)))

    def __add__(self, other: Tally) -> Tally:
        pairs = self.pairs + other.pairs if isinstance(other, PairedTally) else self.pairs
        return PairedTally(self.plain + other.plain, pairs)

    def __radd__(self, other: Tally) -> Tally:
        return PairedTally(other.plain + self.plain, self.pairs)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "paired", "plain": self.plain.to_rows(), "pairs": self.pairs.to_rows()}
