"""Worlds whose means move over time."""

import math

import numpy as np

from pfws_engine.simulation.world import World

MOMENTS = 512  # at which a span of time is sampled, to average over it


class MovingWorld(World):
    """Round t has the means `means + (swing + growth·means)·shape(t / span)`."""

    def __init__(self, problem, means, sigmas, *, shape, span, swing=0, growth=0, intercept=0):
        super().__init__(problem, means, sigmas, intercept)
        self.swing, self.shape, self.span = swing + growth * self.means, shape, span

    def means_between(self, first, last):
        times = first + (last - first) * (np.arange(MOMENTS) + 0.5) / MOMENTS
        return self.means + self.swing * self.shape(times / self.span).mean()

    def answer(self, rounds, first, count, rng):
        return self._around(rounds, self.means_between(first, first + count)[rounds.arms], rng)


def cycle(time):
    return np.sin(2 * math.pi * time)


def trend(time):
    return np.minimum(time, 1)


def step(time):
    return time >= 1
