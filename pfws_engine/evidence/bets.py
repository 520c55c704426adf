"""Families of per-arm test martingales, in dual form. docs/stopping.md derives them.

For a set S of arms and a slack ε, a level's log-evidence is the maximum over η ≥ 0 of
ηε + Σ_S g_k(η). Every η gives a valid lower bound, so an inexact maximum is safe.
Arrays have one row for each level ρ. A sign is +1 where an arm's mean must be high.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.structures.challengers import Challengers

# Fixed before any data. They affect how soon a stop comes, never its validity.
RHO = 4.0 ** np.arange(1, 11)[:, None]
KAPPA = 1.5

MEAN_ROUNDING = 1e-15  # relative; a few units in the last place
POLE_FRACTION = 0.9  # past this share of the way to its pole, g goes on as a straight line
NEWTON_STEPS = 20
NEWTON_TOLERANCE = 1e-3  # relative, in η; the error in the evidence is its square


class Bets(ABC):
    @abstractmethod
    def dual(self, arms: Ints, eta: Floats) -> Floats:
        """g for each level and each entry of `arms`."""

    @abstractmethod
    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Floats, Floats]:
        """The best η and its log-evidence, for each level and set."""


class NormalBets(Bets):
    """g = η·slope - η²·curvature/2 - cost."""

    def __init__(self, slope: Floats, curvature: Floats, cost: Floats) -> None:
        self._terms = np.array([slope, curvature, cost])

    @classmethod
    def mixed(
        cls, count: Floats, mean: Floats, signs: Floats, sigma_low: Floats, sigma_high: Floats
    ) -> Self:
        """A tilted normal mixture, for a sigma known to lie between the two bounds."""
        return cls(
            _least_signed(mean, signs) + KAPPA * np.sqrt(RHO) * (sigma_low / count),
            (sigma_high / count) ** 2 * (count + RHO),
            (KAPPA**2 + np.log1p(count / RHO)) / 2,
        )

    @classmethod
    def plain(cls, signed_mean: Floats, variance_of_mean: Floats) -> Self:
        """The paper's statistic, gap²/(2·variance). It is no e-value."""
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
    """g = η·slope + mass·ln(1 + η·rate) - cost, which has a pole where the rate is negative.

    `worst` is the least that sign·mean can be. The exact dual never falls faster than that.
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
    """A gamma mixture for rewards in [0, 1]; tight when they are mostly 0.

    With `mirrored` it bets on 1 - reward instead, and is tight when they are mostly 1.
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
    """An empirical Bernstein mixture for rewards in [low, high], which adapts to their spread."""

    def __init__(
        self, count: Floats, mean: Floats, squares: Floats, signs: Floats, low: float, high: float
    ) -> None:
        width = high - low
        scaled = squares / width**2
        # Bounds the running mean's squared errors, in whatever order the rewards came.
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
    """The price of mixing over a gamma prior, by Stirling's bound."""
    return np.asarray(np.log1p(mass / RHO) / 2 + 1 / (12 * RHO))
