"""Each test's part of δ. An experiment may start several, and all of them err with the chance δ.

Nine tenths go to its own rule, on the arms as first defined. A twentieth waits for changes of arms,
a twenty-fifth for a second rule, and a hundredth for the baseline: half for its value, if a
tolerance is a share of that, and half for the test against it after a change.
"""

import math
from typing import Literal

Role = Literal["own", "shared", "second"]

# "own" is the definition's rule. Where outside data are judged as a log before the randomised rule
# has any evidence, the two rules are "shared". Any rule that starts later is "second".
_PARTS: dict[Role, float] = {"own": 0.95, "shared": 0.475, "second": 0.04}
_BEFORE_CHANGES = 18 / 19
_BASELINE_PART = 0.01
GAIN_SHARE = 0.2  # of a part, for the test against the baseline, where that is none of the stop's
SIGMA_SHARE = 0.1  # of a part, for the pooled rule's bounds on a σ that it has to estimate
VALUE_SHARE = 0.1  # of a difference's δ, for the limits on the value that its ratio is to
HOLDOUT_PHASES = 2


def for_stop(delta: float, role: Role, has_changed: bool) -> float:
    """The chance of a wrong stop that one rule may take, before or after its arms have changed."""
    return delta * _PARTS[role] * (1 - _BEFORE_CHANGES if has_changed else _BEFORE_CHANGES)


def for_baseline_value(delta: float, role: Role, has_changed: bool) -> float:
    """For its lower limit, by one rule. It is divided as the stops' parts are."""
    return for_stop(delta, role, has_changed) * _BASELINE_PART / 2 / (1 - _BASELINE_PART)


def for_gain(delta: float, role: Role, has_changed: bool) -> float:
    """For the test against the baseline, where that is none of the stop's own.

    After a change it cannot come out of the stop's part: a later change may bring this test, when
    the stop has already had all of that.
    """
    if has_changed:
        return delta * _PARTS[role] * _BASELINE_PART / 2 / (1 - _BASELINE_PART)
    return GAIN_SHARE * for_stop(delta, role, has_changed)


def for_means(delta: float, estimates_sigma: bool) -> float:
    """What the pooled rule has left for its tests of the means."""
    return delta * (1 - SIGMA_SHARE) if estimates_sigma else delta


def sigma_threshold(delta: float, log_share_of_side: float) -> float:
    """ln(1/chance) of misplacing one arm's σ. An arm has the shares of both of its sides."""
    return log_share_of_side - math.log(2 * SIGMA_SHARE * delta)


def for_holdout(delta: float, guardrails: int, restarts: int) -> float:
    """For one metric in one phase. This δ is separate from the stop's.

    It is shared evenly among the reward, the guardrails and the phases. A phase's restarts share
    one more such part, of which the n-th gets 1/(n(n + 1)).
    """
    return delta / (1 + guardrails) / HOLDOUT_PHASES / max(restarts * (restarts + 1), 1)


def for_comparison(delta: float, place: int, first: int) -> float:
    """For one action's metric against the baseline's. This δ is separate from the stop's.

    The `first` comparisons, which were known from the start, share nine tenths evenly. Of the rest,
    the n-th later one gets 1/(n(n + 1)). `place` counts from 0.
    """
    if place < first:
        return 0.9 * delta / first
    later = place - first + 1
    return 0.1 * delta / (later * (later + 1))


def for_segment(delta: float, shown: int, most: int) -> float:
    """For each of so many segments, of which there can be `most` in the end.

    The n-th to be shown never has more than 1/n, and those shares add up to under 1 + ln(most).
    Each also starts the rare values' common segment anew, which takes as much again.
    """
    return delta / shown / (1 + math.log(most)) / 2


def heuristic_threshold(delta: float, rounds: int) -> float:
    """ln((1 + ln t)/δ) after t rounds, which bounds no error rate."""
    return math.log(1 + math.log(max(rounds, 1))) - math.log(delta)
