"""Each arm's mean and anytime interval, and what they say of whole actions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats
from pfws_engine.core.moments import Moments
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.state import State
from pfws_engine.methods import base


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
    action that holds it, by the data so far. Under the randomised rule, a mean is the average over
    the run, and a retired arm has the plain mean of its rounds, with no interval.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.

    Returns:
        An estimate for each arm, in the definition's order.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    problem = problem.as_started(state)
    analysis, measured, model = analysis_of(problem, state), problem.measured, problem.model
    seen = state.counts.rewards.count > 0
    means, bounds = analysis.means, np.full((2, problem.size), np.nan)
    values, sets = measured.arm_values(means, np.where(seen, problem.direction * means, -np.inf))
    values = values.clip(model.low, model.high)
    if sets is not None:
        if problem.question.feedback == "arms":
            log_share = analysis.shares.of_arm(int(problem.exploration.used.sum()))
        else:
            log_share = math.log(2) + analysis.shares.of_action(int(sets.sizes.max()))
        for row, side in enumerate((1.0, -1.0)):
            signs, delta = np.full(measured.size, side), problem.question.delta
            limits = analysis.lower_limits(sets, signs, log_share, delta)
            bounds[row] = np.clip(side * np.minimum(limits, side * values), model.low, model.high)
    # Outside events can reward the other arms too, but no share of δ is set aside for them.
    has_limits = measured.per_own_arm(analysis.comparable.astype(float)) > 0
    if not has_limits.all():
        values = np.where(has_limits, values, arm_totals(problem, state).rewards.mean)
    lower, upper = np.where(has_limits, bounds, np.nan).tolist()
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
    counts = problem.as_started(state).measured.per_own_arm(state.counts.rewards.count)
    return list(counts.astype(int).tolist())


def arm_totals(problem: Problem, state: State) -> ArmTotals:
    """The state's plain sums, which depend on neither the rule nor the order of arrival."""
    plain, measured = state.counts.rewards, problem.as_started(state).measured
    arms, own = measured.memberships()
    between = Moments.of(problem.size, own, plain.mean[arms], plain.count[arms])
    squares = between.squares + measured.per_own_arm(plain.squares)
    return ArmTotals(
        Moments(between.count, between.mean, squares),
        measured.per_own_arm(state.counts.pending),
        measured.per_own_arm(state.counts.lost),
    )


def estimated_value(problem: Problem, state: State, action: Iterable[str]) -> float | None:
    """The action's value by the present means, or None if part of it has no reward."""
    problem = problem.as_started(state)
    arms, means = problem.measured_mask(action, "action"), analysis_of(problem, state).means
    return math.fsum(means[arms]) if state.counts.rewards.count[arms].all() else None


def ranking(problem: Problem, state: State) -> Floats:
    """Over the measured arms: weights by which the best action is about the leader.

    An arm with no reward counts as the worst one seen.
    """
    problem = problem.as_started(state)
    scores = problem.direction * analysis_of(problem, state).means
    return base.ranking(problem.measured.structure, scores, state.counts.rewards.count > 0)


def better_action(
    problem: Problem, state: State, action: Iterable[str], epsilon: float
) -> tuple[str, ...] | None:
    """The best action by the present means, if it beats `action` by more than epsilon."""
    problem = problem.as_started(state)
    structure, own = problem.measured.structure, problem.measured_mask(action, "action")
    if (own & ~structure.used).any():
        return None
    scores = ranking(problem, state)
    best = structure.best(scores)
    lead = scores @ (1.0 * best - own)
    return problem.answer(best) if lead > epsilon else None
