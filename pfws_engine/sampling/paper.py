"""The `pfws_paper` sampler: Algorithm 2, with the schedule of Theorem 4."""

import math

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action
from pfws_engine.problem import Problem
from pfws_engine.sampling.deck import Deck
from pfws_engine.stopping.contest import Contest
from pfws_engine.structures.challengers import Challengers

OPENING_PASSES = 4
MOST_STEPS = 32  # each round of a plan is a step of its own, so a plan must be short


def opening(problem: Problem) -> Deck:
    return Deck.of(problem.exploration.unit_cover, OPENING_PASSES)


def paper_deck(
    problem: Problem,
    contest: Contest,
    sets: Challengers,
    counts: Floats,
    rounds: int,
    issued: int,
    horizon: int,
    rng: np.random.Generator,
) -> Deck:
    """`rounds` includes the outstanding ones. The forced phases follow assignments `issued`."""
    cover = problem.exploration.unit_cover
    fit, gaps = contest.fit, contest.gaps(sets) + contest.epsilon
    next_square = math.isqrt(issued // len(cover)) + 1
    until_forced = next_square**2 * len(cover) - 1 - issued
    root = math.sqrt(rounds)
    if until_forced == 0 or gaps.min() * root < 1 or np.abs(fit.mean).max() > root:
        return Deck.of(cover)

    actions: list[Action] = []
    for t in range(rounds + 1, rounds + 1 + min(horizon, until_forced, MOST_STEPS)):
        radius, draws = 1 / (4 * math.sqrt(t * len(cover))), math.ceil(t**0.25)
        allocation = counts / (t - 1)
        # Lost feedback can leave an allocation below the radius, which the paper rules out.
        perturbed = np.maximum(
            allocation + radius * _in_ball(draws, problem.size, rng), allocation / 2
        )
        variances = sets.total(fit.noise / perturbed)
        gradient = np.zeros(problem.size)
        for draw, closest in enumerate((gaps**2 / variances).argmin(axis=1).tolist()):
            arms = sets.differences(closest)
            alpha = gaps[closest] / variances[draw, closest]
            gradient[arms] += (alpha / perturbed[draw, arms]) ** 2
        action = problem.exploration.best(gradient * fit.noise / (2 * draws))
        counts = counts + action
        actions.append(as_action(action))
    return Deck.of(actions)


def _in_ball(draws: int, size: int, rng: np.random.Generator) -> Floats:
    """Uniform in the unit ball: a point of a sphere two dimensions higher, projected down."""
    points = rng.standard_normal((draws, size + 2))
    return np.asarray(points[:, :size] / np.sqrt((points**2).sum(axis=1, keepdims=True)))
