"""An empirical Bernstein bound on a sum, which holds at all times. Nothing here knows of arms.

Let each term X be at least -c, where c is known before the term. For a fixed bet λ with λc < 1,
Π (1 + λX)·exp(-λ·E[X | past]) is a supermartingale that starts at 1. With V = Σ X², and T the sum
of |X|³ over the negative terms, the series of ln(1 + λX) shows that it is at least

    exp( λ·Σ (X - E[X | past]) - λ²V/2 - λ³T·χ(λc) ),    χ(x) = 1/3 + x/4 + x²/5 + ...

An average over bets is a supermartingale too, and by Ville's inequality it ever reaches
exp(threshold) with probability at most exp(-threshold).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, Ints, ratio

BETS: Floats = 2.0 ** np.arange(2, -22.5, -0.5)  # in units of 1/scale
NEWTON_STEPS = 2
LOST = 1e200  # the cost of a bet that is worth nothing; unlike infinity, it can be subtracted

USUAL_SHARE = 0.85  # of a prior's weight; the rest serves all plausible bets alike
PLAUSIBLE = (2.0**-14, 1.0)
# The bets that suit ε: their share of the weight, their size over the best for a gap of ε, and
# their spread. A gap adds to the slack, unless the actions tie.
NEAR_TOLERANCE, AT_TOLERANCE = (0.5, 1.5, 0.5), (0.95, 1.05, 0.15)


@dataclass(frozen=True, slots=True, eq=False)
class Spread:
    """What the bound needs to know of the terms of C sums. Every array has shape (C,).

    Attributes:
        squares: V, or more.
        cubes: T, or more. c·V always is.
        drop: c, or more, for every term so far.
        scale: The unit of the bets, perhaps one for all. It must not depend on the terms.
    """

    squares: Floats
    cubes: Floats
    drop: Floats
    scale: Floats | float

    def take(self, chosen: Ints) -> "Spread":
        scale = np.broadcast_to(self.scale, len(self.drop))[chosen]
        return Spread(self.squares[chosen], self.cubes[chosen], self.drop[chosen], scale)


class SumTest(ABC):
    """Evidence that sums are above what their terms' expectations add up to.

    An *excess* is a sum less that total, as a hypothesis would have it.

    Attributes:
        overhead: Roughly how far the evidence falls short of excess²/(2V). No stop rests on it.
    """

    overhead: float

    @abstractmethod
    def log_evidence(self, spread: Spread, excess: Floats) -> Floats:
        """Shape (C,). ln E."""

    @abstractmethod
    def deviation(self, spread: Spread, threshold: Floats) -> Floats:
        """Shape (C,). An excess at which ln E is at least `threshold`, and little more."""

    @abstractmethod
    def tangent(self, spread: Spread, excess: Floats) -> tuple[Floats, Floats, Floats]:
        """For each sum, a, b and q such that ln E ≥ a + b·excess - q·V, and about equal there.

        It holds for any other sum whose c is no more, and whose T is no more for its V.
        """

    def quick_deviation(self, spread: Spread, threshold: Floats) -> Floats:
        """Like `deviation`, for very many sums. It may be a little larger."""
        return self.deviation(spread, threshold)

    def quick_log_evidence(self, spread: Spread, excess: Floats) -> Floats:
        """Like `log_evidence`, for very many sums. It may be a little less."""
        return self.log_evidence(spread, excess)


class BernsteinTest(SumTest):
    """Averages over `BETS`, with `weights` that were fixed before the terms."""

    overhead = 2.0

    def __init__(self, weights: Floats) -> None:
        self._log_weights = np.log(weights)

    def log_evidence(self, spread: Spread, excess: Floats) -> Floats:
        logs = BETS[:, None] * (excess / spread.scale) + self._offsets(spread)
        top = logs.max(axis=0)
        return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))

    def deviation(self, spread: Spread, threshold: Floats) -> Floats:
        """ln E is convex in the excess, so Newton's method stays above the root at every step."""
        bets, offsets = BETS[:, None], self._offsets(spread)
        excess = ((threshold - offsets) / bets).min(axis=0)
        for _ in range(NEWTON_STEPS):
            shares = np.exp(np.clip(bets * excess + offsets - threshold, -50, 50))
            total = shares.sum(axis=0)
            excess -= np.log(np.maximum(total, 1)) * total / (BETS @ shares)
        return np.asarray(excess * spread.scale)

    def tangent(self, spread: Spread, excess: Floats) -> tuple[Floats, Floats, Floats]:
        """By Jensen's inequality, ln E ≥ Σ p·(ln(wealth) + ln(weight/p)) for any shares p."""
        bets, squares = BETS[:, None] / spread.scale, spread.squares
        # A sum that has not varied says nothing of others' T, which can be up to c·V.
        cubes = np.where(squares > 0, ratio(spread.cubes, squares), spread.drop)
        unit = Spread(np.ones(len(squares)), cubes, spread.drop, spread.scale)
        curvatures = _cost(bets, unit)
        is_alive = curvatures < LOST
        curvatures = np.where(is_alive, curvatures, 0)
        log_weights = np.where(is_alive, self._log_weights[:, None], -LOST)
        logs = bets * excess - curvatures * squares + log_weights
        shares = np.exp(logs - logs.max(axis=0))
        shares /= shares.sum(axis=0)
        constant = (shares * (log_weights - np.log(np.maximum(shares, 1e-300)))).sum(axis=0)
        return constant, (shares * bets).sum(axis=0), (shares * curvatures).sum(axis=0)

    def quick_deviation(self, spread: Spread, threshold: Floats) -> Floats:
        reach = np.sqrt(spread.squares / (2 * (threshold + self.overhead)))
        bets, offsets = self._one_bet(spread, reach)
        return np.asarray((threshold - offsets) / bets)

    def quick_log_evidence(self, spread: Spread, excess: Floats) -> Floats:
        bets, offsets = self._one_bet(spread, spread.squares / np.maximum(excess, 1e-100))
        return np.asarray(bets * excess + offsets)

    def _offsets(self, spread: Spread) -> Floats:
        """Shape (L, C). Each bet's ln(weight·wealth) at no excess."""
        return np.asarray(self._log_weights[:, None] - _cost(BETS[:, None] / spread.scale, spread))

    def _one_bet(self, spread: Spread, reach: Floats) -> tuple[Floats, Floats]:
        """For each sum, the bet just below 1/(reach + c), and its entry of `_offsets`."""
        steps = 2 * np.log2(np.maximum(BETS[0] * (reach + spread.drop) / spread.scale, 1))
        chosen = np.minimum(np.ceil(steps + 0.01), len(BETS) - 1).astype(np.intp)
        bets = BETS[chosen] / spread.scale
        return bets, self._log_weights[chosen] - _cost(bets, spread)


