"""Handing out actions."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.feedback import Assignment
from pfws_engine.loop.dealing import Hand, barred_of, choice_of
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import step
from pfws_engine.methods.horizon import SHORTEST_FOR_VISITORS

MAX_OFFSET = 2 * limits.MAX_MAGNITUDE  # the widest range of rewards


def assign(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    count: int = 1,
    *,
    exclude: Collection[str] = (),
    offsets: Sequence[float] = (),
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
        offsets: For each assignment, how far its rewards are likely to be above the average, as by
            `fit_predictor`. Any guess is valid if it rests only on what is known before the draw.

    Returns:
        The assignments, and the new state.

    Raises:
        InvalidInput: If `exclude` has an unknown arm or leaves no action, `offsets` has another
            length or a number that is not finite, or the state belongs to another problem.
    """
    problem = problem.as_started(state)
    barred = barred_of(problem, exclude)
    offsets = [float(offset) for offset in offsets]
    if offsets and (len(offsets) != count or not all(abs(c) <= MAX_OFFSET for c in offsets)):
        raise InvalidInput(f"offsets must be {count} numbers within ±{MAX_OFFSET:g}")
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.needs_step:
            demand = max(wanted, SHORTEST_FOR_VISITORS)
            state = step(problem, state, rng, demand, budget=0).applied_to(problem, state)
        hand = Hand.drawn(problem, choice_of(state), barred, min(wanted, state.remaining), rng)
        hand = replace(hand, offsets=offsets[len(assignments) :][: len(hand.actions)])
        assignments += hand.named(problem, itertools.count(state.assigned), rng)
        arrivals = state.arrivals.after_assigning(state.assigned, hand.actions)
        state = replace(hand.recorded_in(problem, state), arrivals=arrivals)
    return assignments, state
