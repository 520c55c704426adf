"""Each arm's mean and anytime interval, and what they say of whole actions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.estimation.moments import Moments
from pfws_engine.problem import Problem
from pfws_engine.state import State
from pfws_engine.structures import pairs


@dataclass(frozen=True, slots=True)
class ArmEstimate:
    """What is known of one arm, as `estimates` returns it.

    Attributes:
        name: The arm's name.
        count: How many rewards it has.
        mean: Its estimated mean, or None if it has no reward.
        lower: The lower bound of its confidence interval. None if there is too little data, or if
            the arm is in no action.
        upper: Likewise, the upper bound.
        allocation: The share of rounds with a reward for this arm, or None before any round.
    """

    name: str
    count: int
    mean: float | None
    lower: float | None
    upper: float | None
    allocation: float | None


@dataclass(frozen=True, slots=True, eq=False)
class ArmTotals:
    """What a recount of the rounds must give, for each of the definition's own arms.

    With `feedback: total`, every arm of an action is credited with the action's reward.

    Attributes:
        rewards: The unweighted moments of every reward that was observed.
        pending: How many rewards are awaited.
        lost: How many were given up on.
    """

    rewards: Moments
    pending: Floats
    lost: Floats


def estimates(problem: Problem, state: State) -> list[ArmEstimate]:
    """Estimate each arm's mean, with a confidence interval.

    With probability 1 - δ, all the intervals hold at all times. This δ is separate from the
    stop's, so intervals may overlap at the stop.

    With `feedback: total`, an arm has no mean of its own. Its figures are then those of the best
    action that holds it, by the data so far.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.

    Returns:
        An estimate for each arm, in the definition's order.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    state, measured = problem.checked(state), problem.measured
    rule, seen, model = problem.rule_for(state), state.tally.plain.count > 0, problem.model
    means, bounds = rule.means(state.tally), np.full((2, problem.size), np.nan)
    values, sets = measured.arm_values(means, np.where(seen, problem.direction * means, -np.inf))
    values = values.clip(model.low, model.high)
    if sets is not None:
        if problem.question.feedback == "arms":
            log_share = math.log(2 * problem.exploration.used.sum())
        else:
            log_share = math.log(2) + pairs.among_actions(measured.structure)
        for row, side in enumerate((1.0, -1.0)):
            signs, delta = np.full(measured.size, side), problem.question.delta
            limits = rule.lower_limits(state.tally, sets, signs, log_share, delta)
            bounds[row] = np.clip(side * np.minimum(limits, side * values), model.low, model.high)
    # Outside events can reward the other arms too, but no share of δ is set aside for them.
    lower, upper = np.where(problem.exploration.used, bounds, np.nan).tolist()
    return [
        ArmEstimate(
            name=name,
            count=count,
            mean=mean if count else None,
            lower=low if count and math.isfinite(low) else None,
            upper=high if count and math.isfinite(high) else None,
            allocation=count / state.rounds if state.rounds else None,
        )
        for name, count, mean, low, high in zip(
            problem.names, arm_counts(problem, state), values.tolist(), lower, upper, strict=True
        )
    ]


def arm_counts(problem: Problem, state: State) -> list[int]:
    """How many rewards each of the definition's own arms has had a part in."""
    return list(problem.measured.per_own_arm(state.tally.plain.count).astype(int).tolist())


def arm_totals(problem: Problem, state: State) -> ArmTotals:
    """The state's plain sums, which depend on neither the rule nor the order of arrival."""
    plain, measured = problem.checked(state).tally.plain, problem.measured
    arms, own = measured.memberships()
    between = Moments.of(problem.size, own, plain.mean[arms], plain.count[arms])
    squares = between.squares + measured.per_own_arm(plain.squares)
    return ArmTotals(
        Moments(between.count, between.mean, squares),
        measured.per_own_arm(state.pending),
        measured.per_own_arm(state.lost),
    )


def estimated_value(problem: Problem, state: State, action: Iterable[str]) -> float | None:
    """The action's value by the present means, or None if part of it has no reward."""
    state, arms = problem.checked(state), problem.measured_mask(action, "action")
    means = problem.rule_for(state).means(state.tally)
    return math.fsum(means[arms]) if state.tally.plain.count[arms].all() else None


def better_action(problem: Problem, state: State, action: Iterable[str]) -> tuple[str, ...] | None:
    """The best action by the present means, if it beats `action` by more than epsilon."""
    state, structure = problem.checked(state), problem.measured.structure
    scores = problem.direction * problem.rule_for(state).means(state.tally) * structure.contested
    best = structure.best(scores)
    lead = scores @ (1.0 * best - problem.measured_mask(action, "action"))
    return problem.answer(best) if lead > problem.question.epsilon else None
