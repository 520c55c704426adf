"""An empirical Bernstein bound on a sum of scores, which holds at all times.

Let each term X be at least -c, where c is known before the term, and let V = Σ X². By the
inequality of Fan, Grama and Liu, for a fixed bet λ with λc < 1, and ψ(v) = -ln(1 - v) - v,

    exp( λ·Σ (X - E[X | past]) - ψ(λc)/c² · V )

is at most a supermartingale that starts at 1. So is an average over bets, and by Ville's inequality
it ever reaches exp(threshold) with probability at most exp(-threshold). Nothing here knows of arms.
"""

import numpy as np

from pfws_engine.arrays import Floats

# Fixed before any data. They affect how soon a stop comes, never its validity. In units of
# 1/scale, the best bet for clicks is about the relative lift. The weights favour a few percent
# to a quarter, and have heavy tails.
OCTAVES = np.arange(2, -22.5, -0.5)
BETS = 2.0**OCTAVES
_PRIOR = (1 + ((OCTAVES + 3.5) / 2.5) ** 2) ** -2.0
LOG_WEIGHTS = np.log(_PRIOR / _PRIOR.sum())

OVERHEAD = 3.0  # roughly what one bet's weight costs; it only chooses which bet to try
LEAST_DROP = 1e-3  # of the scale; a larger c is always valid, and this keeps ψ(λc)/c² precise
NEWTON_STEPS = 2


def deviation(squares: Floats, drop: Floats, scale: Floats, threshold: Floats) -> Floats:
    """How far Σ X can be above the sum of its expectations. Every array has shape (C,).

    It solves for the excess at which the average reaches exp(threshold). The average's logarithm
    is convex, so Newton's method stays above the root, and every step is a valid bound.

    Args:
        squares: V, or more.
        drop: c, or more, for every term so far.
        scale: The unit of the bets: about the size of the largest term. It must not depend on
            the data.
        threshold: ln(1/δ), for the δ that this bound may spend.
    """
    bets = BETS[:, None]
    offsets = LOG_WEIGHTS[:, None] - _cost(bets, squares, drop, scale)
    excess = ((threshold - offsets) / bets).min(axis=0)
    if not (finite := np.isfinite(excess)).all():
        return np.where(finite, excess * scale, np.inf)
    for _ in range(NEWTON_STEPS):
        shares = np.exp(np.maximum(bets * excess + offsets - threshold, -50))
        total = shares.sum(axis=0)
        excess -= np.log(total) * total / (BETS @ shares)
    return np.asarray(excess * scale)


def quick_deviation(squares: Floats, drop: Floats, scale: Floats, threshold: Floats) -> Floats:
    """Like `deviation`, from just one of the bets. It is valid too, and about 5% larger."""
    best = scale / (np.sqrt(squares / (2 * (threshold + OVERHEAD))) + drop + LEAST_DROP * scale)
    chosen = np.clip(np.ceil(2 * (OCTAVES[0] - np.log2(best))), 0, len(BETS) - 1).astype(np.intp)
    cost = _cost(BETS[chosen], squares, drop, scale)
    return np.asarray((threshold - LOG_WEIGHTS[chosen] + cost) / BETS[chosen] * scale)


def _cost(bets: Floats, squares: Floats, drop: Floats, scale: Floats) -> Floats:
    """ψ(λc)/c²·V, where λ = bet/scale. A bet is worth nothing once λc reaches 1."""
    drop = np.maximum(drop, LEAST_DROP * scale)
    stake = bets * (drop / scale)
    allowed = stake < 1
    stake = stake * allowed
    return np.where(allowed, (-np.log1p(-stake) - stake) * (squares / drop**2), np.inf)
