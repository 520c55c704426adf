"""Whole experiments against simulated rewards, a deck at a time."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pfws_engine.errors import InvalidInput
from pfws_engine.loop import start, step
from pfws_engine.problem import Problem
from pfws_engine.simulation.batches import Batch, play_batch
from pfws_engine.simulation.world import Sigmas, World
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.stopping.base import SEARCH_BUDGET

MAX_ROUNDS = 10**9
# A live experiment is assessed as feedback arrives, and not once a deck. That matters only near
# the stop. So past this progress, a batch is cut to this share of the rounds so far.
NEAR_STOP = 0.8
NEAR_STOP_SHARE = 0.0025


@dataclass(frozen=True, slots=True)
class Run:
    """How one simulated experiment ended, as `simulate` returns it.

    Attributes:
        rounds: The assignments made, whether or not their feedback came.
        decided: Whether it stopped within `max_rounds`.
        leader: The decision, or else the last leader, in serving order.
        wrong: Whether it decided on an action that is more than epsilon worse than the best. A gap
            that rounding could explain does not count.
    """

    rounds: int
    decided: bool
    leader: tuple[str, ...]
    wrong: bool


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

    Returns:
        How the run ended.

    Raises:
        InvalidInput: If an arm is unknown, a mean or sigma is missing or out of range, or an option
            is out of range.
    """
    if delay < 0 or max_rounds < 0 or not 0 <= loss < 1:
        raise InvalidInput("delay and max_rounds must be at least 0, and loss from 0 to below 1")
    world = World(problem, means, sigmas, intercept)
    return play(world, seed, delay=delay, loss=loss, max_rounds=max_rounds)[0]


def play(
    world: World,
    seed: int,
    *,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
    batch_share: float = 0.0,
) -> tuple[Run, State]:
    """Like `simulate`, in any `World`, and with the last state.

    `batch_share` asks for decks of that share of the rounds so far, which is quicker and coarser.
    """
    assessment, state = next(
        (assessment, state)
        for assessment, state in looks(world, seed, delay, loss, max_rounds, batch_share)
        if assessment.stop or state.issued >= max_rounds
    )
    leader, decided = assessment.leader, assessment.stop
    wrong = decided and world.truth.is_wrong(world.problem.measured_mask(leader, "leader"))
    return Run(state.issued, decided, leader, wrong), state


def looks(
    world: World,
    seed: int,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
    batch_share: float = 0.0,
    search_budget: int = SEARCH_BUDGET,
) -> Iterator[tuple[Assessment, State]]:
    """The assessment and state after each batch, until `max_rounds` are spent."""
    problem, rng = world.problem, np.random.default_rng(seed)
    state = start(problem, patient=True)
    in_flight: deque[tuple[int, Batch]] = deque()  # each with the assignment at which it arrives
    progress, spent = 0.0, False
    while not spent:
        wanted = NEAR_STOP_SHARE * state.issued if progress > NEAR_STOP else state.deck.remaining
        batch, state = play_batch(world, state, wanted, max_rounds - state.issued, loss, rng)
        issued, spent = state.issued, state.issued >= max_rounds
        in_flight.append((issued + delay, batch))
        while in_flight and (spent or in_flight[0][0] <= issued):
            state = in_flight.popleft()[1].arrived(problem, state)
        result = step(problem, state, rng, int(batch_share * issued), search_budget)
        state, progress = result.applied_to(state), result.assessment.progress
        yield result.assessment, state
