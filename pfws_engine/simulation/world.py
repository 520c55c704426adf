"""Simulated rewards around given means."""

from collections.abc import Mapping

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.definition import limits
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.estimation.moments import Moments
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck
from pfws_engine.simulation.truth import Truth

Sigmas = Mapping[str, float] | float | None


class World:
    """The source of a simulation's rewards. Subclasses can add drift or correlation.

    It takes the `means` and `sigmas` of `simulate`, and raises `InvalidInput` if they are unusable.

    Attributes:
        problem: The experiment's definition.
        means: Shape (K,). The true means.
        variances: Shape (K,). The true variance of one reward.
        truth: Compares actions by those means.
    """

    def __init__(self, problem: Problem, means: Mapping[str, float], sigmas: Sigmas = None) -> None:
        self.problem = problem
        model, given = problem.model, problem.per_arm(means, "means")
        played = problem.exploration.used
        if missing := problem.named(np.isnan(given) & played):
            raise InvalidInput(f"means: no value for {quoted(missing)}")
        low, high = max(model.low, -limits.MAX_MAGNITUDE), min(model.high, limits.MAX_MAGNITUDE)
        if outside := problem.named((given < low) | (given > high)):
            raise InvalidInput(f"means: {quoted(outside)} must be from {low:g} to {high:g}")
        self.means: Floats = np.where(played, given, given[played].min())
        if isinstance(sigmas, Mapping):
            spreads = problem.per_arm(sigmas, "sigmas")
        else:
            spreads = np.full(problem.size, np.nan if sigmas is None else sigmas)
        if ((spreads < limits.MIN_SCALE) | (spreads > limits.MAX_MAGNITUDE)).any():
            raise InvalidInput(
                f"sigmas must be from {limits.MIN_SCALE:g} to {limits.MAX_MAGNITUDE:g}"
            )
        self.variances = model.simulated_variance(self.means, np.where(played, spreads, 1.0))
        self.truth = Truth(problem, self.means)

    def rewards(self, deck: Deck, times: Ints, issued: int, rng: np.random.Generator) -> Moments:
        """The rewards of playing the deck's i-th action `times[i]` times, after `issued` rounds."""
        count = deck.plays(times, self.problem.size)
        return self.problem.model.simulate(count, self.means, self.variances, rng)


class NoiselessWorld(World):
    """Every estimate is exactly right: the typical run, without the luck."""

    def rewards(self, deck: Deck, times: Ints, issued: int, rng: np.random.Generator) -> Moments:
        count = deck.plays(times, self.problem.size)
        return Moments(count, self.means, count * self.variances)
