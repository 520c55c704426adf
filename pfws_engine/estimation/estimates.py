"""Each arm's mean and anytime interval, and what they say of whole actions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pfws_engine.estimation.intervals import confidence_bounds
from pfws_engine.problem import Problem
from pfws_engine.state import State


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


@dataclass(frozen=True, slots=True)
class Difference:
    """One action's value less another's.

    Attributes:
        value: The estimate.
        lower: Its lower bound, which follows from the arms' intervals. None if one has none.
        upper: Likewise, its upper bound.
        relative: The estimate over the size of the other action's value, unless that is zero.
    """

    value: float
    lower: float | None
    upper: float | None
    relative: float | None


def estimates(problem: Problem, state: State) -> list[ArmEstimate]:
    """Estimate each arm's mean, with a confidence interval.

    With probability 1 - δ, all the intervals hold at all times: each side of each of the K arms in
    use gets δ/(2K). This δ is separate from the stop's, so intervals may overlap at the stop.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.

    Returns:
        An estimate for each arm, in the definition's order.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    fit = problem.model.fit(problem.checked(state).tally.estimate(problem.model))
    delta = problem.question.delta * problem.model.delta_share
    used = problem.exploration.used
    threshold = math.log(2 * used.sum() / delta)
    # Outside events can reward the other arms too, but no share of δ is set aside for them.
    lower, upper = (
        np.where(used, confidence_bounds(fit, fit.mixture(signs), signs, threshold), np.nan)
        for signs in (np.ones(problem.size), -np.ones(problem.size))
    )
    counts, means = state.tally.plain.count.tolist(), fit.mean.tolist()
    return [
        ArmEstimate(
            name=name,
            count=round(count),
            mean=mean if count else None,
            lower=low if count and math.isfinite(low) else None,
            upper=high if count and math.isfinite(high) else None,
            allocation=count / state.rounds if state.rounds else None,
        )
        for name, count, mean, low, high in zip(
            problem.names, counts, means, lower.tolist(), upper.tolist(), strict=True
        )
    ]


def estimated_value(problem: Problem, state: State, action: Iterable[str]) -> float | None:
    """The sum of the action's means, or None if one of its arms has no reward."""
    moments = problem.checked(state).tally.estimate(problem.model)
    arms = list(problem.positions(action, "action"))
    return math.fsum(moments.mean[arms]) if moments.count[arms].all() else None


def better_action(problem: Problem, state: State, action: Iterable[str]) -> tuple[str, ...] | None:
    """The best action by the present means, if it beats `action` by more than epsilon."""
    scores = problem.direction * problem.checked(state).tally.means * problem.structure.contested
    best = problem.structure.best(scores)
    lead = scores @ (1.0 * best - problem.mask(action, "action"))
    return problem.served(best) if lead > problem.question.epsilon else None


def value_of(arms: Sequence[ArmEstimate], action: Iterable[str]) -> float | None:
    """The sum of the action's means in `arms`, or None if one of them is unknown."""
    members = set(action)
    return _total(arm.mean for arm in arms if arm.name in members)


def difference(
    arms: Sequence[ArmEstimate], action: Sequence[str], other: Sequence[str]
) -> Difference | None:
    """The value of `action` less that of `other`, from the result of `estimates`.

    Arms that are in both cancel, and add no width. The result is None if another has no mean.
    """
    added, dropped = set(action) - set(other), set(other) - set(action)
    plus = [arm for arm in arms if arm.name in added]
    minus = [arm for arm in arms if arm.name in dropped]
    value = _less(_total(arm.mean for arm in plus), _total(arm.mean for arm in minus))
    if value is None:
        return None
    base = abs(value_of(arms, other) or 0)
    return Difference(
        value=value,
        lower=_less(_total(arm.lower for arm in plus), _total(arm.upper for arm in minus)),
        upper=_less(_total(arm.upper for arm in plus), _total(arm.lower for arm in minus)),
        relative=value / base if base > 1e-100 else None,
    )


def _total(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return None if None in listed else math.fsum(value or 0 for value in listed)


def _less(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
