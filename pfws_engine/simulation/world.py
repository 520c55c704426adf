"""Simulated rewards around given means."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats
from pfws_engine.core.errors import InvalidInput, combined, quoted
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.definition.measurement import Factorial
from pfws_engine.loop.problem import Problem
from pfws_engine.simulation.truth import Truth

Sigmas = Mapping[str, float] | float | None

ROUNDING = 1e-12  # relative; by this much, a sum of guesses may pass the end of the range


class World:
    """The source of a simulation's rewards. Subclasses can add drift or correlation.

    It takes the `means`, `sigmas` and `intercept` of `simulate`, and raises `InvalidInput` if they
    are unusable.

    Attributes:
        problem: The experiment's definition.
        means: Shape (K,). The measured arms' true means. An action's sum to its value.
        variances: Shape (K,). The true variance of one reward. For a factorial test, the best
            page's.
        truth: Compares actions by those means.
    """

    def __init__(
        self,
        problem: Problem,
        means: Mapping[str, float],
        sigmas: Sigmas = None,
        intercept: float = 0.0,
    ) -> None:
        self.problem = problem
        model, given = problem.model, problem.per_arm(means, "means")
        played = problem.exploration.used
        if missing := problem.named(np.isnan(given) & played):
            raise InvalidInput(f"means: no value for {quoted(missing)}")
        self._range = max(model.low, -limits.MAX_MAGNITUDE), min(model.high, limits.MAX_MAGNITUDE)
        if problem.question.feedback == "total":
            self.means = self._of_actions(np.where(played, given, 0), intercept)
        else:
            self.means = self._of_arms(given, intercept)
        self._spreads = self._checked_spreads(sigmas)
        self.truth = Truth(problem, self.means)
        typical = self.means
        if isinstance(problem.measured, Factorial):
            typical = np.full(len(typical), self.means[self.truth.best].sum()).clip(*self._range)
        self.variances = model.simulated_variance(typical, self._spreads)

    def answer(self, rounds: Rounds, first: int, count: int, rng: np.random.Generator) -> Rounds:
        """`rounds`, with rewards. They are spread over `count` assignments, from the `first`."""
        return self._around(rounds, self.means[rounds.arms], rng)

    def _around(self, rounds: Rounds, means: Floats, rng: np.random.Generator) -> Rounds:
        """`rounds`, with rewards for these true `means`, which have one value for each entry."""
        if not isinstance(self.problem.measured, Factorial):
            drawn = self._draw(rounds.expand(rounds.times), means, self.variances[rounds.arms], rng)
            return replace(rounds, rewards=drawn.mean, squares=drawn.squares)
        pages = means.reshape(len(rounds), int(self.problem.action_size))
        values: Floats = pages.sum(axis=1).clip(*self._range)
        # A Gaussian's variance is the same for every page. Any other's depends on the page's mean.
        model, variances = self.problem.model, np.full(len(values), self.variances[0])
        if model.has_range:
            variances = model.simulated_variance(values, np.full(len(values), self._spreads[0]))
        drawn = self._draw(rounds.times, values, variances, rng)
        rewards, squares = rounds.expand(drawn.mean), rounds.expand(drawn.squares)
        return replace(rounds, rewards=rewards, squares=squares)

    def most_rows(self, count: int) -> float:
        """With more outcomes than this, `count` draws are made one by one, and not as sums."""
        return count / 4

    def share_out(self, count: int, chances: Floats, rng: np.random.Generator) -> Floats:
        """How many of `count` draws have each outcome."""
        return rng.multinomial(count, chances).astype(float)

    def _draw(
        self, count: Floats, means: Floats, variances: Floats, rng: np.random.Generator
    ) -> Moments:
        return self.problem.model.simulate(count, means, variances, rng)

    def _of_arms(self, given: Floats, intercept: float) -> Floats:
        (low, high), played = self._range, self.problem.exploration.used
        if intercept:
            raise InvalidInput("intercept is for feedback total; here each arm has its own mean")
        if outside := self.problem.named((given < low) | (given > high)):
            raise InvalidInput(f"means: {quoted(outside)} must be from {low:g} to {high:g}")
        return np.where(played, given, given[played].min())

    def _of_actions(self, effects: Floats, intercept: float) -> Floats:
        problem, (low, high) = self.problem, self._range
        if not (np.abs(np.append(effects, intercept)) <= limits.MAX_MAGNITUDE).all():
            raise InvalidInput(f"means and intercept must be within ±{limits.MAX_MAGNITUDE:g}")
        for side in (-1, 1):
            action = problem.structure.best(side * effects)
            value = intercept + effects[action].sum()
            slip = ROUNDING * np.abs(effects[action]).sum()
            if not low - slip <= value <= high + slip:
                raise InvalidInput(
                    f"means: with the intercept {intercept:g}, {combined(problem.served(action))}"
                    f" has the mean {value:g}, which must be from {low:g} to {high:g}"
                )
        if isinstance(problem.measured, Factorial):
            return effects + intercept / problem.action_size
        listed, own = problem.measured.memberships()
        values = intercept + np.bincount(listed, effects[own], problem.measured.size)
        return np.asarray(values.clip(low, high))

    def _checked_spreads(self, sigmas: Sigmas) -> Floats:
        """Shape (K,). NaN where none is given."""
        problem, measured = self.problem, self.problem.measured
        if not isinstance(sigmas, Mapping):
            spreads = np.full(measured.size, np.nan if sigmas is None else sigmas)
        elif problem.question.feedback == "arms":
            spreads = problem.per_arm(sigmas, "sigmas")
        elif len(values := set(sigmas.values())) == 1:
            spreads = np.full(measured.size, values.pop())
        else:
            raise InvalidInput("with feedback total there is one reward, so give one sigma")
        if ((spreads < limits.MIN_SCALE) | (spreads > limits.MAX_MAGNITUDE)).any():
            raise InvalidInput(
                f"sigmas must be from {limits.MIN_SCALE:g} to {limits.MAX_MAGNITUDE:g}"
            )
        return np.where(measured.exploration.used, spreads, 1.0)


class NoiselessWorld(World):
    """Every estimate is exactly right: the typical run, without the luck.

    The share of the variance that is `explained` by attributes is left out of its rewards.
    """

    def __init__(
        self,
        problem: Problem,
        means: Mapping[str, float],
        sigmas: Sigmas = None,
        intercept: float = 0.0,
        explained: float = 0.0,
    ) -> None:
        super().__init__(problem, means, sigmas, intercept)
        self._unexplained = 1 - explained

    def most_rows(self, count: int) -> float:
        return np.inf

    def share_out(self, count: int, chances: Floats, rng: np.random.Generator) -> Floats:
        return count * chances

    def _draw(
        self, count: Floats, means: Floats, variances: Floats, rng: np.random.Generator
    ) -> Moments:
        return Moments(count, means, count * variances * self._unexplained)
