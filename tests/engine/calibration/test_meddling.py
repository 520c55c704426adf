"""A few seeds of the benchmarks' meddling operators and hostile worlds."""

from dataclasses import replace
from itertools import islice

import pytest

from benchmarks.engine import hostile, meddling, scenario
from benchmarks.engine.safeguards import NO_CROSS_TERMS, NO_RANGE, POOLED_UNWATCHED, UNWIDENED

SEEDS = range(5)


def wrong_runs(run, case):
    """It counts no further than two."""
    return len(list(islice((seed for seed in SEEDS if run(case, seed).wrong), 2)))


def wrong_without(safeguard, run, case):
    with safeguard.patched():
        return wrong_runs(run, replace(case, instance=case.instance.but(**safeguard.fields)))


@pytest.mark.parametrize(
    ("name", "safeguard"),
    [
        ("Retires 38 of 40: σ declared", UNWIDENED),
        ("Retires 38 of 40: clicks, pooled", UNWIDENED),
        ("Retires 38 of 40: clicks", UNWIDENED),
        ("Retires 27 of 30 in a factorial test", UNWIDENED),
        ("Composes explicit actions of lucky arms", UNWIDENED),
        ("Times an addition and the traffic", POOLED_UNWATCHED),
    ],
)
def test_an_operator_gets_wrong_decisions_only_without_the_safeguard(name, safeguard):
    case = meddling.CASES[name]
    # A problem that has forgotten its changes would list the few pages that are left.
    case = replace(case, instance=case.instance.but(interactions=False))
    assert wrong_runs(meddling.run, case) == 0
    assert wrong_without(safeguard, meddling.run, case) == 2


def short(case):
    return replace(
        case,
        budget=min(case.budget, 2_500),
        smallest_batch=max(case.smallest_batch, 50),
        batch_share=0.25,
    )


def test_hostile_worlds_cause_no_error_in_one_short_run_each():
    worlds = enumerate(hostile.CASES.values())
    assert not any(scenario.run(short(case), seed).wrong for seed, case in worlds)


@pytest.mark.parametrize(
    ("name", "safeguard"),
    [
        ("A fast cycle on two routes, Gaussian", NO_CROSS_TERMS),
        ("The same, as explicit actions, whose rounds all weigh alike", NO_RANGE),
    ],
)
def test_the_same_check_fails_when_the_rule_is_broken(name, safeguard):
    assert wrong_runs(scenario.run, short(hostile.CASES[name])) == 0
    assert wrong_without(safeguard, scenario.run, short(hostile.CASES[name])) == 2
