"""Nothing that a client does depends on its own wall clock."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.clients.driven import (
    SHORT,
    assert_fallback,
    earning,
    in_each_language,
    in_time,
    live_rounds,
    plain,
    windowed,
)
from tests.clients.proxy import answer, hold_reply, lose_reply
from tests.harness.experiment import ok
from tests.harness.server import eventually

pytestmark = in_each_language
with_a_wrong_clock = pytest.mark.parametrize("hours_fast", [-9, 9])
OLD = 4  # seconds: more than a Date header can lag by, on a busy machine too


@pytest.fixture(scope="module", autouse=True)
def earlier(service):
    """An experiment with a unit that has clicked. It ages while the first tests run."""
    experiment = windowed(service)
    experiment.rounds, experiment.old_at = clicked(experiment), time.monotonic() + OLD
    return experiment


def clicked(experiment):
    shown = experiment.next(unit="returning")
    ok(experiment.report(earning(shown, 1), shown))
    return {shown["assignment_id"]: earning(shown, 1)}


def miss_the_deadline(client, proxy, experiment, unit):
    proxy.steps = [hold_reply]
    assert_fallback(client.next(experiment, unit=unit), "deadline")
    eventually(lambda: proxy.held)
    proxy.released.set()
    client.flush()


@with_a_wrong_clock
def test_a_quick_event_counts(service, connect, hours_fast):
    experiment, client = windowed(service), connect(hours_fast=hours_fast)
    shown = client.next(experiment, unit="u")
    client.call("event", unit="u", metric=experiment.metric)
    client.flush()
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}


def test_an_event_keeps_its_moment_through_retries(service, proxy, connect):
    experiment, client, proxy.otherwise = windowed(service), connect(hours_fast=9), answer(503)
    client.call("event", unit="u", metric=experiment.metric)
    queued_by = time.monotonic()
    eventually(lambda: len(proxy.requests) >= 3)
    *_, before_last, last = proxy.requests
    assert last.json["events"][0]["age_seconds"] >= before_last.at - queued_by
    client.call("close", timeout=0)
    assert client.drops[0]["item"]["age_seconds"] >= last.at - queued_by


def test_a_given_time_is_sent_as_given_and_one_in_the_future_is_dropped(service, proxy, connect):
    experiment, client = windowed(service), connect(hours_fast=-9)
    shown, now = experiment.next(unit="u"), datetime.now(UTC).replace(microsecond=0)
    times = [now, now + timedelta(hours=9)]
    for at in times:
        client.call("event", unit="u", metric=experiment.metric, at=at.isoformat())
    client.flush()
    sent = [event for request in proxy.requests for event in request.json["events"]]
    assert [datetime.fromisoformat(event["at"]) for event in sent] == times
    assert client.reasons == ["event_in_future"]
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}


@with_a_wrong_clock
def test_an_unshown_assignment_is_withdrawn(service, proxy, connect, hours_fast):
    experiment, client = windowed(service), connect(hours_fast=hours_fast, deadline=SHORT)
    miss_the_deadline(client, proxy, experiment, "new")
    assert (proxy.count("DELETE"), live_rounds(experiment), client.drops) == (1, {}, [])


def test_a_new_assignment_shows_the_time_closely(service, proxy, connect):
    """So a unit that comes back at once is not taken for a new one."""
    experiment, client = windowed(service), connect(hours_fast=-9, deadline=SHORT)
    doubt = in_time(client, plain(service))["seconds"]
    client.flush()
    rounds = clicked(experiment)
    time.sleep(doubt + 0.15)
    miss_the_deadline(client, proxy, experiment, "returning")
    assert live_rounds(experiment) == rounds


def test_with_no_date_header_an_assignment_stays_and_is_reported(earlier, proxy, connect):
    client, proxy.sends_date, proxy.steps = connect(), False, [lose_reply, answer(502)]
    assert_fallback(client.next(earlier, unit="returning"), "http_502")
    client.flush()
    assert (live_rounds(earlier), client.reasons) == (earlier.rounds, ["not_withdrawn"])


@with_a_wrong_clock
def test_a_returning_unit_keeps_its_assignment_and_its_click(earlier, proxy, connect, hours_fast):
    """Even in a client's first call."""
    client = connect(hours_fast=hours_fast, deadline=SHORT)
    time.sleep(max(earlier.old_at - time.monotonic(), 0))
    miss_the_deadline(client, proxy, earlier, "returning")
    assert (live_rounds(earlier), client.drops) == (earlier.rounds, [])
