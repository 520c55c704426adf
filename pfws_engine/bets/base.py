"""Bets: families of test martingales on each arm's mean.

A bet on an arm gains when its rewards overshoot a hypothesised mean in the direction of its sign:
upward for +1, and downward for -1. A family has L weighted priors on the size of the bet, and all
the arms of a set take their bets from the same prior. An arm's bets may all be shrunk by a factor
in (0, 1], its `shrink`, which is fixed before any data too.

Take a set S of arms, and the hypothesis that Σ_S sign·mean ≤ -slack. A prior's log-evidence
against it is the maximum over η ≥ 0 of η·slack + Σ_S g_k(η). Here η is a Lagrange multiplier, and
g_k is arm k's dual function. Every η gives a valid lower bound, so an inexact maximum is safe.
"""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers

# Fixed before any data. They affect how soon a stop comes, never its validity.
# Each Gaussian prior does best at about ρ rewards.
RHO: Floats = 4.0 ** np.arange(1, 11, dtype=float)[:, None]  # shape (L, 1)
KAPPA = 1.5  # how many standard deviations each bet's prior leans toward its sign
NORMAL_OVERHEAD = 3.1

MEAN_ROUNDING = 1e-15  # relative; a few units in the last place


class Bets(ABC):
    """One family of bets, on all K arms and under all L priors.

    Attributes:
        log_weights: Shape (L,). The logarithms of the priors' weights, which sum to 1.
        overhead: Roughly how far ln E falls short of gap²/(2·variance), for two arms with like
            counts. It only steers sampling and searching; no stop rests on it.
    """

    log_weights: Floats
    overhead: float

    @abstractmethod
    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Ints, Floats, Floats]:
        """For each set, the M priors that suit it, a good η for each, and their log-evidence.

        All have shape (M, C), or broadcast to it. `slack` is one number, or (C,). Leaving a prior
        out is safe too, since its part of the evidence is positive.
        """

    @abstractmethod
    def duals(self, priors: Ints, eta: Floats) -> Floats:
        """Shape (M, C, K). Every arm's g(η), for the priors and multipliers of `maximise`."""

    def tamed(self, sets: Challengers, slack: Floats) -> Floats:
        """Shape (C,). A start for Newton's method near `slack`, where the evidence is not steep."""
        return slack


class NormalBets(Bets):
    """Bets for Gaussian rewards: g = η·slope - η²·curvature/2 - cost. Each has shape (L, K)."""

    def __init__(self, slope: Floats, curvature: Floats, cost: Floats, overhead: float) -> None:
        self._terms = np.array([slope, curvature, cost])
        self.log_weights, self.overhead = np.full(len(cost), -math.log(len(cost))), overhead

    @classmethod
    def mixed(
        cls, count: Floats, mean: Floats, signs: Floats, sigma: Floats, shrink: Floats | float = 1.0
    ) -> Self:
        """The likelihood ratio, mixed over a normal prior with mean κ/√ρ and variance 1/ρ.

        Every argument has shape (K,). With sign s, mean u and count N,

            g = sηu + κ√ρ·ση/N - σ²η²(N + ρ)/(2N²) - κ²/2 - ln(1 + N/ρ)/2
        """
        rho = RHO / shrink**2
        return cls(
            least_signed(mean, signs) + KAPPA * np.sqrt(rho) * (sigma / count),
            (sigma / count) ** 2 * (count + rho),
            (KAPPA**2 + np.log1p(count / rho)) / 2,
            NORMAL_OVERHEAD,
        )

    @classmethod
    def plain(cls, signed_mean: Floats, variance_of_mean: Floats) -> Self:
        """One row, whose maximum is the paper's gap²/(2·variance). That is not an e-value."""
        return cls(signed_mean[None], variance_of_mean[None], np.zeros((1, len(signed_mean))), 0)

    def maximise(self, sets: Challengers, slack: Floats | float) -> tuple[Ints, Floats, Floats]:
        slope, curvature, cost = sets.total(self._terms)
        slope = np.maximum(slope + slack, 0)
        eta = slope / curvature
        return np.arange(len(eta))[:, None], eta, eta * slope / 2 - cost

    def duals(self, priors: Ints, eta: Floats) -> Floats:
        (slope, curvature, cost), eta = self._terms[:, priors], eta[..., None]
        return np.asarray(eta * (slope - eta * curvature / 2) - cost)


def nearest(position: Floats, width: int, count: int) -> Ints:
    """Shape (width, C). For each of C positions, the nearest of the indices below `count`."""
    first = np.minimum(np.maximum(position + 1 - width / 2, 0), count - width)
    return first.astype(np.intp) + np.arange(width)[:, None]


def least_signed(mean: Floats, signs: Floats) -> Floats:
    """sign·mean, less what rounding could have added: a last digit is no evidence."""
    return signs * mean - MEAN_ROUNDING * np.abs(mean)
