"""How a scenario's means move.

Each takes the K means, the rounds' numbers with shape (R, 1), and the leader as a mask. It gives
each round's means, or the K means that all the rounds share.
"""

import numpy as np

WEEK = 70_000  # rounds


def still(means, times, leader):
    return means


def stepping(at, change, means, times, leader):
    return means + np.asarray(change) * (times >= at)


def cycling(amplitude, period, means, times, leader):
    return means + amplitude * np.sin(2 * np.pi * times / period)


def fading(excess, span, means, times, leader):
    return means + np.asarray(excess) * np.exp(-times / span)


def at_weekends(change, means, times, leader):
    return means + np.asarray(change) * (times % WEEK >= WEEK * 5 / 7)


def falling(means, times, leader):
    return means * (1 - 0.8 * np.minimum(times / 5_000, 1))


def taking_turns(means, times, leader):
    """Each arm in turn is the best, for stretches that grow with the run."""
    turn = np.floor(4 * np.log2(times + 1)) % len(means)
    return means + 0.04 * (turn == np.arange(len(means)))


def against_the_leader(means, times, leader):
    """Whichever arms lead become a little worse, so a lucky leader is always a wrong one."""
    return means - 0.002 * leader
