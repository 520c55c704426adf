"""Algorithm 1 (MCP) and Lemma 2 of the paper, for study. No stop relies on them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Floats, Mask
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.problem import Problem
from pfws_engine.structures.base import Structure


@dataclass(frozen=True, slots=True)
class MostConfusing:
    """`value` is never below the paper's F(ω), and can be far above it unless `finished`."""

    value: float
    action: tuple[str, ...]
    iterations: int
    finished: bool


def second_best(
    problem: Problem, weights: Mapping[str, float], action: Iterable[str]
) -> tuple[str, ...]:
    """Lemma 2: the action with the greatest total weight, other than `action`."""
    excluded = problem.mask(action, "action")
    return problem.served(
        _best_other(problem.structure, _complete(problem, weights, "weights"), excluded)
    )


def most_confusing_action(
    problem: Problem,
    means: Mapping[str, float],
    allocation: Mapping[str, float],
    rng: np.random.Generator,
    *,
    precision: float = 0.1,
    risk: float = 0.05,
    max_iterations: int = 1_000,
) -> MostConfusing:
    """Algorithm 1, (ε, θ)-MCP(ω, μ), with ε = `precision` and θ = `risk`.

    It has unit variances, as in the paper; for other sigmas, pass ω/σ² as the allocation.
    Its own criterion asks for astronomically many iterations, hence `max_iterations`.
    """
    structure, size = problem.structure, problem.size
    mu, omega = (
        problem.direction * _complete(problem, means, "means"),
        _complete(problem, allocation, "allocation"),
    )
    if omega.min() <= 0 or not mu.any():
        raise InvalidInput("every allocation must be positive, and some mean must not be zero")
    if not (0 < precision < 1 and 0 < risk < 1 and max_iterations >= 1):
        raise InvalidInput(
            "precision and risk must be between 0 and 1, and max_iterations positive"
        )
    leader = structure.best(mu)
    longest = structure.best(np.ones(size)).sum()
    loss_bound = 4 * longest**2 * size * np.abs(mu).max() ** 2 / omega.min()  # Proposition 1 (d)
    entropy = size * (math.log(size) + 1)
    c_theta = loss_bound * (4 * math.sqrt(entropy) + math.sqrt(math.log(1 / risk) / 2))

    losses, value, best = np.zeros(size), math.inf, leader
    iteration, finished = 0, False
    while not finished and iteration < max_iterations:
        iteration += 1
        rate = math.sqrt(entropy / (4 * iteration * loss_bound**2))
        action = _best_other(structure, -(losses + rng.exponential(size=size) / rate), leader)
        gap = mu[leader].sum() - mu[action].sum()
        alpha = gap / (1 / omega[action ^ leader]).sum()
        if alpha * gap / 2 < value:
            value, best = float(alpha * gap / 2), action
        losses -= alpha * (mu + alpha / 2 / omega * (1 - 2 * leader))
        finished = bool(math.sqrt(iteration + 1) * precision * value > c_theta * (1 + precision))
    return MostConfusing(value, problem.served(best), iteration, finished)


def _best_other(structure: Structure, weights: Floats, excluded: Mask) -> Mask:
    best = structure.best(weights)
    if (best != excluded).any():
        return best
    others = [action for _, action in structure.alternatives(excluded, weights)]
    return max(others, key=lambda action: float(weights[action].sum()))


def _complete(problem: Problem, values: Mapping[str, float], where: str) -> Floats:
    array = problem.per_arm(values, where)
    if missing := problem.named(~np.isfinite(array)):
        raise InvalidInput(f"{where}: no finite value for {quoted(missing)}")
    return array
