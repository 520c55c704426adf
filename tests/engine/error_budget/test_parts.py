"""All the tests that one experiment can start share one δ."""

import pytest

from pfws_engine.error_budget import parts

DELTA = 0.05


def of_rule(role):
    """Before a change, the test against the baseline comes out of the stop's part."""
    return parts.for_gain(DELTA, role, has_changed=True) + sum(
        part(DELTA, role, has_changed)
        for part in (parts.for_stop, parts.for_baseline_value)
        for has_changed in (False, True)
    )


@pytest.mark.parametrize("roles", [("own", "second"), ("shared", "shared", "second")], ids=str)
def test_the_rules_that_can_follow_one_another_spend_delta(roles):
    assert sum(map(of_rule, roles)) == pytest.approx(DELTA)


def test_a_tenth_waits_for_what_starts_afresh():
    assert parts.for_stop(DELTA, "own", has_changed=False) == pytest.approx(0.9 * DELTA)
    assert parts.for_stop(DELTA, "own", has_changed=True) == pytest.approx(0.05 * DELTA)
    assert of_rule("second") == pytest.approx(0.04 / 0.99 * DELTA)


def test_a_metrics_comparisons_spend_delta_however_many_come_later():
    spent = sum(parts.for_comparison(DELTA, place, first=3) for place in range(1_002))
    assert spent == pytest.approx(0.9999 * DELTA)


@pytest.mark.parametrize("guardrails", [0, 3])
def test_a_holdouts_metrics_and_phases_spend_delta_and_their_restarts_as_much_again(guardrails):
    tests = (1 + guardrails) * 2
    assert tests * parts.for_holdout(DELTA, guardrails, 0) == pytest.approx(DELTA)
    restarts = sum(parts.for_holdout(DELTA, guardrails, n) for n in range(1, 1_000))
    assert tests * restarts == pytest.approx(0.999 * DELTA)
