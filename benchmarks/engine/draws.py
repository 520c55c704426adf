"""How a scenario's rewards are drawn around their means, which have shape (R, K)."""

import numpy as np


def clicks(means, rng):
    return 1.0 * (rng.random(means.shape) < means)


def normal(means, rng, sigma=1.0):
    return means + sigma * rng.standard_normal(means.shape)


def ratings(means, rng):
    return 1.0 + rng.binomial(4, (means - 1) / 4)


def latencies(means, rng):
    """Log-normal, with a skewness of 6."""
    return np.minimum(means * np.exp(rng.standard_normal(means.shape) - 0.5), 100)


def one_coin(means, rng):
    """All the arms of a round share one random number."""
    return 1.0 * (rng.random((len(means), 1)) < means)


def correlated(correlation, means, rng, sigma=1.0):
    """Normal, with this correlation between any two arms of a round."""
    shared = sigma * np.sqrt(correlation) * rng.standard_normal((len(means), 1))
    return normal(means + shared, rng, sigma * np.sqrt(1 - correlation))


def copied(draw, means, rng):
    """Every arm gets the first one's reward."""
    return draw(means, rng)[:, :1].repeat(means.shape[1], axis=1)


def steady_or_jackpot(means, rng):
    """The first arm always pays its mean. The others pay 1, or nearly always nothing."""
    return np.column_stack([means[:, 0], clicks(means[:, 1:], rng)])


def with_extremes(draw, chances, extreme, means, rng):
    """Each arm has its own chance of the `extreme` reward, which its mean includes."""
    chances = np.asarray(chances)
    usual = draw((means - chances * extreme) / (1 - chances), rng)
    return np.where(rng.random(means.shape) < chances, extreme, usual)


def paying(amount, means, rng):
    return amount * clicks(means / amount, rng)
