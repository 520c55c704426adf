"""Forecasts of an experiment's length, which `pfws plan` and `POST /plans` show as plans."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.errors import InvalidInput, combined
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.simulation.lower_bound import solve
from pfws_engine.simulation.runs import BATCH_SHARE, looks, spent_in
from pfws_engine.simulation.world import NoiselessWorld, Sigmas

MOST_ROUNDS = 10**13
STRIDE_SHARE = 0.05  # of T*·ln(1/δ), which is about half of a run
RUN_WORK = 250_000_000  # array entries that one run may touch: some fifteen seconds
LOOK_WORK = 30_000  # the fixed cost of a look, in the same unit
CANDIDATE_WORK = 15  # for each arm of each candidate
SEARCH_BUDGET = 200  # oracle calls; a forecast may end where every known challenger is beaten
ACCURACY = 0.01  # relative, of T*


@dataclass(frozen=True, slots=True)
class Forecast:
    """What `forecast` returns. A figure with no finite value is None, and `explanation` says why.

    Attributes:
        best_action: The best action by the guesses, in serving order.
        characteristic_time: The paper's T*, to 1%: the rounds needed for each unit of ln(1/δ).
        lower_bound_rounds: T*·kl(δ, 1 - δ). No correct method averages fewer rounds. It is known
            only for independent Gaussian rewards with no epsilon.
        expected_rounds: When the `pfws` sampler would stop, if every estimate equalled its guess.
        uniform_rounds: The same for the `uniform` sampler.
        allocation: For each arm, the share of rounds that should play it.
        explanation: Why a figure is missing or rough, if one is.
        expected_cost: What `expected_rounds` would cost, if the arms have costs.
        uniform_cost: The same for `uniform_rounds`.
    """

    best_action: tuple[str, ...]
    characteristic_time: float | None
    lower_bound_rounds: float | None
    expected_rounds: int | None
    uniform_rounds: int | None
    allocation: dict[str, float] | None
    explanation: str | None
    expected_cost: float | None = field(default=None, kw_only=True)
    uniform_cost: float | None = field(default=None, kw_only=True)


def forecast(
    problem: Problem,
    means: Mapping[str, float],
    sigmas: Sigmas = None,
    *,
    intercept: float = 0.0,
    explained: float = 0.0,
) -> Forecast:
    """Estimate how many rounds an experiment will need, from guesses of its means.

    Real runs scatter around the estimate, and `simulate` shows how widely. A large problem can
    take about a minute.

    Args:
        problem: The experiment's definition. Its `sampler` is ignored.
        means: A guess of the mean of every arm in use, by name.
        sigmas: A guess of one reward's standard deviation, as for `simulate`.
        intercept: With `feedback: total`, an action's mean reward is this plus its arms' `means`.
        explained: A guess of the share of a reward's variance that the attributes explain.

    Returns:
        The forecast. If the best actions tie and there is no epsilon, it has no figures.

    Raises:
        InvalidInput: If there are more than 500 arms or listed actions, an arm is unknown, or a
            guess is missing or out of range.
    """
    measured = problem.measured
    if measured.size > limits.MAX_PLANNED_ARMS:
        what = "arms" if measured.size == problem.size else f"actions, not {measured.size:,}"
        raise InvalidInput(f"a plan takes at most {limits.MAX_PLANNED_ARMS} {what}; simulate it")
    if not 0 <= explained < 1:
        raise InvalidInput("explained must be at least 0, and below 1")
    if explained and not problem.takes_offsets:
        raise InvalidInput(
            "explained: attributes save rounds only under the randomised rule, and not on paths,"
            " matchings or explicit actions with a reward for each arm"
        )
    world = NoiselessWorld(problem, means, sigmas, intercept, explained)
    truth = world.truth
    best = problem.answer(truth.best)
    if (tied := truth.tied_action()) is not None:
        first, second = measured.own(truth.best), measured.own(tied)
        dropped, added = problem.named(first & ~second), problem.named(second & ~first)
        explanation = (
            f"By these guesses, {combined(dropped)} ties with {combined(added)}, and no number of"
            " rounds separates a tie. Set epsilon to the smallest difference that matters."
        )
        return Forecast(best, None, None, None, None, None, explanation)

    gap = truth.regret(truth.runner_up()) + truth.epsilon
    # The solver divides by the variances, and a click rate of 0 or 1 has none.
    solution = solve(
        problem, world.means, np.maximum((1 - explained) * world.variances, (1e-6 * gap) ** 2)
    )
    rough_rounds = min(solution.lower * math.log(1 / problem.question.delta), MOST_ROUNDS)
    expected, uniform = (
        _last_state(
            NoiselessWorld(problem.with_sampler(sampler), means, sigmas, intercept, explained),
            rough_rounds,
        )
        for sampler in ("pfws", "uniform")
    )
    accurate = solution.upper <= solution.lower * (1 + ACCURACY)
    time = solution.upper if accurate else solution.lower
    notes = []
    if not accurate:
        notes.append(
            "The solver's budget ran out: T* may be more than 1% above this figure, and the"
            " allocation is rough."
        )
    if expected is None or uniform is None:
        notes.append(
            f"A missing round count is above {MOST_ROUNDS:,}, or too costly to work out; set a"
            " larger epsilon, or simulate the experiment."
        )
    lower_bound = _lower_bound(world, solution.lower)
    if lower_bound is None:
        notes.append(
            "A lower bound is known only for independent Gaussian rewards of each arm that are"
            " within their declared sigma, and with no epsilon."
        )
    shares = solution.allocation * measured.exploration.used
    if problem.costs is not None and expected is not None:  # T* takes no account of costs
        shares = expected.counts.plays / expected.assigned
    allocation = measured.per_own_arm(shares)
    return Forecast(
        best_action=best,
        characteristic_time=time,
        lower_bound_rounds=lower_bound,
        expected_rounds=None if expected is None else expected.assigned,
        uniform_rounds=None if uniform is None else uniform.assigned,
        expected_cost=None if expected is None else spent_in(problem, expected),
        uniform_cost=None if uniform is None else spent_in(problem, uniform),
        allocation=dict(zip(problem.names, np.minimum(allocation, 1).tolist(), strict=True)),
        explanation=" ".join(notes) or None,
    )


def _lower_bound(world: NoiselessWorld, characteristic_time: float) -> float | None:
    """Elsewhere T* rests on a normal approximation, or ignores the other acceptable answers."""
    question = world.problem.question
    if question.feedback == "total":
        return None
    declared = world.problem.model.declared_variance
    used = world.problem.exploration.used
    is_understated = declared is not None and (world.variances > declared)[used].any()
    reward, delta = question.reward, question.delta
    if reward.model != "gaussian" or reward.correlated or question.has_tolerance or is_understated:
        return None
    return characteristic_time * max(1 - 2 * delta, 0) * abs(math.log((1 - delta) / delta))


def _last_state(world: NoiselessWorld, rough_rounds: float) -> State | None:
    """Where a run without noise stops, or None if it is too long or too costly to follow.

    The first rounds are a small part of `rough_rounds`, so it takes them in long strides.
    """
    measured = world.problem.measured
    run = looks(
        world,
        0,
        max_rounds=MOST_ROUNDS,
        batch_share=BATCH_SHARE,
        search_budget=SEARCH_BUDGET,
        least_batch=int(STRIDE_SHARE * rough_rounds),
    )
    step_works = (structure.step_work for structure in (measured.structure, measured.exploration))
    look_work, work = LOOK_WORK + max(filter(math.isfinite, step_works), default=0), 0.0
    for assessment, state in run:
        if assessment.stop or assessment.search_unfinished:
            return state
        work += look_work + CANDIDATE_WORK * sum(map(len, state.candidates))
        if work > RUN_WORK:
            break
    return None
