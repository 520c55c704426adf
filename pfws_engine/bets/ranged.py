"""Bets on rewards in a known range.

Scale an arm's N rewards Y to [0, 1], and reverse them if its sign is -1. Let y and v be their mean
and variance. A bet with the tilt θ > 0 and c = exp(θ) - 1 has the wealth Π(1 + cY)/(1 + cμ), and
each factor averages exactly 1. For clicks it is the likelihood ratio of log-odds that are higher by
θ. Three steps give the dual function g:

1. Two points are the worst case. ln(1 + cY) has a positive third derivative, so it lies above the
   parabola that meets it at 0 and touches it at t = y + v/y. Hence Σ ln(1 + cY) ≥ H·ln(1 + ct),
   where H = Ny/t. For clicks this is exact. Only the end of the range that loses the bet counts.
2. A tangent makes it linear in μ. For any μ₀ ≤ y, with z = ln(1 + cμ₀) and the stake b = c/(1 +
   cμ₀), convexity gives -ln(1 + cμ) ≥ -z - b(μ - μ₀).
3. The average over the prior P has ln E_P[wealth] ≥ E_Q[ln wealth] - KL(Q‖P), for any Q. Let z be
   gamma under Q, with a shape a ≥ 1 and the mean z̄ = a((1 - μ₀η/N)^(-1/a) - 1). Then b averages
   η/N, and μ cancels.

As functions of z, both θ and F = ln(1 + ct) start at 0 and have completely monotone derivatives. So
E_Q[F] ≥ F - (F - z̄F′)/a, and θ, ln(θ/z) and ln θ′ each obey Jensen's inequality in the direction
needed. For a gamma prior with shape α ≥ 1 and mean m, with r = αθ/m, ψ the digamma function, and
all taken at z̄:

    g = ημ₀ + H(F - (F - z̄F′)/a) - Nz̄ - KL
    KL ≤ r - α·ln(r/a) + ln Γ(α) - a - ln Γ(a) + (a - α)·ψ(a) - ln(z̄θ′/θ)

The data may choose μ₀ and a, since every choice bounds the same martingale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from pfws_engine.bets.base import Bets, least_signed
from pfws_engine.bets.priors import GammaPriors
from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers

NEWTON_STEPS = 20
NEWTON_TOLERANCE = 0.05  # relative; each prior then takes one more step of its own
LONGEST_STEP = 1.5  # in ln η
TAME_SHARE = 0.7  # of the way from the means to the end of their range
# These keep the arithmetic finite and accurate. Any values would be valid.
LEAST_MEAN = 1e-20
TINY = 1e-12
LARGEST_SHAPE = 1e6


class RangeBets(Bets):
    """Bets for rewards in [low, high]. `count`, `mean`, `variance` and `signs` have shape (K,)."""

    overhead = 1.8

    def __init__(
        self,
        count: Floats,
        mean: Floats,
        variance: Floats,
        signs: Floats,
        low: float,
        high: float,
        priors: GammaPriors,
        shrink: Floats | float = 1.0,
    ) -> None:
        self.log_weights, self._priors, self._width = priors.log_weights, priors, high - low
        self._signed_mean = least_signed(mean, signs)
        y = np.maximum(np.where(signs > 0, mean - low, high - mean) / self._width, LEAST_MEAN)
        reach = np.maximum(variance, 0) / self._width**2 / y
        cushion = np.maximum(4 / count, TINY)
        self._samples = np.array([count, y, reach, y + reach, cushion, np.full_like(y, shrink)])

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Ints, Floats, Floats]:
        """Find the best η with no prior, and move from there to each prior's own.

        Near that first η, with n arms and θ ≈ rate·η, the derivative of the log-evidence is about
        pull - curvature·η + α(n/η - Σ rate/m). Its root is that of a quadratic.
        """
        sample, size = _TwoPoints(*self._samples.take(sets.arms, axis=-1)), sets.sizes
        gap = (sets.total(self._signed_mean) + slack) / self._width
        free, shift, curvature, tilts = _without_priors(sample, sets, gap)
        priors = self._priors.near(tilts / size)
        alpha = self._priors.shapes[priors]
        steepness = alpha / self._priors.means[priors]
        pull = gap - shift + curvature * free - steepness * (tilts / free)
        # A bet that is spread about its mean meets more curvature.
        curvature = curvature + curvature / (alpha + curvature * free**2 / size)
        root = np.sqrt(pull**2 + curvature * alpha * (4 * size)) + np.abs(pull)
        eta = np.where(pull > 0, root / (2 * curvature), alpha * (2 * size) / root)
        eta = np.minimum(eta, sets.collect(sample.count) / TINY)
        penalty = sets.collect(sample.penalty(*sets.expand(np.array([eta, alpha, steepness]))))
        return priors, eta / self._width, eta * gap - penalty - size * gammaln(alpha)

    def duals(self, priors: Ints, eta: Floats) -> Floats:
        alpha, mean = self._priors.shapes[priors, None], self._priors.means[priors, None]
        eta = eta[..., None]
        penalty = _TwoPoints(*self._samples).penalty(eta * self._width, alpha, alpha / mean)
        return np.asarray(eta * self._signed_mean - penalty - gammaln(alpha))

    def tamed(self, sets: Challengers, slack: Floats) -> Floats:
        """The evidence soars as the hypothesised means near the end of their range."""
        room = self._width * self._samples[1]
        return np.minimum(slack, sets.total(TAME_SHARE * room - self._signed_mean))


@dataclass(frozen=True, slots=True, eq=False)
class _TwoPoints:
    """The least helpful rewards of E arms, on [0, 1]. Each field has shape (E,).

    The methods take η in those units, with a shape that ends in E. The stake is b = η/N.

    Attributes:
        count: N.
        mean: y.
        reach: t - y, which is v/y.
        top: t.
        cushion: About 4/N, which acts like one more reward of 0.
        shrink: What the priors' means are multiplied by.
    """

    count: Floats
    mean: Floats
    reach: Floats
    top: Floats
    cushion: Floats
    shrink: Floats

    def null_mean(self, stake: Floats) -> tuple[Floats, Floats]:
        """The mean μ₀ against which b is the best stake, and the square root in its formula.

        It solves y - μ₀ = bμ₀(t - μ₀), but for the cushion, which keeps bμ₀ below 1. The dual is
        valid at any such μ₀.
        """
        risk = stake * self.top
        root = np.sqrt((1 - risk) ** 2 + stake * (4 * self.reach) + self.cushion * risk**2)
        return 2 * self.mean / (1 + risk + root), root

    def fall(self, stake: Floats, null: Floats, root: Floats) -> Floats:
        """-dμ₀/dη, given the results of `null_mean`."""
        growth = self.top * (root - 1 + stake * self.top * (1 + self.cushion)) + 2 * self.reach
        return null**2 * growth / (2 * root * self.mean * self.count)

    def penalty(self, eta: Floats, alpha: Floats, steepness: Floats) -> Floats:
        """ηy - g(η) - ln Γ(α), for a gamma prior P with the shape α and the rate `steepness`.

        For any Q, ln E_P[wealth] ≥ E_Q[ln wealth] - KL(Q‖P). Here z = ln(1 + cμ₀) is gamma under
        Q, with the shape a, and the mean z̄ at which the average stake is b. With F = ln(1 + ct),
        r = steepness·θ/shrink, and all of them taken at z̄,

            g = ημ₀ + H(F - (F - z̄F′)/a) - Nz̄ - KL
            KL ≤ r - α·ln(r/a) + ln Γ(α) - a - ln Γ(a) + (a - α)·ψ(a) - ln(z̄θ′/θ)
        """
        stake, hits = eta / self.count, self.count * self.mean / self.top
        null, _ = self.null_mean(stake)
        z, ratio = -np.log1p(-stake * null), self.top / null
        # Any shape is valid. This one gives Q about the spread of the posterior.
        gain, tangent = _log_wealth(z, np.expm1(z), ratio)
        a = np.minimum(alpha + 2 * hits * np.maximum(gain - tangent, 0), LARGEST_SHAPE)
        z = a * np.expm1(z / a)
        rise = np.expm1(z)
        gain, tangent = _log_wealth(z, rise, ratio)
        growth = hits * (gain - (gain - tangent) / a) - self.count * z
        tilt, tangent = _log_wealth(z, rise, 1 / null)
        r = steepness * tilt / self.shrink
        entropy = a + gammaln(a) - (a - alpha) * digamma(a) + np.log(tangent / tilt)
        return np.asarray(eta * (self.mean - null) - growth + r - alpha * np.log(r / a) - entropy)


def _log_wealth(z: Floats, rise: Floats, ratio: Floats) -> tuple[Floats, Floats]:
    """F(z) = ln(1 + ratio·rise) and zF′(z), where rise = exp(z) - 1. With ratio = 1/μ₀, F is θ."""
    profit = ratio * rise
    return np.log1p(profit), z * (ratio + profit) / (1 + profit)


def _without_priors(
    sample: _TwoPoints, sets: Challengers, gap: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The η at which the shifts y - μ₀ of a set's arms add up to its gap. All have shape (C,).

    It is Newton's method on ln(shift) against ln η, kept inside a shrinking bracket.

    Returns:
        η; the total shift there, and its derivative in η; and the sum of the arms' θ/shrink.
    """
    room = sets.collect(sample.mean)
    fraction = np.minimum(np.maximum(gap / room, TINY), 0.999)
    goal, drop = fraction * room, sets.expand(fraction) * sample.mean
    # Start as if every mean fell by the same fraction.
    guess = goal / sets.collect((sample.mean - drop) * (sample.reach + drop) / sample.count)
    low, high = np.zeros_like(goal), np.full_like(goal, np.inf)
    for _ in range(NEWTON_STEPS):
        eta = guess
        stake = sets.expand(eta) / sample.count
        null, root = sample.null_mean(stake)
        shift = np.maximum(sets.collect(sample.mean - null), TINY * goal)
        slope = np.maximum(sets.collect(sample.fall(stake, null, root)), TINY * shift / eta)
        error = np.log(goal / shift)
        unsettled = (np.abs(error) > NEWTON_TOLERANCE) & (gap > 0)
        if not unsettled.any():
            break
        low, high = np.where(error > 0, eta, low), np.where(error > 0, high, eta)
        step = np.minimum(np.abs(error) * shift / (eta * slope), LONGEST_STEP)
        guess = eta * np.exp(np.copysign(step, error))
        guess = np.where((guess <= low) | (guess >= high), (low + high) / 2, guess)
        guess = np.where(unsettled, guess, eta)
    return eta, shift, slope, sets.collect(np.log1p(stake / (1 - stake * null)) / sample.shrink)
