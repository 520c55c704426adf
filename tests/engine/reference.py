"""The pooled rule's formulas, written out without the engine's code."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp
from scipy.stats import gamma

RHO = 4.0 ** np.arange(1, 11)
KAPPA = 1.5


def gaussian_evidence(gap, arms, count, sigma=0.5):
    """ln E for a challenger that differs in so many arms, each with `count` rewards."""
    slope = np.maximum(gap + arms * KAPPA * np.sqrt(RHO) * sigma / count, 0)
    curvature = arms * sigma**2 * (count + RHO) / count**2
    cost = arms * (KAPPA**2 + np.log1p(count / RHO)) / 2
    return logsumexp(slope**2 / (2 * curvature) - cost) - math.log(len(RHO))


def gaussian_gap_needed(threshold, arms, count, sigma=0.5):
    """The gap at which ln E reaches the threshold. For one arm, it is an interval's radius."""
    return brentq(lambda gap: gaussian_evidence(gap, arms, count, sigma) - threshold, 0, 100)


def region_edge(count, variance, log_odds):
    """Many values of an unknown σ, and for each the largest squared errors that it allows."""
    room = 2 * log_odds + math.log(count + 1) + math.log(1 + count / 2) + 1 / 6

    def left(t):
        return room - (count + 2) * (t - 1 - np.log(t))

    t = np.geomspace(brentq(left, 1e-9, 1), brentq(left, 1, 1e3), 200)
    squares = count * variance
    sigmas = np.sqrt(squares / ((count + 2) * t - 2))
    return sigmas, squares + sigmas**2 * left(t) / (1 - 1 / ((count + 1) * t))


def self_normalised_dual(etas, count, sigmas, errors):
    """g(η) for a mean of zero, at its least over these points. `etas` has a row for each ρ."""
    bet, rho = etas[..., None] / count, RHO[:, None, None]
    prior = (bet * sigmas * np.sqrt(rho) - KAPPA) ** 2 + np.log1p(errors / (rho * sigmas**2))
    return -(bet**2 * errors + prior).max(axis=-1) / 2


def unknown_sigma_evidence(gap, arms, count, variance, log_odds):
    """Like `gaussian_evidence`, by trying many multipliers."""
    etas = np.tile(np.sqrt(count / variance) * np.geomspace(0.01, 20, 300), (len(RHO), 1))
    duals = self_normalised_dual(etas, count, *region_edge(count, variance, log_odds))
    return logsumexp((etas * gap + arms * duals).max(axis=1)) - math.log(len(RHO))


def tilt_priors(usual, spread):
    """A row for each gamma prior: its shape, mean and weight."""
    heights = {2.0**n: (3 + (math.log(2.0**n / usual) / spread) ** 2) ** -2 for n in range(-9, 2)}
    narrow = [(16, mean, 0.8 * height / sum(heights.values())) for mean, height in heights.items()]
    return np.array(narrow + [(1, 4.0**n, 0.2 / 9) for n in range(-7, 2)])


def log_wealth(values, times, truths, shape, mean):
    """ln ∫ Π(1 + cY)/(1 + cμ) over a gamma prior, for rewards Y that came so many `times` each."""
    edges = np.geomspace(1e-9 * mean, min(2e4 * mean, 600), 4000)
    tilts = np.sqrt(edges[1:] * edges[:-1])
    prior = gamma.logpdf(tilts, shape, scale=mean / shape) + np.log(np.diff(edges))
    gains = np.log1p(np.multiply.outer(np.expm1(tilts), values)) @ times
    costs = np.sum(times) * np.log1p(np.multiply.outer(truths, np.expm1(tilts)))
    return logsumexp(prior + gains - costs, axis=-1)
