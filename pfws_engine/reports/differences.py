"""How much better one action is than another.

See "Lift and margin" in docs/internals/stopping.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from pfws_engine.error_budget.parts import VALUE_SHARE
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import assess
from pfws_engine.methods.base import Analysis, Interval
from pfws_engine.structures.groups import Groups

SMALLEST_DIVISOR = 1e-100
MOST_LIFTS = 50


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
    problem = problem.as_started(state)
    return _difference(problem, state, analysis_of(problem, state), action, other, assessment)


def lifts(problem: Problem, state: State, assessment: Assessment) -> dict[str, Difference]:
    """Compare each arm with the baseline's, where one arm is chosen in all or in each slot.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assessment: What `assess` returned for this very state.

    Returns:
        By name, the `difference` that the arm makes to the baseline, in place of the baseline's
        own. It is for at most the 50 arms with the most rewards, and for no other structure.

    Raises:
        InvalidInput: If the state belongs to another problem.
    """
    problem, slots, baseline = problem.as_started(state), problem.structure, problem.baseline
    if baseline is None or not (isinstance(slots, Groups) and slots.has_one_pick):
        return {}
    analysis, kept = analysis_of(problem, state), problem.mask(baseline, "baseline")
    counts, found = problem.measured.per_own_arm(state.counts.rewards.count), {}
    rivals = (slots.used & ~kept).nonzero()[0]
    for arm in sorted(rivals[(-counts[rivals]).argsort(kind="stable")[:MOST_LIFTS]].tolist()):
        others = problem.named(kept & (slots.group_of != slots.group_of[arm]))
        action = (problem.names[arm], *others)
        if lift := _difference(problem, state, analysis, action, baseline, assessment):
            found[problem.names[arm]] = lift
    return found


def _difference(
    problem: Problem,
    state: State,
    analysis: Analysis,
    action: Iterable[str],
    other: Iterable[str],
    assessment: Assessment | None,
) -> Difference | None:
    action, other = tuple(action), tuple(other)
    first, second = problem.action_mask(action, "action"), problem.action_mask(other, "other")
    counts, differs = state.counts.rewards.count, first ^ second
    if not (counts * analysis.comparable)[differs].all():
        return None
    baseline = None if problem.baseline is None else set(problem.baseline)
    shares, delta = analysis.shares, problem.question.delta
    value = lower = upper = 0.0
    if size := int(differs.sum()):
        log_share = (
            shares.of_lift(size) if baseline in (set(action), set(other)) else shares.of_pair(size)
        )
        found = analysis.difference(first, second, log_share, (1 - VALUE_SHARE) * delta)
        value = found.value
        lower, upper = _in_range(
            problem, found, int((first & differs).sum()), int((second & differs).sum())
        )
        assessment = assessment or assess(problem, state)
        # A stop says nothing of an action that holds a retired arm.
        were_rivals = problem.measured.structure.used[first | second].all()
        if were_rivals and is_winner(assessment, action):
            has_beaten = assessment.finding == "better" and baseline == set(other)
            slack = 0.0 if has_beaten else assessment.epsilon
            lower, upper = within_slack(problem.direction, slack, value, lower, upper)
        elif were_rivals and is_winner(assessment, other):
            lower, upper = within_slack(-problem.direction, assessment.epsilon, value, lower, upper)

    absolute = Difference(value, finite(lower), finite(upper))
    if not (second.any() and counts[second].all()):
        return absolute
    among = (shares.of_baseline if baseline == set(other) else shares.of_action)(int(second.sum()))
    if (base := analysis.base(first, second, math.log(2) + among, VALUE_SHARE * delta)) is None:
        return absolute
    least, most = _in_range(problem, base, int(second.sum()), 0)
    return with_relative(absolute, base.value, least, most, problem.model.low)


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


def within_slack(
    direction: float, slack: float, value: float, lower: float, upper: float
) -> tuple[float, float]:
    """The limits of a difference, once a stop has shown that it is no worse than the slack."""
    if direction * value < -slack:
        return lower, upper
    return (max(lower, 0.0 - slack), upper) if direction > 0 else (lower, min(upper, slack))


def finite(limit: float) -> float | None:
    """The limit, or None if there is none."""
    return limit if math.isfinite(limit) else None


def _in_range(problem: Problem, found: Interval, added: int, taken: int) -> tuple[float, float]:
    """The limits of `added` arms' means less `taken` others', as far as the range allows.

    They always hold the estimate.
    """
    low, high = problem.model.low, problem.model.high
    if problem.question.feedback == "total":  # the range is then a whole action's
        added, taken = min(added, 1), min(taken, 1)
    least, most = (
        (added and added * low) - (taken and taken * high),
        (added and added * high) - (taken and taken * low),
    )
    return min(max(found.lower, least), found.value), max(min(found.upper, most), found.value)
