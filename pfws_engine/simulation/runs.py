"""Whole experiments against simulated rewards, a deck at a time."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.tally import Tally
from pfws_engine.loop import absorb, start, step
from pfws_engine.problem import Problem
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


@dataclass(frozen=True, slots=True, eq=False)
class _InFlight:
    """A batch of rounds whose feedback arrives once `due` assignments have been made."""

    due: int
    rounds: int
    played: Floats
    tally: Tally


def simulate(
    problem: Problem,
    means: Mapping[str, float],
    seed: int,
    *,
    sigmas: Sigmas = None,
    delay: int = 0,
    loss: float = 0.0,
    max_rounds: int = MAX_ROUNDS,
) -> Run:
    """Run one experiment against simulated rewards, with the problem's own sampler and stop.

    Args:
        problem: The experiment's definition.
        means: The true mean of every arm in use, by name.
        seed: The same seed gives the same run.
        sigmas: The true standard deviation of one reward: one number, or one for each arm. It
            defaults to the declared `sigma`, or to the widest spread that a bounded range allows.
            A Gaussian without `sigma` needs it.
        delay: Feedback comes this many assignments late.
        loss: This share of the feedback never comes.
        max_rounds: The run ends here, undecided.

    Returns:
        How the run ended.

    Raises:
        InvalidInput: If an arm is unknown, a mean or sigma is missing or out of range, or an option
            is out of range.
    """
    if delay < 0 or max_rounds < 0 or not 0 <= loss < 1:
        raise InvalidInput("delay and max_rounds must be at least 0, and loss from 0 to below 1")
    world = World(problem, means, sigmas)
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
    wrong = decided and world.truth.is_wrong(world.problem.mask(leader, "leader"))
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
    state = start(problem)
    in_flight: deque[_InFlight] = deque()
    progress, spent = 0.0, False
    while not spent:
        deck, cards = state.deck, int(state.deck.copies.sum())
        passes = deck.remaining // cards
        if progress > NEAR_STOP:
            passes = min(passes, math.ceil(NEAR_STOP_SHARE * state.issued / cards))
        times = deck.copies * passes
        if (room := max_rounds - state.issued) < passes * cards:
            times = rng.multinomial(room, deck.copies / deck.copies.sum())
        answered = rng.binomial(times, 1 - loss) if loss else times
        moments = world.rewards(deck, answered, state.issued, rng)
        tally = problem.rule.tally_type.of_moments(moments, problem.sampler.weights(deck))
        played = deck.plays(times, problem.size) if loss else moments.count
        issued = state.issued + int(times.sum())
        in_flight.append(_InFlight(issued + delay, int(answered.sum()), played, tally))

        pending, lost, spent = state.pending + played, state.lost, issued >= max_rounds
        while in_flight and (spent or in_flight[0].due <= issued):
            batch = in_flight.popleft()
            pending, lost = pending - batch.played, lost + batch.played - batch.tally.plain.count
            state = absorb(problem, state, batch.tally, batch.rounds)
        deck = replace(deck, remaining=deck.remaining - passes * cards)
        state = replace(state, issued=issued, pending=pending, lost=lost, deck=deck)
        result = step(problem, state, rng, int(batch_share * issued), search_budget)
        state, progress = result.applied_to(state), result.assessment.progress
        yield result.assessment, state
