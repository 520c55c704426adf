"""OFREP, with OpenFeature's own client."""

import pytest
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import Reason

from tests.harness.experiment import ok

FALLBACK = {"action": ["fallback"]}


@pytest.fixture
def evaluate(server):
    api.set_provider(OFREPProvider(server.url, timeout=60))
    client = api.get_client()
    yield lambda flag, unit: client.get_object_details(flag, FALLBACK, EvaluationContext(unit))
    api.shutdown()


def test_a_flag_is_sticky_takes_feedback_by_unit_and_ends_static(create, evaluate):
    experiment = create(arms=["a", "b", {"name": "c", "payload": {"url": "/c"}}])
    first = evaluate(experiment.id, "u0")
    assert (first.error_code, first.reason) == (None, Reason.SPLIT)
    assert first.flag_metadata["assignment_id"] == experiment.next(unit="u0")["assignment_id"]
    assert evaluate(experiment.id, "u0").value == first.value

    for visitor in range(100):
        details = evaluate(experiment.id, f"u{visitor}")
        if details.reason != Reason.SPLIT:
            break
        rewards = {arm: 3.0 * (arm != "b") for arm in details.value["action"]}
        ok(experiment.report(rewards, unit=f"u{visitor}"))
    assert (details.reason, details.variant) == (Reason.STATIC, "a+c")
    details.value["action"].sort()
    assert details.value == {"action": ["a", "c"], "payloads": {"c": {"url": "/c"}}}


def test_an_action_with_no_assignment_is_static(create, evaluate):
    """Given `DISABLED`, the Go provider would return the caller's default in its place."""
    paused, stopped, switched_off = (create(baseline=["b", "c"]) for _ in range(3))
    ok(paused.do("pause"))
    ok(stopped.do("stop"))
    ok(switched_off.http.patch(switched_off.path, json={"serve": ["a", "b"]}))
    for experiment, variant, status in (
        (paused, "b+c", "paused"),
        (stopped, "b+c", "inconclusive"),
        (switched_off, "a+b", "running"),
    ):
        details = evaluate(experiment.id, "u")
        assert (details.reason, details.flag_metadata) == (Reason.STATIC, {"status": status})
        assert "+".join(sorted(details.value["action"])) == variant


def test_errors_reach_the_application_with_their_codes(create, evaluate):
    experiment = create()
    for flag, unit, code in (
        ("missing", "u", ErrorCode.FLAG_NOT_FOUND),
        (experiment.id, None, ErrorCode.TARGETING_KEY_MISSING),
        (experiment.id, "u" * 600, ErrorCode.INVALID_CONTEXT),
    ):
        details = evaluate(flag, unit)
        assert (details.error_code, details.value) == (code, FALLBACK)
    assert experiment.view()["pending"] == 0
