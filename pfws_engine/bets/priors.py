"""Priors on the size of a bet on rewards in a range.

They are fixed before any data. They affect how soon a stop comes, never its validity.

Narrow priors suit arms with like counts: all bet alike, so the set pays about once for not knowing
its gap. For clicks they favour lifts of 3% to 30%. Wide priors suit unlike counts, and unusual
gaps.
"""

import math
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.base import nearest
from pfws_engine.core.arrays import Floats, Ints

NARROW_SHARE = 0.8  # of the weight
NEAREST = 3  # rungs of each ladder that a test counts; the others would add next to nothing


@dataclass(frozen=True, slots=True)
class _Ladder:
    """Gamma priors of one shape, with the means ratioⁿ for n in `powers`."""

    shape: float
    ratio: float
    powers: range

    @property
    def means(self) -> Floats:
        return np.asarray(self.ratio ** np.array(self.powers))

    def near(self, log_tilts: Floats) -> Ints:
        return nearest(log_tilts / math.log(self.ratio) - self.powers[0], NEAREST, len(self.powers))


# The best bets on a set's arms are in inverse proportion to their counts. Narrow priors bet alike
# on all of them, and so pay about once for not knowing the gap. Wide ones suit unlike counts.
_NARROW = _Ladder(shape=16, ratio=2.0, powers=range(-9, 2))
_WIDE = _Ladder(shape=1, ratio=4.0, powers=range(-7, 2))


class GammaPriors:
    """L gamma distributions of the tilt θ.

    The narrow ones' weights fall off like Student's t₃ in ln(mean/`usual`)/`spread`. The wide ones
    have equal weights, so that no gap is much worse served than another.

    Attributes:
        shapes: Shape (L,). α, which is at least 1.
        means: Shape (L,). m.
        log_weights: Shape (L,). The logarithms of weights that sum to 1.
    """

    def __init__(self, usual: float, spread: float) -> None:
        narrow, wide = len(_NARROW.powers), len(_WIDE.powers)
        heights = (1 + (np.log(_NARROW.means / usual) / spread) ** 2 / 3) ** -2
        weights = NARROW_SHARE * heights / heights.sum(), np.full(wide, (1 - NARROW_SHARE) / wide)
        self.shapes: Floats = np.repeat([float(_NARROW.shape), _WIDE.shape], [narrow, wide])
        self.means: Floats = np.concatenate([_NARROW.means, _WIDE.means])
        self.log_weights: Floats = np.log(np.concatenate(weights))

    def near(self, tilts: Floats) -> Ints:
        """Shape (M, C). The priors whose means are nearest to each of C tilts."""
        logs = np.log(tilts)
        return np.concatenate([_NARROW.near(logs), _WIDE.near(logs) + len(_NARROW.powers)])
