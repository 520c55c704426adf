"""Whole experiments against simulated rewards, a deck at a time."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.errors import InvalidInput
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import start, step
from pfws_engine.methods.base import SEARCH_BUDGET, Guarantee
from pfws_engine.simulation.batches import Batch, play_batch
from pfws_engine.simulation.world import Sigmas, World

MAX_ROUNDS = 10**9
# Decks of this share of the rounds so far take under half the time of a live experiment's, and
# change the rounds by under 0.5%.
BATCH_SHARE = 0.03
# A live experiment is assessed as feedback arrives, and not once a deck. That matters only near
# the stop. So past this progress, a batch is cut to this share of the rounds so far.
NEAR_STOP = 0.8
NEAR_STOP_SHARE = 0.0025


@dataclass(frozen=True, slots=True)
class Run:
    """How one simulated experiment ended, as `simulate` returns it.

    Attributes:
        rounds: The assignments made, whether or not their feedback came.
        decided: Whether it stopped within its budgets.
        leader: The decision, or else the last leader, in serving order.
        wrong: Whether it decided on an action that is more than epsilon worse than the best, or
            that had to be better than the baseline and is not. Rounding explains no such gap.
        spent: What the assignments cost, if the arms have costs.
        guarantee: How well founded its error rate was at the end.
        held_by: The warnings that held its decision back, if it ended that way.
    """

    rounds: int
    decided: bool
    leader: tuple[str, ...]
    wrong: bool
    spent: float | None = None
    guarantee: Guarantee = "proven"
    held_by: tuple[str, ...] = ()


def simulate(
    problem: Problem,
    means: Mapping[str, float],
    seed: int,
    *,
    sigmas: Sigmas = None,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
    intercept: float = 0.0,
    max_cost: float = math.inf,
) -> Run:
    """Run one experiment against simulated rewards, with the problem's own sampler and stop.

    Args:
        problem: The experiment's definition.
        means: The true mean of every arm in use, by name.
        seed: The same seed gives the same run.
        sigmas: The true standard deviation of one reward: one number, or one for each arm that
            has its own. It defaults to the declared `sigma`, or to the widest spread that a
            bounded range allows. A Gaussian without `sigma` needs it.
        delay: Feedback comes this many assignments late.
        loss: This share of the feedback never comes.
        max_rounds: The run ends here, undecided.
        intercept: With `feedback: total`, an action's mean reward is this plus its arms' `means`.
        max_cost: If the arms have costs, it also ends once this might not pay for another round.

    Returns:
        How the run ended.

    Raises:
        InvalidInput: If an arm is unknown, a mean or sigma is missing or out of range, or an option
            is out of range.
    """
    if delay < 0 or max_rounds < 0 or not max_cost >= 0 or not 0 <= loss < 1:
        raise InvalidInput(
            "delay, max_rounds and max_cost must be at least 0, and loss from 0 to below 1"
        )
    world = World(problem, means, sigmas, intercept)
    run, _ = play(
        world,
        seed,
        delay=delay,
        loss=loss,
        max_rounds=max_rounds,
        batch_share=BATCH_SHARE,
        max_cost=max_cost,
    )
    return run


def play(
    world: World,
    seed: int,
    *,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
    batch_share: float = 0.0,
    max_cost: float = math.inf,
) -> tuple[Run, State]:
    """Like `simulate`, in any `World`, and with the last state.

    `batch_share` asks for decks of that share of the rounds so far, which is quicker and coarser.
    """
    run = looks(world, seed, delay, loss, max_rounds, batch_share, max_cost=max_cost)
    assessment, state = next(
        (assessment, state)
        for assessment, state in run
        if assessment.stop
        or assessment.hold_is_final
        or not _room(world.problem, state, max_rounds, max_cost)
    )
    leader, decided = assessment.leader, assessment.stop
    wrong = decided and world.truth.is_wrong(world.problem.measured_mask(leader, "leader"))
    spent, standing = spent_in(world.problem, state), (assessment.guarantee, assessment.held_by)
    return Run(state.assigned, decided, leader, wrong, spent, *standing), state


def looks(
    world: World,
    seed: int,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
    batch_share: float = 0.0,
    search_budget: int = SEARCH_BUDGET,
    max_cost: float = math.inf,
    least_batch: int = 0,
) -> Iterator[tuple[Assessment, State]]:
    """The assessment and state after each batch, until a budget is spent.

    It asks for decks of `batch_share` of the rounds so far, and of `least_batch` rounds at least.
    """
    problem, rng = world.problem, np.random.default_rng(seed)
    state = start(problem, patient=True)
    in_flight: deque[tuple[int, Batch]] = deque()  # each with the assignment at which it arrives
    is_near = spent = False
    while not spent:
        wanted = NEAR_STOP_SHARE * state.assigned if is_near else state.remaining
        room = _room(problem, state, max_rounds, max_cost)
        batch, state = play_batch(world, state, wanted, room, loss, rng)
        assigned, spent = state.assigned, not _room(problem, state, max_rounds, max_cost)
        in_flight.append((assigned + delay, batch))
        while in_flight and (spent or in_flight[0][0] <= assigned):
            state = in_flight.popleft()[1].arrived(problem, state)
        demand = max(int(batch_share * assigned), least_batch)
        result = step(problem, state, rng, demand, search_budget)
        state, assessment = result.applied_to(problem, state), result.assessment
        is_near = assessment.progress > NEAR_STOP and not assessment.held_by
        yield assessment, state


def spent_in(problem: Problem, state: State) -> float | None:
    return None if problem.costs is None else float(problem.costs.measured @ state.counts.plays)


def _room(problem: Problem, state: State, max_rounds: int, max_cost: float) -> int:
    """How many more rounds both budgets allow."""
    if problem.costs is None or max_cost == math.inf:
        return max_rounds - state.assigned
    left = max_cost - float(problem.costs.measured @ state.counts.plays)
    return min(max_rounds - state.assigned, problem.costs.rounds_within(left))
