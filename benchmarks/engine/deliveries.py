"""What becomes of a scenario's rewards, which have shape (R, K).

A delay gives the rounds until the experiment hears of each. A loss gives those of which it then
hears only that they will not come.
"""

import numpy as np

NEVER = np.inf
LATE = 2_000  # rounds


def _is_last_arm(rewards):
    return np.arange(rewards.shape[1]) == rewards.shape[1] - 1


def after(rounds, rewards, rng):
    return np.full(rewards.shape, rounds)


def at_once(rewards, rng):
    return after(0, rewards, rng)


def zeros_after(rounds, rewards, rng):
    return np.where(rewards == 0, rounds, 0)


def last_arm_after(rounds, rewards, rng):
    return np.where(_is_last_arm(rewards), after(rounds, rewards, rng), 0)


def last_arms_zeros_after(rounds, rewards, rng):
    return np.where(last_arms_zeros(rewards, rng), rounds, 0)


def last_arms_clicks_after(rounds, rewards, rng):
    return np.where(_is_last_arm(rewards) & (rewards > 0), rounds, 0)


def each_apart(rewards, rng):
    return 30 * np.arange(rewards.shape[1]) + at_once(rewards, rng)


def strays(chance, rewards, rng):
    """Whole rounds that are never heard of."""
    return np.where(rng.random((len(rewards), 1)) < chance, NEVER, at_once(rewards, rng))


def nothing(rewards, rng):
    return np.zeros(rewards.shape, dtype=bool)


def at_random(chance, rewards, rng):
    """`chance` is one for all arms, or one for each."""
    return rng.random(rewards.shape) < chance


def whole_rounds(chance, rewards, rng):
    return (rng.random((len(rewards), 1)) < chance) | nothing(rewards, rng)


def zeros(rewards, rng):
    return rewards == 0


def last_arms_zeros(rewards, rng):
    return _is_last_arm(rewards) & (rewards == 0)
