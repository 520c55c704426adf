"""Counting rewards."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask, as_action
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.feedback import Feedback
from pfws_engine.loop.counts import (
    OUTSIDE,
    RESTRICTED,
    UNNUMBERED,
    assignment_number,
    restricted_rounds,
    times_each,
)
from pfws_engine.problem import Problem
from pfws_engine.state import State


def observe(problem: Problem, state: State, feedback: Sequence[Feedback]) -> State:
    """Count rewards.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        feedback: The rewards, by round. Give each reward once: a repeat counts as new evidence.

    Returns:
        The new state.

    Raises:
        InvalidInput: If an arm is unknown, a reward does not fit the reward model or is in the
            wrong form, a seasonal or factorial experiment's reward is not of its own assignment,
            or the state belongs to another problem. Then nothing is counted.
    """
    state, rounds = problem.checked(state), 0
    arms: list[int] = []
    rewards: list[float] = []
    awaited: list[int] = []
    recovered: list[int] = []
    numbers: list[int] = []  # of each reward's assignment
    for item in feedback:
        positions, admitted = _read(problem, item)
        arms += positions
        rewards += admitted
        rounds += bool(positions) and not item.continued
        numbers += [assignment_number(item.assignment)] * len(positions)
        if item.assignment is not None:
            (recovered if item.late else awaited).extend(positions)
    arm_of, reward_of, number_of = (
        np.array(arms, dtype=np.intp),
        np.array(rewards),
        np.array(numbers, dtype=np.intp),
    )
    tally = problem.rule_for(state).after_rewards(state.tally, arm_of, reward_of, feedback)
    if number_of.min(initial=0) < UNNUMBERED:
        state = _noting_sources(state, number_of, arm_of, reward_of)
    state = replace(
        state,
        pending=np.maximum(state.pending - times_each(problem, awaited), 0),
        lost=np.maximum(state.lost - times_each(problem, recovered), 0)
        if recovered
        else state.lost,
        copies=state.copies.after(item.rewards.values() for item in feedback),
        arrivals=state.arrivals.after_arrival(number_of, arm_of),
    )
    return with_tally(problem, state, tally, rounds)


def absorb(problem: Problem, state: State, tally: Tally, rounds: int) -> State:
    """Count `rounds` rounds whose rewards are already tallied. It leaves `pending` as it is."""
    state = problem.checked(state)
    return with_tally(problem, state, state.tally + tally, rounds)


def with_tally(problem: Problem, state: State, tally: Tally, rounds: int = 0) -> State:
    """The state with a new tally, which holds `rounds` more rounds. `pending` must be current."""
    rule, rounds, drift = problem.rule_for(state), state.rounds + rounds, state.drift
    if not state.pending.any():
        tally = rule.with_nothing_awaited(tally)
    if not rule.allows_drift:
        drift = drift.after(tally.plain, rounds, problem.correlated_arms)
    return replace(state, tally=tally, rounds=rounds, drift=drift)


def _read(problem: Problem, item: Feedback) -> tuple[Sequence[int], Iterable[float]]:
    """The measured arms that some feedback rewards, and their rewards as they will count."""
    admitted, index = problem.admit(item.rewards), problem.index
    if item.reward is None:
        return [index[name] for name in admitted], admitted.values()
    reward = problem.admit_total(item.reward)
    if item.assignment is not None:
        arms = problem.measured.of(problem.positions(item.assignment.action, "action"))
    elif item.action is not None:
        arms = as_action(problem.action_mask(item.action, "action"))
    else:
        raise InvalidInput("a total reward needs its assignment, or else the action that earned it")
    return arms, [reward] * len(arms)


def _noting_sources(state: State, numbers: Ints, arms: Ints, rewards: Floats) -> State:
    """Outside and restricted rewards are also kept apart, to be compared with the others."""

    def moments(chosen: Mask) -> Moments:
        return Moments.of(len(state.pending), arms[chosen], rewards[chosen], np.ones(chosen.sum()))

    if (chosen := numbers == OUTSIDE).any():
        added = moments(chosen)
        state = replace(state, outside=added if state.outside is None else state.outside + added)
    if (chosen := numbers == RESTRICTED).any():
        before = restricted_rounds(state)
        state = replace(state, restricted=replace(before, rewards=before.rewards + moments(chosen)))
    return state
