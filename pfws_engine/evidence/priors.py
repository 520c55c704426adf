"""Priors on the size of a bet on rewards in a range. See "Rewards in a range" in docs/stopping.md.

They are fixed before any data. They affect how soon a stop comes, never its validity.
"""

import math
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.evidence.bets import nearest

NEAREST = 3  # rungs of each ladder that a test counts; the others would add next to nothing


@dataclass(frozen=True, slots=True)
class _Ladder:
    """Gamma priors of one shape, with the means ratioⁿ for n in `powers`.

    Their weights sum to `share`, and fall off like Student's t₃ in ln(mean/usual)/spread.
    """

    shape: float
    ratio: float
    powers: range
    share: float
    spread: float

    def columns(self, usual: float) -> Floats:
        """Shape (3, rungs). Each prior's shape, mean and log weight."""
        means = self.ratio ** np.array(self.powers)
        heights = (1 + (np.log(means / usual) / self.spread) ** 2 / 3) ** -2
        weights = self.share * heights / heights.sum()
        return np.array([np.full(len(means), self.shape), means, np.log(weights)])

    def near(self, log_tilts: Floats) -> Ints:
        return nearest(log_tilts / math.log(self.ratio) - self.powers[0], NEAREST, len(self.powers))


# The best bets on a set's arms are in inverse proportion to their counts. Narrow priors bet alike
# on all of them, and so pay about once for not knowing the gap. Wide ones suit unlike counts.
_NARROW = _Ladder(shape=16, ratio=2.0, powers=range(-7, 1), share=0.8, spread=0.8)
_WIDE = _Ladder(shape=1, ratio=4.0, powers=range(-7, 2), share=0.2, spread=3.0)


class GammaPriors:
    """L gamma distributions of the tilt θ, with the most weight near θ = `usual`.

    Attributes:
        shapes: Shape (L,). α, which is at least 1.
        means: Shape (L,). m.
        log_weights: Shape (L,). The logarithms of weights that sum to 1.
    """

    def __init__(self, usual: float) -> None:
        columns = np.hstack([_NARROW.columns(usual), _WIDE.columns(usual)])
        self.shapes, self.means, self.log_weights = columns

    def near(self, tilts: Floats) -> Ints:
        """Shape (M, C). The priors whose means are nearest to each of C tilts."""
        logs = np.log(tilts)
        return np.concatenate([_NARROW.near(logs), _WIDE.near(logs) + len(_NARROW.powers)])
