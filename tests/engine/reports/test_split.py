"""One metric of a variant against a baseline."""

import math

import numpy as np
import pytest

from pfws_engine.reports.split import Split
from tests.engine.calibration.errors import errs_too_often

DELTA = 0.1


def test_the_scores_by_hand():
    split = Split().after([(False, 0.25, 1.0), (True, 0.25, 0.0), (False, 0.25, 0.0)])
    # The guesses are 1 and 1 for the second round, and 3/4 and 1/4 for the third.
    assert (split.variant.scores, split.baseline.scores) == ((1 + 0.75 - 1) / 4, (1 - 4 + 0.25) / 4)
    assert (split.variant.squares, split.baseline.squares, split.weight) == (1 / 16, 1, 0.5)
    assert (split.variant.mean, split.baseline.mean) == (0.5, 0)


def limits_under_drift(seed, chances, stated):
    """Both rates jump as the chances change. The variant's is always 0.03 higher."""
    rng, level = np.random.default_rng(seed), 0.05 + 0.4 * (np.arange(len(chances)) >= 700)
    is_baseline = rng.random(len(level)) < chances
    values = 1.0 * (rng.random(len(level)) < level + 0.03 * ~is_baseline)
    rounds = list(zip(is_baseline.tolist(), stated.tolist(), values.tolist(), strict=True))
    split = Split()
    for first in range(0, len(rounds), 200):
        split = split.after(rounds[first : first + 200])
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
    split = Split().after((place % 2 == 0, 0.5, 1.0 * (place % 5 == 0)) for place in range(2_000))
    found = split.difference(0, 1, lower_delta=0.1, upper_delta=0.001)
    assert found.upper - found.value > 1.3 * (found.value - found.lower)


def test_a_baseline_with_no_event_yet_proves_no_harm():
    rounds = [(place % 50 == 0, 0.02, float(place % 50 == 1)) for place in range(2_000)]
    assert Split().after(rounds).difference(0, 1, 0.025, 0.025).lower < 0


def test_unbounded_values_keep_their_precision_far_from_zero():
    rng = np.random.default_rng(0)
    sides = (rng.random(4_000) < 0.5).tolist()
    rounds = [(side, 0.5, 1e6 + rng.normal() + 0.5 * (not side)) for side in sides]
    found = Split().after(rounds).difference(-math.inf, math.inf, 0.025, 0.025)
    assert 0.3 < found.lower < 0.5 < found.upper < 0.7
    assert found.relative == pytest.approx(0.5e-6, rel=0.3)
    assert Split().after(rounds[:40]).difference(-math.inf, math.inf, 0.025, 0.025).lower is None
