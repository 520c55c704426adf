"""Algorithm 1 (MCP) and Lemma 2 of the paper, for study. No stop relies on them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.loop.problem import Problem
from pfws_engine.structures.base import Structure


@dataclass(frozen=True, slots=True)
class MostConfusing:
    """What `most_confusing_action` found.

    Attributes:
        value: The action's f = gap²/(2·Σ 1/ω). It is never below the paper's F(ω), the minimum
            over all actions, and can be far above it unless `finished`.
        action: The challenger with the least f among those visited, in serving order.
        iterations: How many iterations ran.
        finished: Whether the algorithm's own criterion ended it, rather than `max_iterations`.
    """

    value: float
    action: tuple[str, ...]
    iterations: int
    finished: bool


def second_best(
    problem: Problem, weights: Mapping[str, float], action: Iterable[str]
) -> tuple[str, ...]:
    """Find the best action but one, by the paper's Lemma 2. It costs up to K oracle calls.

    Args:
        problem: Gives the actions. Its `goal` is ignored.
        weights: A weight for every arm, by name.
        action: The names of the arms of the action to leave out.

    Returns:
        The other action with the greatest total weight, in serving order.

    Raises:
        InvalidInput: If an arm is unknown, or has no finite weight.
    """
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
    """Look for the challenger that is hardest to tell from the best action.

    This is the paper's Algorithm 1, (ε, θ)-MCP(ω, μ), with unit variances as in the paper.

    Args:
        problem: Gives the actions and the goal.
        means: μ, a mean for every arm, by name.
        allocation: ω, a positive share for every arm. For other variances, pass ω/σ².
        rng: The only source of randomness.
        precision: ε, the relative error that is allowed in the value.
        risk: θ, the chance that is allowed of a larger error.
        max_iterations: A cap, since the algorithm's own criterion is almost never met in time.

    Returns:
        The closest challenger that it visited, and that challenger's value.

    Raises:
        InvalidInput: If an arm is unknown or lacks a value, an allocation is not positive, all
            means are zero, or an option is out of range.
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

    # Follow the perturbed leader picks the action, and the multiplier α is the best reply to it.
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
