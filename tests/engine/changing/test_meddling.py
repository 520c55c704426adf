"""A few seeds of benchmarks/engine/meddling.py and halfway.py."""

from contextlib import nullcontext

import pytest

from benchmarks.engine import halfway, meddling
from benchmarks.engine.meddling import CASES, run_with, unwidened

SEEDS = range(5)


def wrong_after_changes(name, variant=nullcontext):
    return sum(run_with(CASES[name], variant, seed) == (True, True) for seed in SEEDS)


@pytest.mark.parametrize(
    "name",
    [
        "Retires 38 of 40: `gaussian`",
        "The same, with clicks",
        "The same, `seasonal`",
        "Retires 27 of 30 in a factorial test",
        "Composes explicit actions of lucky arms",
    ],
)
def test_an_operator_gets_wrong_decisions_only_if_the_shares_are_not_widened(name):
    assert wrong_after_changes(name) <= meddling.DELTA * len(SEEDS)
    assert wrong_after_changes(name, unwidened) >= 2


def test_timing_an_addition_and_the_traffic_misleads_only_the_pooled_rule():
    assert wrong_after_changes("Times an addition and the traffic, `seasonal`") == 0
    assert wrong_after_changes("Times them without `seasonal`, which voids the guarantee") >= 2


def test_a_weak_arm_that_is_added_late_costs_less_than_starting_again():
    instance = halfway.CASES["Eight arms from 5% to 3.2%; a ninth at 4.2%"]
    kept = [halfway.from_halfway(instance, 250_000, seed) for seed in SEEDS]
    again = [halfway.from_the_start(instance, 250_000, seed) for seed in SEEDS]
    assert not any(run.wrong for run in kept)
    assert sum(run.rounds for run in kept) < sum(run.rounds for run in again)
