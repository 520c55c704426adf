"""Giving up on rewards that will not come."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.core.arrays import Floats, times_each
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.feedback import Assignment
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.methods.randomised.ledger import Places


def abandon(
    problem: Problem,
    state: State,
    assignments: Sequence[Assignment],
    *,
    lost: bool = True,
    void: bool = False,
    observed: Sequence[Collection[str]] | None = None,
) -> State:
    """End assignments that will not get all their rewards.

    The randomised rule leaves those rewards out. Its stop is `proven` only if it would also hold
    with each of them at its worst, unless they are void.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assignments: As `assign` returned them. Abandon each only once.
        lost: True if they were played and their rewards went missing, which `diagnose` watches.
            False if they were never shown.
        void: Set it if the clock alone chose them, as for all the rounds of an outage, and none of
            those could have been observed yet. They are then as if never assigned. To void only
            those still on their way would drop the slow rewards.
        observed: For each assignment, the arms that are not to be given up on, if there are any.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, `observed` has another length, or the state belongs to
            another problem.
    """
    problem = problem.as_started(state)
    if observed is not None and len(observed) != len(assignments):
        raise InvalidInput("observed must have one entry for each assignment")
    ended, rows, are_whole = [], [], []
    for assignment, known in zip(assignments, observed or [()] * len(assignments), strict=True):
        missing = [name for name in assignment.action if name not in known]
        if missing or not assignment.action:  # where actions are listed, even that has a reward
            ended.append(assignment)
            rows.append(dict.fromkeys(_measured(problem, missing, "action"), 0.0))
            are_whole.append(len(missing) == len(assignment.action))
    if not ended:
        return state
    rounds, places, is_lost = Rounds.of(rows, are_whole), Places.of(ended), lost and not void
    arrivals, randomised = state.arrivals, state.randomised
    if not is_lost:  # they were never due, so `diagnose` must not miss them
        arrivals = arrivals.without(rounds.expand(places.numbers), rounds.arms)
    if randomised is not None:
        rule, is_void = problem.randomised, rounds.are_whole & void
        randomised = rule.after_voiding(randomised, rounds.only(is_void), places.only(is_void))
        randomised = rule.after_losses(randomised, rounds.only(~is_void), places.only(~is_void))
    state = replace(state, arrivals=arrivals, randomised=randomised)
    return _no_longer_pending(problem, state, rounds.plays(problem.measured.size), is_lost)


def release(problem: Problem, state: State, arms: Iterable[str], *, lost: bool = True) -> State:
    """Stop waiting for some rewards, without saying of which assignments.

    Prefer `abandon`: the randomised rule has to wait to learn which rounds these were.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        arms: An arm's name for each reward that will not come. Names may repeat. Where actions are
            listed, they must be one action's.
        lost: True if the arms were played and their rewards went missing, which `diagnose`
            watches. False if they were never played.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, or the state belongs to another problem.
    """
    problem, names = problem.as_started(state), list(arms)
    if not names:
        return state
    released = times_each(_measured(problem, names, "release"), problem.measured.size)
    return _no_longer_pending(problem, state, released, lost)


def forget_lost(problem: Problem, state: State, arms: Iterable[str]) -> State:
    """Undo the loss of one round of the action `arms`, which turns out never to have been shown.

    To the randomised rule, its rewards are missing all the same.
    """
    problem = problem.as_started(state)
    forgotten = times_each(_measured(problem, arms, "arms"), problem.measured.size)
    lost = np.maximum(state.counts.lost - forgotten, 0)
    return replace(state, counts=replace(state.counts, lost=lost))


def _measured(problem: Problem, names: Iterable[str], where: str) -> tuple[int, ...]:
    return problem.measured.of(problem.positions(names, where))


def _no_longer_pending(problem: Problem, state: State, rewards: Floats, lost: bool) -> State:
    pending = np.maximum(state.counts.pending - rewards, 0)
    counts = replace(state.counts, pending=pending, lost=state.counts.lost + lost * rewards)
    randomised = state.randomised and problem.randomised.settled(state.randomised, counts)
    return replace(state, revision=state.revision + 1, counts=counts, randomised=randomised)
