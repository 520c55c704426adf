"""Bets: families of test martingales on each arm's mean. docs/stopping.md derives them.

A bet on an arm gains when its rewards overshoot a hypothesised mean in the direction of its sign:
upward for +1, and downward for -1. Each family has one bet for each of L scales ρ, and a bet does
best at around ρ rewards.

Take a set S of arms, and the hypothesis that Σ_S sign·mean ≤ -slack. A scale's log-evidence
against it is the maximum over η ≥ 0 of η·slack + Σ_S g_k(η). Here η is a Lagrange multiplier, and
g_k is arm k's dual function. Every η gives a valid lower bound, so an inexact maximum is safe.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.structures.challengers import Challengers

# Fixed before any data. They affect how soon a stop comes, never its validity.
RHO = 4.0 ** np.arange(1, 11)[:, None]  # shape (L, 1)
KAPPA = 1.5  # the tilt: how many standard deviations each bet's prior leans toward its sign

MEAN_ROUNDING = 1e-15  # relative; a few units in the last place
POLE_FRACTION = 0.9  # past this share of the way to its pole, g goes on as a straight line
NEWTON_STEPS = 20
NEWTON_TOLERANCE = 1e-3  # relative, in η; the error in the evidence is its square


class Bets(ABC):
    """One family of bets, on all K arms and at all L scales."""

    @abstractmethod
    def dual(self, arms: Ints, eta: Floats) -> Floats:
        """Shape (L, E). g(η) for the E `arms`, where `eta` has shape (L, E) or (E,)."""

    @abstractmethod
    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Floats, Floats]:
        """The best η and its log-evidence, both of shape (L, C). `slack` is one number, or (C,)."""


class NormalBets(Bets):
    """Bets for Gaussian rewards: g = η·slope - η²·curvature/2 - cost. Each has shape (L, K)."""

    def __init__(self, slope: Floats, curvature: Floats, cost: Floats) -> None:
        self._terms = np.array([slope, curvature, cost])

    @classmethod
    def mixed(
        cls, count: Floats, mean: Floats, signs: Floats, sigma_low: Floats, sigma_high: Floats
    ) -> Self:
        """The likelihood ratio, mixed over a normal prior with mean κ/√ρ and variance 1/ρ.

        Every argument has shape (K,). With sign s, mean u, count N, and σ known to lie between
        `sigma_low` and `sigma_high`,

            g = sηu + κ√ρ·σ_low·η/N - σ_high²·η²(N + ρ)/(2N²) - κ²/2 - ln(1 + N/ρ)/2
        """
        return cls(
            _least_signed(mean, signs) + KAPPA * np.sqrt(RHO) * (sigma_low / count),
            (sigma_high / count) ** 2 * (count + RHO),
            (KAPPA**2 + np.log1p(count / RHO)) / 2,
        )

    @classmethod
    def plain(cls, signed_mean: Floats, variance_of_mean: Floats) -> Self:
        """One row, whose maximum is the paper's gap²/(2·variance). That is not an e-value."""
        return cls(signed_mean[None], variance_of_mean[None], np.zeros((1, len(signed_mean))))

    def dual(self, arms: Ints, eta: Floats) -> Floats:
        slope, curvature, cost = self._terms.take(arms, axis=-1)
        return np.asarray(eta * (slope - eta * curvature / 2) - cost)

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Floats, Floats]:
        slope, curvature, cost = sets.total(self._terms)
        slope = np.maximum(slope + slack, 0)
        eta = slope / curvature
        return eta, eta * slope / 2 - cost


