"""Served traffic against a holdout."""

import math

import numpy as np
import pytest

from pfws_engine.reports.split import Split


def test_the_scores_by_hand():
    split = Split().after([(False, 1.0), (True, 0.0), (False, 0.0)], share=0.25)
    # The guesses are 1 and 1 for the second round, and 3/4 and 1/4 for the third.
    assert (split.served.scores, split.held_out.scores) == (1 + 0.75 - 1, 1 - 4 + 0.25)
    assert (split.served.squares, split.held_out.squares) == (1, 16)
    assert (split.served.mean, split.held_out.mean) == (0.5, 0)


def test_the_bounds_hold_at_all_times_while_both_rates_move():
    rng, share, misses = np.random.default_rng(0), 0.1, 0
    level = 0.05 + 0.4 * (np.arange(2_000) > 700)
    for _ in range(60):
        held_out = rng.random(len(level)) < share
        values = 1.0 * (rng.random(len(level)) < level + 0.03 * ~held_out)
        split, found = Split(), []
        for part in np.split(np.arange(len(level)), 10):
            split = split.after(
                zip(held_out[part].tolist(), values[part].tolist(), strict=True), share
            )
            found.append(split.difference(share, 0, 1, delta=0.2))
        misses += not all(one.lower <= 0.03 <= one.upper for one in found)
    assert misses <= 0.2 * 60
    # A fixed-sample interval at this δ reaches 1.28 standard errors.
    error = math.sqrt(0.2 / len(level) / share / (1 - share))
    assert 2 * error < found[-1].upper - found[-1].value < 5 * error


def test_a_holdout_with_no_event_yet_proves_no_harm():
    rounds = [(place % 50 == 0, float(place % 50 == 1)) for place in range(2_000)]
    assert Split().after(rounds, 0.02).difference(0.02, 0, 1, 0.05).lower < 0


def test_unbounded_values_keep_their_precision_far_from_zero():
    rng = np.random.default_rng(0)
    rounds = [
        (out, 1e6 + rng.normal() + 0.5 * (not out)) for out in (rng.random(4_000) < 0.5).tolist()
    ]
    found = Split().after(rounds, 0.5).difference(0.5, -math.inf, math.inf, 0.05)
    assert 0.3 < found.lower < 0.5 < found.upper < 0.7
    assert found.relative == pytest.approx(0.5e-6, rel=0.3)
