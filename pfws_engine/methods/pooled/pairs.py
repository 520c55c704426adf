"""The differences between rewards of one round, in which the noise that they share cancels."""

import numpy as np

from pfws_engine.core.arrays import Ints
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds

CHUNK = 200_000  # differences taken at once, to bound memory


def pair_count(size: int) -> int:
    """P, the number of pairs of `size` arms."""
    return size * (size - 1) // 2


def pair_index(first: Ints, second: Ints) -> Ints:
    """Each pair's place, in either order. The pairs among the first arms come first."""
    later = np.maximum(first, second)
    return np.asarray(later * (later - 1) // 2 + np.minimum(first, second))


def with_differences(pairs: Moments, rounds: Rounds) -> Moments:
    """`pairs`, with the later arm's reward less the earlier arm's, for every two in a round."""
    arms, rewards, lengths = rounds.arms, rounds.rewards, rounds.sizes
    starts = np.cumsum(lengths) - lengths
    for length in np.unique(lengths[lengths > 1]).tolist():
        rows, places = starts[lengths == length], np.array(np.triu_indices(length, 1))
        for part in np.array_split(rows, len(rows) * pair_count(length) // CHUNK + 1):
            first, second = (places[:, None] + part[:, None]).reshape(2, -1)
            steps = np.sign(arms[first] - arms[second]) * (rewards[first] - rewards[second])
            index = pair_index(arms[first], arms[second])
            pairs += Moments.of(len(pairs.count), index, steps, np.ones(len(steps)))
    return pairs
