"""The characteristic time T* of the paper's equation 1.

    T* = min over allocations ω of max over challengers of 2·(Σ σ²/ω)/(gap + ε)²

The sum is over the arms on which the challenger differs from the best action. The ratio is the
challenger's "time": the rounds until its statistic gap²/(2·variance) reaches 1.

A mixture of actions gives an allocation, and so an upper bound on T*. A mixture of challengers
gives a lower bound. Multiplicative updates improve both, until they meet.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.base import NormalBets
from pfws_engine.core.arrays import Action, Floats, Mask, as_action, as_mask, lowest
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.loop.problem import Problem
from pfws_engine.methods.candidates import refresh_candidates
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.search import search
from pfws_engine.rewards.base import Fit
from pfws_engine.simulation.truth import Truth
from pfws_engine.structures.base import Matroid

AIM = 1e-4  # relative distance between the bounds, sought while it is cheap
PROMISE = 5e-3  # the distance that is enough after CHEAP_ITERATIONS
CHEAP_ITERATIONS = 2_000
MOST_ITERATIONS = 20_000
ITERATIONS_PER_CHECK = 100
SEARCH_BUDGET = 5_000  # oracle calls for one check
MOST_WORK = 2e9  # array entries touched: some twenty seconds
CALL_WORK = 80  # for each arm, in one oracle call of a search
LEAST_WEIGHT = 1e-5  # a floor, shared by all challengers, so that any can soon matter again
FEWEST_SHARE = 1e-12  # a floor on each arm's allocation, which is divided by
SPARE_ACTIONS = 64  # in the mixture, beyond one for each arm


@dataclass(frozen=True, slots=True, eq=False)
class Solution:
    """T* lies between `lower` and `upper`, and `allocation` needs no more than `upper`."""

    lower: float
    upper: float
    allocation: Floats


class _ActionMixture:
    """A distribution over actions. `allocation`, of shape (K,), is how often it plays each arm."""

    def __init__(self, problem: Problem) -> None:
        self._structure = problem.measured.exploration
        self._actions = np.array(
            [as_mask(a, problem.measured.size) for a in self._structure.cover], float
        )
        self._shares = np.full(len(self._actions), 1 / len(self._actions))
        self.allocation: Floats = np.maximum(self._shares @ self._actions, FEWEST_SHARE)

    def improve(self, costs: Floats) -> float:
        """Take a step to lessen Σ cost/allocation, and return a bound on its minimum."""
        allocation = self.allocation
        gradient = costs / allocation**2
        best = self._structure.best(gradient)
        value, reach = float(gradient @ allocation), float(gradient @ best)
        gains = self._actions @ gradient
        self._shares = self._shares * np.sqrt(gains / value)
        # A Newton step toward the oracle's action, which may be new.
        curvature = 2 * float((gradient / allocation) @ (best - allocation) ** 2)
        step = min((reach - value) / curvature, 0.5) if reach > value else 0.0
        if reach > gains.max() * (1 + 1e-9):
            self._add(best, step)
        else:
            self._shares[gains.argmax()] += step
        self._shares /= self._shares.sum()
        self.allocation = np.maximum(self._shares @ self._actions, FEWEST_SHARE)
        return value * value / reach  # by Cauchy-Schwarz

    def _add(self, action: Mask, share: float) -> None:
        if len(self._shares) < len(action) + SPARE_ACTIONS:
            self._actions = np.vstack([self._actions, action])
            self._shares = np.append(self._shares, share)
            return
        # Blending the two lightest frees a row, and leaves the allocation as it is.
        freed, kept = lightest = lowest(self._shares, 2)
        shares = self._shares[lightest] + 1e-100
        self._actions[kept] = shares @ self._actions[lightest] / shares.sum()
        self._shares[kept] = shares.sum()
        self._actions[freed], self._shares[freed] = action, share


def solve(problem: Problem, means: Floats, variances: Floats) -> Solution:
    """Bound T* for these `means` and `variances`, which have shape (K,).

    The variances must be positive. The best action must be unique, unless there is an epsilon.
    """
    truth = Truth(problem, means)
    mixture, rng = _ActionMixture(problem), np.random.default_rng(0)
    listed = problem.measured.structure.challengers(truth.best)
    if truth.epsilon > 0 and isinstance(problem.measured.structure, Matroid):
        listed = None  # several swaps at once can then be the hardest challenger
    challengers = _ChallengerMixture(problem, means, variances, truth, listed)
    challengers.learn(refresh_candidates(challengers.hypotheses(mixture.allocation), (), rng)[1:])

    lower, best = 0.0, Solution(0.0, math.inf, mixture.allocation)
    allocation, listed_actions = mixture.allocation, problem.measured.exploration.listed
    oracle_work = 0 if listed_actions is None else int(listed_actions.sum())
    for iteration in range(1, MOST_ITERATIONS + 1):
        memory = 1 - 1 / (10 + iteration / 2)
        lower = max(lower, mixture.improve(challengers.costs(mixture.allocation, memory)))
        # The two mixtures circle their optimum, so a recent average beats the latest point.
        allocation = allocation + (mixture.allocation - allocation) / (1 + iteration / 20)
        if iteration % ITERATIONS_PER_CHECK:
            continue
        tolerance = AIM if iteration <= CHEAP_ITERATIONS else PROMISE
        upper = challengers.slowest(allocation, lower * (1 + PROMISE), rng)
        if upper <= best.upper:
            best = Solution(lower, upper, allocation)
        work = challengers.work + iteration * oracle_work
        if best.upper <= lower * (1 + tolerance) or work > MOST_WORK:
            break
    return Solution(lower, best.upper, best.allocation)


class _ChallengerMixture:
    """A distribution over the challengers that are known so far."""

    def __init__(
        self,
        problem: Problem,
        means: Floats,
        variances: Floats,
        truth: Truth,
        listed: Challengers | None,
    ) -> None:
        self._problem, self._means, self._variances = problem, means, variances
        self._leader, self._epsilon, self._listed = truth.best, truth.epsilon, listed
        self._signs = problem.direction * np.where(truth.best, 1.0, -1.0)
        self._known: list[Action] = []
        self._weights = np.zeros(0)
        self.work = 0

    def hypotheses(self, counts: Floats) -> PooledHypotheses:
        """The tests as they would stand with these counts and exact estimates."""
        problem = self._problem
        nothing = np.zeros(problem.measured.size, dtype=bool)

        def bets(signs: Floats, _shrink: Floats | float) -> NormalBets:
            return NormalBets.plain(signs * self._means, self._variances / counts)

        fit = Fit(problem.model, counts, self._means, self._variances, nothing, bets)
        return PooledHypotheses(
            structure=problem.measured.structure,
            fit=fit,
            variance_of_means=fit.variance_of_mean,
            scores=problem.direction * self._means,
            leader=self._leader,
            signs=self._signs,
            epsilon=self._epsilon,
            mixture=fit.mixture(self._signs),
            threshold=UnionBound(0.0),
        )

    def learn(self, actions: Sequence[Action]) -> None:
        """Add these challengers, each with a small weight."""
        self._known = list(dict.fromkeys([*self._known, *actions]))
        self._sets = self._listed or Challengers.of_actions(self._leader, self._known)
        gaps = self._sets.total(self._signs * self._means) + self._epsilon
        self._scale = 2 / gaps**2
        fresh = np.full(len(self._sets) - len(self._weights), 1e-3 / len(self._sets))
        self._weights = np.concatenate([self._weights, fresh])

    def _times(self, allocation: Floats) -> Floats:
        return self._scale * self._sets.total(self._variances / allocation)

    def costs(self, allocation: Floats, memory: float) -> Floats:
        """Shift weight to the slow challengers; their weighted time is then Σ cost/allocation."""
        self.work += len(self._sets.arms)
        weights = self._weights**memory * self._times(allocation)
        weights = np.maximum(weights / weights.sum(), LEAST_WEIGHT / len(weights))
        self._weights = weights / weights.sum()
        return self._sets.spread(self._weights * self._scale, len(allocation)) * self._variances

    def slowest(self, allocation: Floats, near: float, rng: np.random.Generator) -> float:
        """An upper bound on any challenger's time. Searches only if the known ones are `near`."""
        slowest = float(self._times(allocation).max())
        if self._listed is not None:
            return slowest
        hypotheses = self.hypotheses(
            allocation * slowest
        )  # so that the closest known one has Z = 1
        self.learn(refresh_candidates(hypotheses, self._known, rng)[1:])
        if self._times(allocation).max() > max(near, slowest * (1 + AIM)) or slowest > near:
            return math.inf
        bounds = search(hypotheses, SEARCH_BUDGET, target=1 - AIM / 2)
        self.work += CALL_WORK * len(allocation) * bounds.calls
        self.learn([as_action(bounds.challenger)])
        return slowest / bounds.lower if bounds.lower > 0 else math.inf