class _LogarithmicBets(Bets):
    """g = η·slope + mass·ln(1 + η·rate) - cost, which has a pole at η = -1/rate if rate < 0.

    `slope`, `mass` and `cost` have shape (L, K), and `rate` and `worst` have shape (K,). `worst`
    is the least that sign·mean can be. The exact dual never falls faster than that, so near the
    pole g goes on as a line with that slope.
    """

    def __init__(
        self, slope: Floats, mass: Floats, rate: Floats, cost: Floats, worst: Floats
    ) -> None:
        self._terms = np.array(np.broadcast_arrays(slope, mass, cost))
        self._rate, self._worst = rate, worst
        self._limit = np.where(rate < 0, -POLE_FRACTION / rate, np.inf)

    def dual(self, arms: Ints, eta: Floats) -> Floats:
        slope, mass, cost = self._terms.take(arms, axis=-1)
        curved = np.minimum(eta, self._limit[arms])
        straight = (eta - curved) * self._worst[arms]
        return np.asarray(
            curved * slope + mass * np.log1p(curved * self._rate[arms]) - cost + straight
        )

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Floats, Floats]:
        """Newton's method on the derivative, kept inside a shrinking bracket."""
        mass, rate = self._terms[1].take(sets.arms, axis=-1), self._rate[sets.arms]
        slope = sets.total(self._terms[0]) + slack
        # With no pole in a set, the evidence can grow without bound; any large η will do.
        ceiling = np.minimum.reduceat(
            np.minimum(self._limit[sets.arms], 1e3 / abs(rate)), sets.starts
        )
        eta = low = np.zeros_like(slope)
        high = np.full_like(slope, np.inf)
        for _ in range(NEWTON_STEPS):
            pull = rate / (1 + sets.expand(eta) * rate)
            first = mass * pull
            derivative = slope + sets.collect(first)
            rising = derivative > 0
            low, high = np.where(rising, eta, low), np.where(rising, high, eta)
            guess = np.minimum(eta + derivative / sets.collect(first * pull), ceiling)
            guess = np.where((guess < low) | (guess > high), (low + high) / 2, guess)
            settled = (abs(guess - eta) <= NEWTON_TOLERANCE * eta).all()
            eta = guess
            if settled:
                break
        return eta, eta * slack + sets.collect(self.dual(sets.arms, sets.expand(eta)))


class PoissonBets(_LogarithmicBets):
    """A gamma-Poisson mixture for rewards in [0, 1], which is tight when they are mostly 0.

    Every array has shape (K,). With sign s, mean u, count N, t = 1 + sη/N and z = t·exp(-sκ/√ρ),

        g = Nu·ln t - ρ(z - 1 - ln z) - ln(1 + Nu/ρ)/2 - 1/(12ρ)

    With `mirrored` it bets on 1 - reward instead, and is tight when the rewards are mostly 1.
    """

    def __init__(self, count: Floats, mean: Floats, signs: Floats, mirrored: bool = False) -> None:
        side, share = (-signs, 1 - mean) if mirrored else (signs, mean)
        hits = count * np.maximum(share, 0)
        log_tilt = -side * KAPPA / np.sqrt(RHO)
        super().__init__(
            slope=(signs if mirrored else 0) - RHO * np.exp(log_tilt) * (side / count),
            mass=hits + RHO,
            rate=side / count,
            cost=RHO * (np.expm1(log_tilt) - log_tilt) + _gamma_cost(hits),
            worst=np.minimum(signs, 0),
        )


class BernsteinBets(_LogarithmicBets):
    """An empirical Bernstein mixture for rewards in [low, high], which adapts to their spread.

    Every array has shape (K,). For rewards scaled to [0, 1], with sign s, mean u, count N, centred
    squares V, W = V + 0.65 + ln(1 + 4V)/4 and ψ(y) = -ln(1 - y) - y,

        g = sηu - (W + ρ)·ψ(η/N) - max(1, ln(1 + W/ρ)/2 + 1/(12ρ))
    """

    def __init__(
        self, count: Floats, mean: Floats, squares: Floats, signs: Floats, low: float, high: float
    ) -> None:
        width = high - low
        scaled = squares / width**2
        # W bounds the running mean's squared errors, in whatever order the rewards came.
        errors = scaled + 0.65 + np.log1p(4 * scaled) / 4
        super().__init__(
            slope=_least_signed(mean, signs) + (errors + RHO) * (width / count),
            mass=errors + RHO,
            rate=-width / count,
            cost=np.maximum(_gamma_cost(errors), 1),
            worst=np.minimum(signs * low, signs * high),
        )


def _least_signed(mean: Floats, signs: Floats) -> Floats:
    """sign·mean, less what rounding could have added: a last digit is no evidence."""
    return signs * mean - MEAN_ROUNDING * np.abs(mean)


def _gamma_cost(mass: Floats) -> Floats:
    """The log-evidence that mixing over a gamma prior costs, by Stirling's bound."""
    return np.asarray(np.log1p(mass / RHO) / 2 + 1 / (12 * RHO))
