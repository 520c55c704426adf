"""Handing out actions."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from itertools import chain

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Mask, ratio, times_each
from pfws_engine.core.errors import NoActionLeft
from pfws_engine.core.feedback import Assignment
from pfws_engine.core.moments import Moments
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import step
from pfws_engine.loop.substitution import barred_by, redrawn
from pfws_engine.methods.counts import Restricted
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
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.needs_step:
            demand = max(wanted, SHORTEST_FOR_VISITORS)
            state = step(problem, state, rng, demand, budget=0).applied_to(problem, state)
        dealt, state = deal(problem, state, rng, min(wanted, state.remaining), exclude=exclude)
        assignments += dealt
    return assignments, state


def deal(
    problem: Problem,
    state: State,
    rng: np.random.Generator,
    count: int,
    *,
    exclude: Collection[str] = (),
) -> tuple[list[Assignment], State]:
    """Like `assign`, but by the sampler's last choice even if another is due, and so quickly."""
    problem = problem.as_started(state)
    barred = barred_by(problem, exclude) if exclude else None
    if barred is not None and not barred.any():
        barred = None
    if barred is not None and not problem.exploration.allows(barred):
        raise NoActionLeft("exclude: every action holds an excluded arm")
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        draw = _from_deck if state.randomised is None else _from_lottery
        actions, chances, state = draw(problem, state, rng, wanted, barred)
        assignments += _named(problem, actions, chances, state.assigned, barred, rng)
        state = _awaiting(state, actions, is_restricted=barred is not None)
    return assignments, state


def _from_deck(
    problem: Problem, state: State, rng: np.random.Generator, count: int, barred: Mask | None
) -> tuple[list[Action], Floats | None, State]:
    assert state.pooled is not None
    actions, deck = state.pooled.deck.deal(count, rng)
    if barred is not None:
        actions = [redrawn(problem, action, barred, rng) for action in actions]
    return actions, None, replace(state, pooled=replace(state.pooled, deck=deck))


def _from_lottery(
    problem: Problem, state: State, rng: np.random.Generator, count: int, barred: Mask | None
) -> tuple[list[Action], Floats | None, State]:
    """As many draws as the epoch has room for, with each arm's chance if that is known."""
    assert state.randomised is not None
    rule, size = problem.randomised, problem.measured.size
    randomised, room = rule.before_draws(state.randomised, state.counts)
    count, whole = min(count, room), randomised.lottery
    lottery = whole if barred is None else whole.without(problem.measured.holding(barred))
    actions = (lottery or whole).draw(count, rng)
    chances = None if lottery is None else lottery.chances(size)
    if lottery is None and barred is not None:
        actions = [redrawn(problem, action, barred, rng) for action in actions]
    plays = times_each(chain(*actions), size)
    randomised = rule.after_draws(randomised, count, plays, _digest(barred), chances)
    return actions, chances, replace(state, randomised=randomised)


def _named(
    problem: Problem,
    actions: list[Action],
    chances: Floats | None,
    first_number: int,
    barred: Mask | None,
    rng: np.random.Generator,
) -> list[Assignment]:
    names, shown, exclusion = problem.names, problem.measured.shown, _digest(barred)
    weight_of = None if chances is None else ratio(np.ones(len(chances)), chances).tolist()
    assignments = []
    for number, action in enumerate(actions, start=first_number):
        measured, own = shown(action, rng)
        weights = None if weight_of is None else tuple([weight_of[arm] for arm in measured])
        assignments.append(
            Assignment(tuple([names[arm] for arm in own]), weights, number, exclusion)
        )
    return assignments


def _awaiting(state: State, actions: list[Action], is_restricted: bool) -> State:
    counts, size = state.counts, len(state.counts.pending)
    restricted = counts.restricted
    if is_restricted:
        restricted = restricted or Restricted(0, Moments.empty(size))
        restricted = replace(restricted, assigned=restricted.assigned + len(actions))
    return replace(
        state,
        arrivals=state.arrivals.after_assigning(counts.assigned, actions),
        counts=replace(
            counts,
            assigned=counts.assigned + len(actions),
            pending=counts.pending + times_each(chain(*actions), size),
            restricted=restricted,
        ),
    )


def _digest(barred: Mask | None) -> int | None:
    """Six bytes, which a JSON number holds exactly."""
    if barred is None:
        return None
    arms = barred.nonzero()[0].astype("<i4").tobytes()
    return int.from_bytes(hashlib.blake2b(arms, digest_size=6).digest())
