"""Counting rewards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.core.arrays import Mask, as_action
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.feedback import Feedback
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import judging_any_log, leaving_pooled_if_due
from pfws_engine.loop.state import State
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.randomised.ledger import Places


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
            wrong form, the randomised rule gets a reward that its assignment cannot have earned,
            or the state belongs to another problem. Then nothing is counted.
    """
    problem = problem.as_started(state)
    read = [(item, row) for item in feedback if (row := measured_rewards(problem, state, item))]
    if not read:
        return state
    feedback = [item for item, _ in read]
    rounds = Rounds.of([row for _, row in read], [is_whole(item) for item in feedback])
    is_assigned = np.array([item.assignment is not None for item in feedback])
    is_late = np.array([item.late for item in feedback]) & is_assigned
    places = Places.of([item.assignment for item in feedback if item.assignment is not None])
    own, size = rounds.only(is_assigned), problem.measured.size

    counts = _with_rewards(state.counts, rounds, is_assigned, places)
    recovered = rounds.only(is_late).plays(size) if is_late.any() else 0.0
    counts = replace(
        counts,
        rounds=counts.rounds + sum(not item.continued for item in feedback),
        pending=np.maximum(counts.pending - own.plays(size) + recovered, 0),
        lost=np.maximum(counts.lost - recovered, 0),
    )
    state = replace(
        state,
        revision=state.revision + 1,
        counts=counts,
        copies=state.copies.after(item.rewards.values() for item in feedback),
        arrivals=state.arrivals.after_arrival(own.expand(places.numbers), own.arms),
    )
    if not is_assigned.all():
        state = judging_any_log(problem, state)
    pooled, randomised = state.pooled, state.randomised
    if pooled is not None:
        pooled = problem.pooled.after_rounds(pooled, counts, rounds, _earlier(problem, feedback))
    if randomised is not None and len(own):
        rule = problem.randomised
        if (late := is_late[is_assigned]).any():
            randomised = rule.after_losses(randomised, own.only(late), places.only(late), sign=-1)
        randomised = rule.after_rewards(randomised, counts, own, places)
    return leaving_pooled_if_due(problem, replace(state, pooled=pooled, randomised=randomised))


def observe_sums(problem: Problem, state: State, rewards: Moments, rounds: int) -> State:
    """Like `observe`, for `rounds` outside rounds whose `rewards` come added up for each arm.

    Raises:
        InvalidInput: With `feedback: total`, or if the state belongs to another problem.
    """
    problem = problem.as_started(state)
    if problem.question.feedback == "total":
        raise InvalidInput("a log of each arm's rewards does not suit feedback: total")
    counts = state.counts
    counts = replace(
        counts,
        rounds=counts.rounds + rounds,
        rewards=counts.rewards + rewards,
        outside=rewards if counts.outside is None else counts.outside + rewards,
    )
    state = judging_any_log(problem, replace(state, revision=state.revision + 1, counts=counts))
    pooled = state.pooled and problem.pooled.after_sums(state.pooled, counts)
    return leaving_pooled_if_due(problem, replace(state, pooled=pooled))


def measured_rewards(problem: Problem, state: State, item: Feedback) -> dict[int, float]:
    """The rewards of some feedback as they will count, by measured arm."""
    admitted, index, assignment = problem.admit(item.rewards), problem.index, item.assignment
    if assignment is not None and state.randomised is not None:
        if assignment.number >= state.counts.assigned:
            raise InvalidInput(
                "this state has not made that assignment; go on with the state that assign returned"
            )
        if foreign := admitted.keys() - assignment.action:
            raise InvalidInput(f"the assignment does not hold {quoted(sorted(foreign))}")
    if item.reward is None:
        return {index[name]: reward for name, reward in admitted.items()}
    reward = problem.admit_total(item.reward)
    if assignment is not None:
        arms = problem.measured.of(problem.positions(assignment.action, "action"))
    elif item.action is not None:
        arms = as_action(problem.action_mask(item.action, "action"))
    else:
        raise InvalidInput("a total reward needs its assignment, or else the action that earned it")
    return dict.fromkeys(arms, reward)


def is_whole(item: Feedback) -> bool:
    if item.assignment is None:
        return False
    return item.reward is not None or len(item.rewards) == len(item.assignment.action)


def _earlier(problem: Problem, feedback: Sequence[Feedback]) -> Rounds | None:
    if not any(item.earlier for item in feedback):
        return None
    admitted = (problem.admit(item.earlier) for item in feedback)
    return Rounds.of([{problem.index[name]: one[name] for name in one} for one in admitted])


def _with_rewards(counts: Counts, rounds: Rounds, is_assigned: Mask, places: Places) -> Counts:
    """Outside and restricted rewards are also kept apart, to be compared with the others."""
    size, outside, restricted = len(counts.pending), counts.outside, counts.restricted
    if not is_assigned.all():
        added = rounds.only(~is_assigned).moments(size)
        outside = added if outside is None else outside + added
    is_restricted = np.array([one is not None for one in places.exclusions], dtype=bool)
    if restricted is not None and is_restricted.any():
        added = rounds.only(is_assigned).only(is_restricted).moments(size)
        restricted = replace(restricted, rewards=restricted.rewards + added)
    rewards = counts.rewards + rounds.moments(size)
    return replace(counts, rewards=rewards, outside=outside, restricted=restricted)
