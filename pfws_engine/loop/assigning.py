"""Handing out actions."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pfws_engine.arrays import Mask
from pfws_engine.errors import NoActionLeft
from pfws_engine.feedback import Assignment
from pfws_engine.loop.counts import restricted_rounds, times_each
from pfws_engine.loop.stepping import step
from pfws_engine.problem import Problem
from pfws_engine.sampling.horizon import SHORTEST_FOR_VISITORS
from pfws_engine.state import State
from pfws_engine.substitution import barred_by, redrawn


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
        exclude: Arms that cannot be shown in these rounds. The sampler's choice gets others in
            their place, at random. The randomised rule leaves such rounds out of its evidence.

    Returns:
        The assignments, and the new state.

    Raises:
        InvalidInput: If `exclude` has an unknown arm or leaves no action, or the state belongs to
            another problem.
    """
    state = problem.checked(state)
    assignments: list[Assignment] = []
    while (wanted := count - len(assignments)) > 0:
        if state.needs_step:
            demand = max(wanted, SHORTEST_FOR_VISITORS)
            state = step(problem, state, rng, demand, budget=0).applied_to(state)
        dealt, state = deal(problem, state, rng, min(wanted, state.deck.remaining), exclude=exclude)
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
    """Like `assign`, but always from the state's deck, even if a new one is due. It is quick."""
    state = problem.checked(state)
    if exclude and (barred := barred_by(problem, exclude)).any():
        return _deal_restricted(problem, state, rng, count, barred)
    actions, deck = state.deck.deal(count, rng)
    names, shown, per_arm = problem.names, problem.measured.shown, problem.sampler.weights(deck)
    weight_of = None if per_arm is None else per_arm.tolist()
    assignments: list[Assignment] = []
    for number, action in enumerate(actions, start=state.issued):
        measured, own = shown(action, rng)
        weights = None if weight_of is None else tuple([weight_of[arm] for arm in measured])
        assignments.append(Assignment(tuple([names[arm] for arm in own]), weights, number))
    return assignments, replace(
        state,
        issued=state.issued + count,
        tally=problem.rule_for(state).after_dealing(state.tally, count, per_arm),
        pending=state.pending + times_each(problem, [arm for arms in actions for arm in arms]),
        deck=deck,
        arrivals=state.arrivals.after_assigning(state.issued, actions),
    )


def _deal_restricted(
    problem: Problem, state: State, rng: np.random.Generator, count: int, barred: Mask
) -> tuple[list[Assignment], State]:
    """They get no number, so that the rounds with known chances stay an unbroken sequence."""
    if not problem.exploration.allows(barred):
        raise NoActionLeft("exclude: every action holds an excluded arm")
    dealt, deck = state.deck.deal(count, rng)
    actions = [redrawn(problem, action, barred, rng) for action in dealt]
    shown = (problem.measured.shown(action, rng)[1] for action in actions)
    names, before = problem.names, restricted_rounds(state)
    assignments = [Assignment(tuple(names[arm] for arm in own), restricted=True) for own in shown]
    return assignments, replace(
        state,
        pending=state.pending + times_each(problem, [arm for arms in actions for arm in arms]),
        deck=deck,
        restricted=replace(before, assigned=before.assigned + count),
    )
