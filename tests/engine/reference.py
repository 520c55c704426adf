"""The formulas of docs/stopping.md, written out without the engine's code."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

RHO = 4.0 ** np.arange(1, 11)
KAPPA = 1.5


def gaussian_evidence(gap, arms, count, sigma=0.5, sigma_high=None):
    """ln E for a challenger that differs in so many arms, each with `count` rewards."""
    slope = np.maximum(gap + arms * KAPPA * np.sqrt(RHO) * sigma / count, 0)
    curvature = arms * (sigma_high or sigma) ** 2 * (count + RHO) / count**2
    cost = arms * (KAPPA**2 + np.log1p(count / RHO)) / 2
    return logsumexp(slope**2 / (2 * curvature) - cost) - math.log(len(RHO))


def gaussian_gap_needed(threshold, arms, count, *sigmas):
    """The gap at which ln E reaches the threshold. For one arm, it is an interval's radius."""
    return brentq(lambda gap: gaussian_evidence(gap, arms, count, *sigmas) - threshold, 0, 100)


def sigma_bounds(count, squares, arms, delta):
    """The interval of an estimated sigma, when so many arms share this δ."""
    excess = 2 * (math.log(arms / delta) + math.log((count + 1) / 2) / 2 + 1 / 12) / (count + 1)
    roots = (brentq(lambda t: t - 1 - math.log(t) - excess, 1, end) for end in (1e3, 1e-9))
    return [math.sqrt(squares / ((count + 1) * t - 2)) for t in roots]
