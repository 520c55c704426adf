"""A few seeds of benchmarks/service/guardrails.py."""

import pytest

from benchmarks.service.guardrails import CASES, run
from service.experiments.results import guardrails, measuring

SEEDS = range(6)


def test_a_harm_of_twice_the_tolerance_is_soon_caught():
    runs = [run(CASES["Twice the tolerance"], seed) for seed in SEEDS]
    assert {one.leader for one in runs} == {("control",)}
    assert max(one.rounds for one in runs) < 8_000


@pytest.mark.parametrize("has_limits", [True, False])
def test_a_harm_just_past_the_tolerance_ships_only_without_limits(has_limits, monkeypatch):
    if not has_limits:
        monkeypatch.setattr(measuring, "gain", estimated_gain)
        monkeypatch.setattr(guardrails, "SUSPECT_ERRORS", 3.0)
    wrong = sum(run(CASES["Just past the tolerance"], seed).wrong for seed in SEEDS)
    assert wrong <= 1 if has_limits else wrong >= 2


def estimated_gain(found, metric):
    return (-1, 1) if found is None else (metric.direction * found.value,) * 2
