"""A few seeds of benchmarks/service/guardrails.py."""

import pytest

from benchmarks.service import guardrails

SEEDS = range(8)


@pytest.mark.parametrize("name", guardrails.OPERATORS)
def test_false_verdicts_stay_within_delta_where_a_z_tests_do_not(name):
    runs = [guardrails.verdicts(guardrails.OPERATORS[name], seed) for seed in SEEDS]
    given, naive = (sum(run[by] != {"unknown"} for run in runs) for by in (0, 1))
    assert given <= guardrails.DELTA * len(SEEDS) < naive


def test_a_harm_of_twice_the_tolerance_is_caught_and_never_called_safe():
    runs = [guardrails.until_rolled_back(guardrails.HARMS[0], seed) for seed in SEEDS]
    assert not any(run.wrong for run in runs)
    assert max(run.rounds for run in runs) < 40_000
