"""How much better one action is than another. See "Lift and margin" in docs/stopping.md."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.arrays import Floats, Mask
from pfws_engine.estimation.estimates import estimated_value, is_measured
from pfws_engine.loop import assess
from pfws_engine.problem import Problem
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.structures.challengers import Challengers

VALUE_SHARE = 0.1  # of δ, for the limits on the other action's value, which relative limits need
SMALLEST_DIVISOR = 1e-100


@dataclass(frozen=True, slots=True)
class Difference:
    """One action's value less another's, as `difference` returns it.

    Attributes:
        value: The estimate.
        lower: Its lower limit. None if there is too little data, and no range bounds it.
        upper: Likewise, its upper limit.
        relative: The estimate over the other action's value. None, like the next two, unless that
            value is surely positive.
        relative_lower: The lower limit of that ratio.
        relative_upper: Its upper limit.
    """

    value: float
    lower: float | None
    upper: float | None
    relative: float | None = None
    relative_lower: float | None = None
    relative_upper: float | None = None


def difference(
    problem: Problem,
    state: State,
    action: Iterable[str],
    other: Iterable[str],
    assessment: Assessment | None = None,
) -> Difference | None:
    """Compare two actions, by a direct test of their difference.

    With probability 1 - δ, the limits hold at all times, for whichever actions the data lead you
    to ask about. They are tighter if one is the definition's `baseline`, and those have a δ of
    their own. Once the assessment says stop, the leader is also within epsilon of any action.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        action: The names of one action's arms, such as the leader's.
        other: Those of the action to compare it with.
        assessment: What `assess` returned for this very state. It only saves time.

    Returns:
        The value of `action` less that of `other`, or None if an arm that is in only one of them
        has no reward, or under the randomised rule is retired. When minimising, a better `action`
        has a negative difference.

    Raises:
        InvalidInput: If either is no action, or the state belongs to another problem.
    """
    state, action, other = problem.checked(state), tuple(action), tuple(other)
    first, second = problem.action_mask(action, "action"), problem.action_mask(other, "other")
    differs, signs = first ^ second, np.where(first, 1.0, -1.0)
    if not (state.tally.plain.count * is_measured(problem, state))[differs].all():
        return None
    baseline = None if problem.baseline is None else set(problem.baseline)
    shares = problem.rule_for(state).shares
    value = lower = upper = 0.0
    if size := int(differs.sum()):
        if baseline in (set(action), set(other)):
            log_share = shares.of_lift(size)
        else:
            log_share = float(shares.of_pairs(np.array([size]))[0])
        value = math.fsum((signs * problem.rule_for(state).means(state.tally))[differs])
        lower, upper = _limits(problem, state, differs, signs, log_share, 1 - VALUE_SHARE)
        lower, upper = min(lower, value), max(upper, value)
        worst = lower if problem.direction > 0 else -upper
        may_tighten = worst < -problem.question.epsilon <= problem.direction * value
        if may_tighten and is_winner(assessment or assess(problem, state), action):
            lower, upper = within_epsilon(problem, lower, upper)

    absolute = value, finite(lower), finite(upper)
    # The level may have moved since an arm was added, and a ratio needs both from the same rounds.
    state = replace(state, tally=problem.rule_for(state).compared_on(state.tally, differs))
    base = estimated_value(problem, state, other)
    if base is None or not second.any() or None in absolute:
        return Difference(*absolute)
    among = (shares.of_baseline if baseline == set(other) else shares.of_action)(int(second.sum()))
    ones = np.ones(len(signs))
    least, most = _limits(problem, state, second, ones, math.log(2) + among, VALUE_SHARE)
    return with_relative(
        Difference(*absolute), base, min(least, base), max(most, base), problem.model.low
    )


def with_relative(
    absolute: Difference, base: float, least: float, most: float, lowest_reward: float
) -> Difference:
    """`absolute`, with its ratio to a `base` from `least` to `most`, if that is positive."""
    value, lower, upper = absolute.value, absolute.lower, absolute.upper
    if least < SMALLEST_DIVISOR or lower is None or upper is None:
        return absolute
    below, above = min(lower / least, lower / most), max(upper / least, upper / most)
    if lowest_reward >= 0:  # such a value cannot fall by more than all of it
        below = max(below, min(value / base, -1.0))
    return Difference(value, lower, upper, value / base, below, above)


def is_winner(assessment: Assessment, action: Iterable[str]) -> bool:
    """Whether a stop with a known error rate has named this action."""
    is_founded = assessment.stop and assessment.guarantee != "heuristic"
    return is_founded and set(assessment.leader) == set(action)


def within_epsilon(problem: Problem, lower: float, upper: float) -> tuple[float, float]:
    """The limits of a winner's difference from another action, with what the stop has shown."""
    epsilon = problem.question.epsilon
    if problem.direction > 0:
        return max(lower, 0.0 - epsilon), upper
    return lower, min(upper, epsilon)


def finite(limit: float) -> float | None:
    """The limit, or None if there is none."""
    return limit if math.isfinite(limit) else None


def _limits(
    problem: Problem, state: State, arms: Mask, signs: Floats, log_share: float, part: float
) -> tuple[float, float]:
    """Both limits of Σ sign·mean over `arms`. Each spends its share of a `part` of δ."""
    rule, model, delta = problem.rule_for(state), problem.model, part * problem.question.delta
    one = Challengers.of(arms.nonzero()[0], np.array([arms.sum()]))
    limits = []
    for sides in (signs, -signs):
        raised, lowered = int((sides[arms] > 0).sum()), int((sides[arms] < 0).sum())
        if problem.question.feedback == "total":  # the range is then a whole action's
            raised, lowered = min(raised, 1), min(lowered, 1)
        least = (raised and raised * model.low) - (lowered and lowered * model.high)
        limits.append(max(rule.lower_limits(state.tally, one, sides, log_share, delta)[0], least))
    return float(limits[0]), 0.0 - float(limits[1])
