"""Feedback and events in the background: batches, retries, bounds and drops."""

import math
from datetime import UTC, datetime
from email.utils import format_datetime

import pytest

from tests.clients.driven import earning, in_each_language, live_rounds, plain, windowed
from tests.clients.proxy import answer, hold_reply, lose_reply, problem, relay, store_and_doubt
from tests.harness.experiment import new_id, ok
from tests.harness.server import eventually, run_on

pytestmark = in_each_language


def report_all(client, assignments):
    """Returns what the service should then have."""
    expected = {}
    for reward, shown in enumerate(assignments):
        expected[shown["assignment_id"]] = earning(shown, reward)
        client.feedback(shown, rewards=earning(shown, reward))
    return expected


def behind_a_held_request(client, proxy, assignments):
    """Report them so that all but the first are sent together."""
    proxy.steps.insert(0, hold_reply)
    report_all(client, assignments[:1])
    eventually(lambda: proxy.held)
    expected = report_all(client, assignments)
    proxy.released.set()
    client.flush()
    return expected


def test_reports_go_in_batches(service, proxy, connect):
    experiment, client = plain(service), connect()
    assert behind_a_held_request(client, proxy, experiment.batch(600)) == live_rounds(experiment)
    assert [len(request.json["items"]) for request in proxy.requests] == [1, 500, 100]


def test_an_event_counts_once_however_often_it_is_sent(service, proxy, connect):
    experiment, client = windowed(service), connect()
    shown = client.next(experiment, unit=17)
    proxy.steps = [lose_reply, answer(404), answer(200, {"results": []})]
    client.call("event", unit=17, metric=experiment.metric, value=5)
    client.flush()
    sent = [event for request in proxy.requests[1:] for event in request.json["events"]]
    ages = [event.pop("age_seconds") for event in sent]
    assert sent == sent[:1] * 4
    assert ages == sorted(set(ages))

    proxy.steps = [store_and_doubt]
    for event_id in ("order", "order", None):
        client.call("event", unit=17, metric=experiment.metric, event_id=event_id)
    client.call("event", unit="never enrolled", metric=experiment.metric)
    client.flush()
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 7)}
    assert client.drops == []


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_it_waits_as_long_as_retry_after_says(service, proxy, connect, form):
    def refuse(exchange):
        later = datetime.fromtimestamp(datetime.now().timestamp() + 2.5, UTC)
        header = 1 if form == "seconds" else format_datetime(later, usegmt=True)
        answer(429, **{"Retry-After": header})(exchange)

    experiment, client, proxy.steps = plain(service), connect(hours_fast=9), [refuse]
    expected = report_all(client, experiment.batch(1))
    client.flush()
    assert live_rounds(experiment) == expected
    assert proxy.requests[1].at - proxy.requests[0].at >= 1


@pytest.mark.parametrize(
    "refusal", [answer(413), answer(500, problem(500, "internal_error"))], ids=["413", "500"]
)
def test_a_batch_is_split_until_the_culprit_is_alone(service, proxy, connect, refusal):
    experiment, client = plain(service), connect()
    assignments = experiment.batch(20)
    culprit = assignments[7]["assignment_id"]
    proxy.otherwise = lambda one: (refusal if culprit.encode() in one.seen.body else relay)(one)
    expected = behind_a_held_request(client, proxy, assignments)
    assert live_rounds(experiment) == expected | {culprit: {}}
    assert [drop["item"]["assignment_id"] for drop in client.drops] == [culprit]


def test_an_item_that_failed_inside_a_200_is_sent_again_alone(service, proxy, connect):
    def take_all_but_one(exchange):
        receipts = [{"ignored": 0}] * 2
        answer(200, {"results": [*receipts, problem(503, "busy")]})(exchange)

    assignments, client, proxy.steps = plain(service).batch(3), connect(), [take_all_but_one]
    behind_a_held_request(client, proxy, assignments)
    (again,) = proxy.requests[-1].json["items"]
    assert (again["assignment_id"], client.drops) == (assignments[2]["assignment_id"], [])


def test_an_event_goes_again_if_one_experiment_was_busy(service, proxy, connect):
    experiment, client = windowed(service), connect()
    shown = experiment.next(unit="u")
    refused = {"other": problem(422, "missing_arm"), experiment.id: problem(503, "busy")}
    proxy.steps = [answer(200, {"results": [{"counted": [], "ignored": {}, "refused": refused}]})]
    client.call("event", unit="u", metric=experiment.metric)
    client.flush()
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}


def test_a_bad_item_is_dropped_alone_with_its_reason(service, connect):
    experiment, client = windowed(service), connect()
    shown = experiment.next(unit="u")
    client.feedback(shown, rewards=earning(shown, math.inf))  # as null, it would withdraw it
    client.feedback(shown, rewards={"no such arm": 1})
    client.feedback(shown | {"assignment_id": "none"}, rewards=earning(shown, 1))
    client.call("event", unit="", metric=experiment.metric)
    client.call("event", unit="u", metric=experiment.metric, value=5000)
    client.call("event", unit="u", metric=experiment.metric, value=2)
    client.flush()
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 2)}
    assert client.call("dropped") == {
        "invalid_request": 2,
        "invalid_reward": 1,
        "unknown_arm": 1,
        "unknown_assignment": 1,
    }
    (drop,) = (drop for drop in client.drops if drop["reason"] == "unknown_arm")
    assert drop["item"] == experiment.item({"no such arm": 1}, shown)
    assert "no such arm" in drop["detail"]


def test_what_the_service_ignores_or_a_wrong_key_loses_is_reported(service, connect):
    experiment, client, stranger = windowed(service), connect(), connect(api_key="wrong")
    shown = experiment.next()
    ok(experiment.do("pause", void_open_windows=True))
    for one in (client, stranger):
        one.feedback(shown, rewards=earning(shown, 1))
        one.flush()
    assert (client.reasons, stranger.reasons) == (["ignored"], ["invalid_key"])


def test_events_reach_only_the_teams_that_are_named(service, connect):
    team = new_id()
    key = run_on(service.database, "keys", "create", "--role", "client", "--team", team)["secret"]
    with service.client() as http:  # the team exists once the server has read its key
        eventually(lambda: http.get("/me", headers={"X-API-Key": key}).is_success)
    experiment = windowed(service, id=f"{team}.banner")
    shown, clients = experiment.next(unit="u"), (connect(), connect(teams=[team]))
    for client in clients:
        client.call("event", unit="u", metric=experiment.metric)
        client.flush()
    assert [client.reasons for client in clients] == [["other_team"], []]
    assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}


def test_a_full_queue_drops_the_newest_and_closing_reports_the_rest(service, proxy, connect):
    client, assignments, proxy.otherwise = (
        connect(max_queue=3),
        plain(service).batch(5),
        answer(503),
    )
    report_all(client, assignments)
    assert not client.call("flush", timeout=0.2)
    client.call("close", timeout=0)
    report_all(client, assignments[:1])
    client.end()
    assert client.reasons == ["queue_full"] * 2 + ["closed"] * 4
    rewards = [reward for drop in client.drops for reward in drop["item"]["rewards"].values()]
    assert rewards == [3, 4, 0, 1, 2, 0]


def test_a_program_that_ends_sends_what_is_queued(service, proxy, connect):
    experiment, proxy.steps = plain(service), [answer(503)] * 2
    client = connect(url=proxy.url.replace("127.0.0.1", "localhost"))  # DNS must still work then
    expected = report_all(client, experiment.batch(5))
    client.end()
    assert (live_rounds(experiment), client.drops) == (expected, [])
