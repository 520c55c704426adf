"""Handing out actions."""

import itertools
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pfws_engine.core.feedback import Assignment
from pfws_engine.loop.dealing import Hand, barred_of, choice_of
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import step
from pfws_engine.methods.horizon import SHORTEST_FOR_VISITORS


def assign(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    count: int = 1,
    *,
    exclude: Collection[str] = (),
) -> tuple[list[Assignment], State]:
    """Choose the next actions to play.

    Their rewards are pending until they are observed or abandoned. There is no need to wait for
    feedback before asking for more.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        rng: The only source of randomness.
        count: How many assignments to make.
        exclude: Arms that cannot be shown in these rounds. Others take their place, at random.

    Returns:
        The assignments, and the new state.

    Raises:
        InvalidInput: If `exclude` has an unknown arm or leaves no action, or the state belongs to
            another problem.
    """
    problem = problem.as_started(state)
    barred = barred_of(problem, exclude)
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.needs_step:
            demand = max(wanted, SHORTEST_FOR_VISITORS)
            state = step(problem, state, rng, demand, budget=0).applied_to(problem, state)
        hand = Hand.drawn(problem, choice_of(state), barred, min(wanted, state.remaining), rng)
        assignments += hand.named(problem, itertools.count(state.assigned), rng)
        arrivals = state.arrivals.after_assigning(state.assigned, hand.actions)
        state = replace(hand.recorded_in(problem, state), arrivals=arrivals)
    return assignments, state
