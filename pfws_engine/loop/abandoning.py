"""Giving up on rewards that will not come."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.errors import InvalidInput
from pfws_engine.feedback import Assignment
from pfws_engine.loop.counts import RESTRICTED, assignment_number, times_each
from pfws_engine.loop.observing import with_tally
from pfws_engine.problem import Problem
from pfws_engine.state import State


def abandon(
    problem: Problem,
    state: State,
    assignments: Sequence[Assignment],
    *,
    lost: bool = True,
    observed: Sequence[Collection[str]] | None = None,
) -> State:
    """End assignments that will not get all their rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assignments: As `assign` returned them. Abandon each only once.
        lost: True if they were played and their rewards went missing, which `diagnose` watches,
            and which makes the randomised rule's guarantee conditional. False if they were never
            played, or are void for a reason that has nothing to do with action or outcome.
        observed: For each assignment, the arms whose rewards were given to `observe`, if any were.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, `observed` has another length, or the state belongs to
            another problem.
    """
    state = problem.checked(state)
    if observed is not None and len(observed) != len(assignments):
        raise InvalidInput("observed must have one entry for each assignment")
    arms: list[int] = []
    numbers, parts, sizes = [], [], []
    for assignment, known in zip(assignments, observed or [()] * len(assignments), strict=True):
        missing = [name for name in assignment.action if name not in known]
        if missing or not known:
            arms += (own := problem.measured.of(problem.positions(missing, "action")))
            sizes.append(len(own))
            numbers.append(assignment_number(assignment))
            parts.append(len(missing) / len(assignment.action) if known else 1.0)
    if numbers and not lost:
        state = _excused(problem, state, np.repeat(numbers, sizes), np.repeat(parts, sizes), arms)
    return _abandoned(problem, state, arms, numbers, parts, lost)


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
    state, own = problem.checked(state), problem.positions(arms, "release")
    return _abandoned(problem, state, own and problem.measured.of(own), [], [], lost)


def skip(problem: Problem, state: State, assignment: Assignment, arms: Sequence[str]) -> State:
    """Stop waiting for some of an assignment's arms, which were not shown.

    Their chances at the draw were then not the real ones, so the randomised rule's guarantee
    becomes conditional.
    """
    positions, number = problem.positions(arms, "arms"), assignment_number(assignment)
    share = len(positions) / len(assignment.action)
    skipped = _abandoned(problem, state, positions, [number], [share], lost=True)
    numbers, parts = np.full(len(positions), number), np.full(len(positions), share)
    return _excused(problem, replace(skipped, lost=state.lost), numbers, parts, positions)


def forget_lost(problem: Problem, state: State, arms: Iterable[str]) -> State:
    """Undo the loss of one round of the action `arms`, which turns out never to have been played.

    A guarantee that the loss made conditional stays so.
    """
    forgotten = times_each(problem, problem.measured.of(problem.positions(arms, "arms")))
    return replace(state, lost=np.maximum(state.lost - forgotten, 0))


def _excused(
    problem: Problem, state: State, numbers: Ints, parts: Floats, arms: Sequence[int]
) -> State:
    """The state in which these rewards were never due, so that `diagnose` does not miss them.

    The randomised rule is biased if some arms lack their reward more often, whatever the reason. So
    there, only whole rounds are excused.
    """
    excused = parts == 1 if problem.measured.is_randomised else np.ones(len(arms), dtype=bool)
    arm_of = np.array(arms, dtype=np.intp)
    return replace(state, arrivals=state.arrivals.without(numbers[excused], arm_of[excused]))


def _abandoned(
    problem: Problem,
    state: State,
    arms: Sequence[int],
    numbers: list[int],
    parts: list[float],
    lost: bool,
) -> State:
    """The state without one reward of each of `arms`: the share `parts[i]` of `numbers[i]`."""
    if not arms and not numbers:
        return state
    released = times_each(problem, arms)
    tally, number_of = state.tally, np.array(numbers, dtype=np.intp)
    if not numbers or (number_of != RESTRICTED).any():  # the others are in no rule's sequence
        tally = problem.rule_for(state).after_abandoning(tally, number_of, np.array(parts), lost)
    pending = np.maximum(state.pending - released, 0)
    return with_tally(
        problem, replace(state, pending=pending, lost=state.lost + lost * released), tally
    )
