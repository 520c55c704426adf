"""Bets on Gaussian rewards of unknown σ.

For an error x that is symmetric about zero, exp(bx - b²x²/2) averages at most 1, since cosh y ≤
exp(y²/2). So the bet b pays for the squared errors Q = Σ(reward - μ)² that came, and needs no σ.
Give bσ the priors of a known σ. For an arm with the count N, the mean u, the centred sum of squares
V and the sign s, the dual function g is the same as there, with Q for Nσ²:

    g = sηu + κ√ρ·ση/N - η²(Q + ρσ²)/(2N²) - κ²/2 - ½ln(1 + Q/(ρσ²))

Neither Q nor σ is known, so δ/10 goes to a region that holds them, for all K arms at all times. Mix
the likelihood ratio over a precision p/σ² with p exponential, and a shift in the mean with variance
σ²/p. With t = (V/σ² + 2)/(N + 2), Ville's inequality and Stirling's bound give

    (N + 2)(t - 1 - ln t) + (1 - 1/((N + 1)t))·(Q - V)/σ²
        ≤ 2·ln(10K/δ) + ln(N + 1) + ln(1 + N/2) + 1/6

Five tangents to t - 1 - ln t put the region under a polygon, with edges Q = A + Bσ². An arm is
tested once its greatest t is at most N + 1 times its least, which takes about 17 rewards and makes
A ≥ 0. Along an edge g is then concave in σ, or rising, so the engine takes its least value over the
corners.

The region's width matters only at second order. The t-test's own mixture would need no region, but
a product of those is no supermartingale once the sampler has seen the arms' spreads.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.bets.base import KAPPA, NORMAL_OVERHEAD, RHO, Bets, least_signed, nearest
from pfws_engine.core.arrays import Floats, Ints, Mask
from pfws_engine.core.challengers import Challengers

TANGENTS = np.linspace(0, 1, 5)[:, None]  # where the polygon touches, from end to end of ln t
NEAREST = 4  # scales that a test counts; the others would add next to nothing
LEAST_SQUARES = 1e-60  # below this, rewards count as constant


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """For each arm, a polygon that holds the true σ² and Q, or a larger Q, at all times.

    Attributes:
        sigmas: Shape (J, K). σ at each of the J corners.
        errors: Shape (J, K). Q at each corner.
        unbounded: Shape (K,). Arms with no such polygon yet, whose figures are placeholders.
    """

    sigmas: Floats
    errors: Floats
    unbounded: Mask

    @classmethod
    def of(cls, count: Floats, squares: Floats, log_odds: float) -> Self:
        """The region that an arm ever leaves with probability at most exp(-log_odds).

        With count N, centred squares V and t = (V/σ² + 2)/(N + 2), a normal-gamma mixture gives

            (N + 2)(t - 1 - ln t) + (1 - 1/((N + 1)t))·(Q - V)/σ² ≤ R
            R = 2·log_odds + ln(N + 1) + ln(1 + N/2) + 1/6

        Tangents to t - 1 - ln t make that a polygon.
        """
        room = (2 * log_odds + np.log1p(count) + np.log1p(count / 2) + 1 / 6) / (count + 2)
        least, most = _log_roots(room)
        # Until then σ has no useful bound, and the worst case need not be a corner.
        unbounded = (most - least > np.log1p(count)) | (squares < LEAST_SQUARES)
        # Each corner is where a tangent meets the next, and the ends are corners too.
        touching, step = least + (most - least) * TANGENTS, (most - least) * TANGENTS[1]
        meeting = step / -np.expm1(-step)
        t = np.vstack([np.exp(least), np.exp(touching[:-1]) * meeting, np.exp(most)])
        left = np.zeros_like(t)
        left[1:-1] = room - (t[1:-1] - meeting - touching[:-1])
        t[:, unbounded], squares = 1.0, np.where(unbounded, 1.0, squares)
        variances = squares / (t * (count + 2) - 2)
        stretch = (count + 2) / (1 - 1 / ((count + 1) * t[0]))
        return cls(np.sqrt(variances), squares + variances * left * stretch, unbounded)


def _log_roots(excess: Floats) -> Floats:
    """Shape (2, K). ln t at the roots of t - 1 - ln t = excess, approached safely from outside."""
    spread = np.sqrt(2 * excess)
    log_t = np.array([-spread - excess, np.log1p(spread + excess)])
    for _ in range(4):
        growth = np.expm1(log_t)
        log_t -= (growth - log_t - excess) / growth
    return log_t


class SelfNormalisedBets(Bets):
    """Mixes b over a normal prior with mean κ/(σ√ρ) and variance 1/(σ²ρ), at the worst corner.

    `count`, `mean` and `signs` have shape (K,). With sign s, mean u and count N, g is the least of

        sηu + κ√ρ·ση/N - η²(Q + ρσ²)/(2N²) - κ²/2 - ln(1 + Q/(ρσ²))/2
    """

    log_weights = np.full(len(RHO), -math.log(len(RHO)))
    overhead = NORMAL_OVERHEAD

    def __init__(
        self,
        count: Floats,
        mean: Floats,
        signs: Floats,
        region: Region,
        shrink: Floats | float = 1.0,
    ) -> None:
        self._signed_mean = least_signed(mean, signs)
        sigmas = region.sigmas / shrink  # σ only sets the size of the bets
        # σ/N and Q/σ², with shape (2, J, K).
        self._corners = np.array([sigmas / count, region.errors / sigmas**2])

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Ints, Floats, Floats]:
        """Takes the best η for one corner, where both σ and Q are large. It is seldom far off."""
        corners, gap = self._corners.take(sets.arms, axis=-1), sets.total(self._signed_mean) + slack
        unit, errors = corners[:, 1]
        pull, stiffness, curvature = sets.collect(np.array([unit, unit**2, unit**2 * errors]))
        # With no prior, η is gap/curvature. The scale √ρ = 2ⁿ⁺¹ that suits that is κ/(ση/N).
        inverse = np.maximum(gap / curvature * stiffness / (KAPPA * pull), 1e-9)
        priors = nearest(-np.log2(inverse) - 0.75, NEAREST, len(RHO))
        rho = RHO[priors, 0]
        eta = np.maximum(gap + KAPPA * np.sqrt(rho) * pull, 0) / (curvature + rho * stiffness)
        penalty = _penalty(corners[:, :, None], sets.expand(rho), sets.expand(eta))
        return priors, eta, eta * gap - sets.collect(penalty)

    def duals(self, priors: Ints, eta: Floats) -> Floats:
        eta = eta[..., None]
        penalty = _penalty(self._corners[:, :, None, None], RHO[priors], eta)
        return np.asarray(eta * self._signed_mean - penalty)


def _penalty(corners: Floats, rho: Floats, eta: Floats) -> Floats:
    """sηu - g(η). `corners` holds σ/N and Q/σ², each with the J corners on its first axis."""
    unit, errors = corners
    stake, precision = eta * unit, errors + rho
    each = stake * precision  # in place from here, since these are the step's largest arrays
    each -= 2 * KAPPA * np.sqrt(rho)
    each *= stake
    each += np.log(precision, out=precision)
    return np.asarray((each.max(axis=0) + KAPPA**2 - np.log(rho)) / 2)
