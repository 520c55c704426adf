"""One metric of a variant against a baseline."""

import math

import numpy as np
import pytest

from pfws_engine.reports.split import Split
from tests.engine.calibration.errors import errs_too_often

DELTA = 0.1


def guessing(level, rounds):
    return Split.of((*one, level, level) for one in rounds)


def test_the_scores_by_hand():
    first = (False, 0.25, 1.0, None, 0.0)  # it has no guess, and so no weight
    split = Split.of([first, (True, 0.25, 0.0, 1.0, 1.0), (False, 0.25, 0.0, 0.5, 0.75)])
    assert (split.variant.scores, split.baseline.scores) == ((1 + 0.75 - 1) / 4, (1 - 4 + 0.75) / 4)
    assert (split.variant.squares, split.baseline.squares, split.weight) == (1 / 16, 1, 0.5)
    assert (split.variant.mean, split.baseline.mean) == (0.5, 0)


def test_rounds_that_are_taken_out_leave_the_sums_of_the_rest():
    rounds = [(place % 2 == 0, 0.5, place % 5 / 4) for place in range(40)]
    rest = guessing(0.5, rounds).plus(guessing(0.5, rounds[:15]), sign=-1)
    assert rest == guessing(0.5, rounds[15:])
    assert rest.plus(rest, sign=-1) == Split()


def test_a_visitors_own_guess_narrows_the_limits():
    rng = np.random.default_rng(0)
    sides, levels = (rng.random(4_000) < 0.5).tolist(), rng.normal(5, 1, 4_000).tolist()
    rounds = [
        (side, 0.5, own + rng.normal(0, 0.5)) for side, own in zip(sides, levels, strict=True)
    ]
    guessed = Split.of((*one, 5.0, own) for one, own in zip(rounds, levels, strict=True))
    plain, narrow = (
        split.difference(-math.inf, math.inf, 0.025, 0.025)
        for split in (guessing(5.0, rounds), guessed)
    )
    assert narrow.lower < 0 < narrow.upper
    assert narrow.upper - narrow.lower < 0.5 * (plain.upper - plain.lower)


def limits_under_drift(seed, chances, stated):
    """Both rates jump as the chances change. The variant's is always 0.03 higher."""
    rng, level = np.random.default_rng(seed), 0.05 + 0.4 * (np.arange(len(chances)) >= 700)
    is_baseline = rng.random(len(level)) < chances
    values = 1.0 * (rng.random(len(level)) < level + 0.03 * ~is_baseline)
    rounds = list(zip(is_baseline.tolist(), stated.tolist(), values.tolist(), strict=True))
    split = Split()
    for first in range(0, len(rounds), 200):
        split = split.plus(guessing(0.05, rounds[first : first + 200]))
        yield split.difference(0, 1, DELTA / 2, DELTA / 2)


@pytest.mark.parametrize("is_told", [True, False], ids=["true chances", "their average"])
def test_the_limits_hold_at_all_times_only_at_each_rounds_own_chance(is_told):
    chances = np.where(np.arange(2_000) < 700, 0.9, 0.15)
    stated = chances if is_told else np.full(len(chances), chances.mean())

    def misses(seed):
        found = limits_under_drift(seed, chances, stated)
        return not all(one.lower <= 0.03 <= one.upper for one in found)

    assert errs_too_often(misses, 100, DELTA) != is_told


def test_the_limits_are_a_few_standard_errors_wide():
    chances = np.full(2_000, 0.1)
    *_, found = limits_under_drift(0, chances, chances)
    error = math.sqrt(0.2 / len(chances) / 0.1 / 0.9)
    assert 2 * error < found.upper - found.value < 5 * error


def test_each_limit_has_its_own_delta():
    split = guessing(0.2, [(place % 2 == 0, 0.5, 1.0 * (place % 5 == 0)) for place in range(2_000)])
    found = split.difference(0, 1, lower_delta=0.1, upper_delta=0.001)
    assert found.upper - found.value > 1.3 * (found.value - found.lower)


def test_a_baseline_with_no_event_yet_proves_no_harm():
    rounds = [(place % 50 == 0, 0.02, float(place % 50 == 1)) for place in range(2_000)]
    assert guessing(0.02, rounds).difference(0, 1, 0.025, 0.025).lower < 0


def test_unbounded_values_keep_their_precision_far_from_zero():
    rng = np.random.default_rng(0)
    sides = (rng.random(4_000) < 0.5).tolist()
    rounds = [(side, 0.5, 1e6 + rng.normal() + 0.5 * (not side)) for side in sides]
    found = guessing(1e6, rounds).difference(-math.inf, math.inf, 0.025, 0.025)
    assert 0.3 < found.lower < 0.5 < found.upper < 0.7
    assert found.relative == pytest.approx(0.5e-6, rel=0.3)
    assert guessing(1e6, rounds[:40]).difference(-math.inf, math.inf, 0.025, 0.025).lower is None
