"""Clicks of one pick among a few arms, given to the engine as one epoch's sums at a time."""

from dataclasses import replace

import numpy as np

from pfws_engine.core.moments import Moments
from pfws_engine.simulation.batches import play_batch
from pfws_engine.simulation.world import NoiselessWorld


class Recorded(NoiselessWorld):
    """Each arm has just so many `visitors` and `clicks`."""

    def __init__(self, problem, visitors, clicks):
        self.visitors = np.asarray(visitors, dtype=float)
        rates = clicks / np.maximum(self.visitors, 1)
        super().__init__(problem, dict(zip(problem.names, rates, strict=True)))

    def share_out(self, count, chances, rng):
        return self.visitors

    def _draw(self, count, means, variances, rng):
        return Moments(count, means, count * means * (1 - means))


def after_epoch(problem, state, visitors, clicks, lottery=None):
    """The state after one more epoch, which was drawn from `lottery`, or else evenly."""
    rule, count = problem.randomised, round(sum(visitors))
    lottery = lottery or rule.sampler.first_lottery
    randomised = rule.with_lottery(state.randomised, state.counts, lottery, count)
    world, state = Recorded(problem, visitors, clicks), replace(state, randomised=randomised)
    batch, state = play_batch(world, state, count, count, 0.0, None)
    return batch.arrived(problem, state)
