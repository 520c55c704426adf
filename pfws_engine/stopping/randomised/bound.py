"""An empirical Bernstein bound on a sum of scores, which holds at all times.

Let each term X be at least -c, where c is known before the term. For a fixed bet λ with λc < 1,
Π (1 + λX)·exp(-λ·E[X | past]) is a supermartingale that starts at 1. With V = Σ X², and T the sum
of |X|³ over the negative terms, the series of ln(1 + λX) shows that it is at least

    exp( λ·Σ (X - E[X | past]) - λ²V/2 - λ³T/(3(1 - λc)) )

An average over bets is a supermartingale too, and by Ville's inequality it ever reaches
exp(threshold) with probability at most exp(-threshold). Nothing here knows of arms.
"""

import numpy as np

from pfws_engine.arrays import Floats

# Fixed before any data. They affect how soon a stop comes, never its validity. In units of
# 1/scale, the best bet for clicks is about half the relative lift. The weights favour lifts from
# a few percent to a half, and have heavy tails.
OCTAVES = np.arange(2, -22.5, -0.5)
BETS = 2.0**OCTAVES
_PRIOR = (1 + ((OCTAVES + 3.5) / 2.5) ** 2) ** -2.0
LOG_WEIGHTS = np.log(_PRIOR / _PRIOR.sum())

OVERHEAD = 3.0  # roughly what one bet's weight costs; it only chooses which bet to try
NEWTON_STEPS = 2
LOST = 1e200  # the cost of a bet that is worth nothing; unlike infinity, it can be subtracted


def deviation(
    squares: Floats, cubes: Floats, drop: Floats, scale: Floats, threshold: Floats
) -> Floats:
    """How far Σ X can be above the sum of its expectations. Every array has shape (C,).

    It solves for the excess at which the average reaches exp(threshold). The average's logarithm
    is convex, so Newton's method stays above the root, and every step is a valid bound.

    Args:
        squares: V, or more.
        cubes: T, or more. c·V always is.
        drop: c, or more, for every term so far.
        scale: The unit of the bets: about the size of the largest term. It must not depend on
            the data.
        threshold: ln(1/δ), for the δ that this bound may spend.
    """
    bets = BETS[:, None]
    offsets = LOG_WEIGHTS[:, None] - _cost(bets / scale, squares, cubes, drop)
    excess = ((threshold - offsets) / bets).min(axis=0)
    for _ in range(NEWTON_STEPS):
        shares = np.exp(np.clip(bets * excess + offsets - threshold, -50, 50))
        total = shares.sum(axis=0)
        excess -= np.log(np.maximum(total, 1)) * total / (BETS @ shares)
    return np.asarray(excess * scale)


def quick_deviation(
    squares: Floats, cubes: Floats, drop: Floats, scale: Floats, threshold: Floats
) -> Floats:
    """Like `deviation`, from just one of the bets. It is valid too, and a little larger."""
    reach = np.sqrt(squares / (2 * (threshold + OVERHEAD))) + drop
    octaves = OCTAVES[0] + np.log2(np.maximum(reach / scale, 1 / BETS[0]))
    chosen = np.minimum(np.ceil(2 * octaves + 0.01), len(BETS) - 1).astype(np.intp)
    bets = BETS[chosen] / scale
    return np.asarray((threshold - LOG_WEIGHTS[chosen] + _cost(bets, squares, cubes, drop)) / bets)


def _cost(bets: Floats, squares: Floats, cubes: Floats, drop: Floats) -> Floats:
    """λ²V/2 + λ³T/(3(1 - λc)). A bet is worth nothing once λc reaches 1."""
    room = 1 - bets * drop
    cost = bets**2 * (squares / 2 + bets * cubes / (3 * np.where(room > 0, room, 1)))
    return np.where(room > 0, cost, LOST)