class ZTest(SumTest):
    """excess²/(2V), for `threshold: heuristic`. It is no e-value. One largest term pads V."""

    overhead = 0.0

    def log_evidence(self, spread: Spread, excess: Floats) -> Floats:
        return ratio(np.maximum(excess, 0) ** 2, 2 * (spread.squares + spread.drop**2))

    def deviation(self, spread: Spread, threshold: Floats) -> Floats:
        return np.sqrt(2 * threshold * (spread.squares + spread.drop**2))

    def tangent(self, spread: Spread, excess: Floats) -> tuple[Floats, Floats, Floats]:
        slope = ratio(np.maximum(excess, 0), spread.squares + spread.drop**2)
        return -((slope * spread.drop) ** 2) / 2, slope, slope**2 / 2


def _cost(bets: Floats, spread: Spread) -> Floats:
    """λ²V/2 + λ³T·χ(λc). A bet is worth nothing once λc reaches 1."""
    risk = bets * spread.drop
    is_alive = risk < 1
    risk = np.where(is_alive, risk, 0)
    tail = 1 / 3 + risk * (1 / 4 + risk / (5 * (1 - risk)))  # at least χ, term by term
    return np.where(is_alive, bets**2 * (spread.squares / 2 + bets * spread.cubes * tail), LOST)


def weights_near(usual: float, spread: float) -> Floats:
    """Shape (L,). Weights that fall off like Student's t₃ in ln(bet/usual)/spread."""
    heights = (1 + (np.log(BETS / usual) / spread) ** 2 / 3) ** -2.0
    return np.asarray(heights / heights.sum())


def aimed_weights(
    usual: float, spread: float, for_tolerance: float | None, expects_tie: bool = False
) -> Floats:
    """Shape (L,). Weights for `BETS`. They affect how soon a stop comes, never its validity.

    Args:
        usual: The best bet on a gap of the usual size.
        spread: How far off that may well be, as a natural logarithm.
        for_tolerance: The best bet on a gap of ε, if there is one.
        expects_tie: Whether the gap is likely to be far below ε.
    """
    plausible = (PLAUSIBLE[0] <= BETS) & (PLAUSIBLE[1] >= BETS)
    weights = USUAL_SHARE * weights_near(usual, spread)
    weights += (1 - USUAL_SHARE) * plausible / plausible.sum()
    if for_tolerance is None:
        return weights
    share, factor, spread = AT_TOLERANCE if expects_tie else NEAR_TOLERANCE
    aimed = weights_near(min(max(factor * for_tolerance, BETS[-1]), 0.5), spread)
    return (1 - share) * weights + share * aimed
