"""Changing the arms or the tolerance in mid-run, with the data kept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pfws_engine.core.errors import InvalidInput
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import leaving_pooled_if_due
from pfws_engine.loop.state import State

Actions = Sequence[Sequence[str]]


def add_arms(
    problem: Problem,
    state: State,
    arms: Sequence[str | Mapping[str, Any]],
    *,
    actions: Actions = (),
    exploration_actions: Actions = (),
    baseline: Sequence[str] | None = None,
) -> tuple[Problem, State]:
    """Add arms. The rewards so far stay, and so do open assignments.

    You may choose them after looking at the data. The stop then needs more evidence: see "When arms
    change" in docs/internals/stopping.md.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        arms: The new arms, as a definition gives them.
        actions: The new actions, if `structure` is explicit. With these, `arms` may be empty.
        exploration_actions: Likewise, if `exploration` is explicit.
        baseline: A new baseline. It is needed if the old one is no longer an action.

    Returns:
        The problem and the state to go on with.

    Raises:
        InvalidInput: If a name is taken, the arms do not fit the structure or a limit, the
            structure is an `Oracle`, or the state belongs to another problem.
    """
    if not (arms or actions):
        raise InvalidInput("give the arms or actions to add")
    change = {"add": [*arms], "actions": [[*action] for action in actions]}
    return _changed(problem, state, change, exploration_actions, baseline)


def retire_arms(
    problem: Problem,
    state: State,
    arms: Sequence[str],
    *,
    exploration_actions: Actions = (),
    baseline: Sequence[str] | None = None,
) -> tuple[Problem, State]:
    """Retire arms for good, and with them every action that holds one.

    Their rewards stay, and open assignments that hold them still count. While only one action is
    left, there is no stop.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        arms: Their names.
        exploration_actions: If `exploration` is explicit, actions to play the other arms with.
        baseline: A new baseline. It is needed if the old one holds one of the arms.

    Returns:
        The problem and the state to go on with.

    Raises:
        InvalidInput: If an arm is unknown or retired already, no action would be left, the baseline
            would hold a retired arm, or the state belongs to another problem.
    """
    if not arms:
        raise InvalidInput("give the arms to retire")
    return _changed(problem, state, {"retire": [*arms]}, exploration_actions, baseline)


def set_tolerance(
    problem: Problem,
    state: State,
    *,
    epsilon: float | None = None,
    relative_epsilon: float | None = None,
    baseline: Sequence[str] | None = None,
) -> tuple[Problem, State]:
    """Give a running experiment another tolerance. The rewards so far stay.

    You may choose it after looking at the data. A first tolerance among three actions or more, or a
    new baseline, makes the stop need more evidence: see "Ties" in docs/internals/stopping.md.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        epsilon: The tolerance, in the reward's units.
        relative_epsilon: Or else as a share of the baseline's value.
        baseline: A new baseline.

    Returns:
        The problem and the state to go on with.

    Raises:
        InvalidInput: If both tolerances are given, a relative one has no baseline, or the state
            belongs to another problem.
    """
    change = {"epsilon": epsilon, "relative_epsilon": relative_epsilon}
    return _changed(problem, state, change, (), baseline)


def carry_over(problem: Problem, changed: Problem, state: State) -> State:
    """The state of `problem`, for the same problem with one more change. It is quick."""
    started = problem.as_started(state)
    if started.is_factorial != changed.is_factorial:  # the definition leaves that to the state
        changed = started.with_change(changed.history[-1])
    if not changed.history[-1].alters_arms:
        return replace(state, changes=len(changed.history), revision=state.revision + 1)
    size, change = changed.measured.size, changed.history[-1]
    counts, randomised = state.counts.after_change(size, change.is_addition), state.randomised
    if randomised is not None:
        randomised = changed.randomised.after_change(randomised, counts, change.widens_choice)
    carried = replace(
        state,
        arms=changed.names,
        form=changed.measured.form,
        changes=len(changed.history),
        retired=changed.retired,
        revision=state.revision + 1,
        counts=counts,
        pooled=state.pooled and changed.pooled.after_change(state.pooled),
        randomised=randomised,
        candidates=(),
        arrivals=state.arrivals.padded(size),
    )
    return leaving_pooled_if_due(changed, carried)  # with smaller actions, a log may be outgrown


def _changed(
    problem: Problem,
    state: State,
    change: dict[str, Any],
    exploration_actions: Actions,
    baseline: Sequence[str] | None,
) -> tuple[Problem, State]:
    change["exploration_actions"] = [[*action] for action in exploration_actions]
    change["baseline"] = None if baseline is None else [*baseline]
    changed = problem.as_started(state).with_change(change)
    return changed, carry_over(problem, changed, state)
