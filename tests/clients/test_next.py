"""In a page's request path: deadlines, fallbacks, and assignments that were never shown."""

import socket
from contextlib import ExitStack

import pytest

from tests.clients.driven import (
    SHORT,
    assert_fallback,
    in_each_language,
    in_time,
    live_rounds,
    plain,
    windowed,
)
from tests.clients.proxy import (
    answer,
    hold_reply,
    lose_reply,
    problem,
    store_and_doubt,
    trickle_reply,
)
from tests.harness.experiment import Experiment
from tests.harness.server import eventually, free_port


def test_a_unit_keeps_its_action_and_gets_its_payloads(service, connect):
    arms = [{"name": name, "payload": {"title": name}} for name in ("ü", "a&b")]
    experiment, client, unit = plain(service, arms=arms), connect(), "visitor ü+&/#"
    shown = client.next(experiment, unit=unit)
    expected = experiment.next(unit=unit) | {"error": None}
    del expected["expires_at"], shown["seconds"]
    assert shown == expected
    assert client.next(experiment)["assignment_id"] != client.next(experiment)["assignment_id"]


def test_neither_the_action_nor_the_fallback_has_an_excluded_arm(service, connect):
    experiment = plain(service)
    assert connect().next(experiment, exclude=["a", "c"])["action"] == ["b"]
    shown = connect(api_key="wrong").next(experiment, fallback=["a", "b"], exclude=["a"])
    assert (shown["action"], shown["error"]) == (["b"], "invalid_key")


@in_each_language
def test_exclusions_that_no_url_could_hold_still_get_an_action(service, connect):
    excluded = [f"{place:03}" + "字" * 197 for place in range(100)]
    experiment = plain(service, arms=[*excluded, "left"])
    shown = connect().next(experiment, unit="visitor", exclude=excluded)
    assert shown["action"] == ["left"]
    assert shown["assignment_id"] == experiment.next(unit="visitor")["assignment_id"]


@in_each_language
def test_a_refusal_gives_the_fallback_which_earns_no_feedback(service, proxy, connect):
    client = connect()
    shown = client.next(Experiment(service.http, "no-such"))
    assert_fallback(shown, "unknown_experiment")
    client.feedback(shown, reward=1)
    client.flush()
    assert (len(proxy.requests), client.drops) == (1, [])


@in_each_language
def test_a_service_that_is_away_gives_the_fallback_before_the_deadline(service, connect):
    client = connect(url=f"http://127.0.0.1:{free_port()}")
    assert_fallback(client.next(plain(service)), "unreachable")
    client.flush()
    assert client.drops == []


@in_each_language
def test_a_reply_that_is_not_from_pfws_gives_the_fallback(service, proxy, connect):
    experiment, client = plain(service), connect()
    for status, content in ((429, "slow down"), (302, ""), (404, {}), (200, []), (200, "<p>")):
        proxy.otherwise = answer(status, content, Location=service.url)
        assert_fallback(client.next(experiment), f"http_{status}")


def test_the_deadline_covers_dns(service, connect):
    client = connect(url=f"http://localhost:{service.port}", deadline=SHORT, stall_dns=True)
    assert_fallback(client.next(plain(service)), "deadline")


def test_the_deadline_covers_connecting(service, connect):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, ExitStack() as stack:
        for _ in range(4):
            waiting = stack.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(full.getsockname())
        client = connect(url=f"http://127.0.0.1:{full.getsockname()[1]}", deadline=SHORT)
        assert_fallback(client.next(plain(service)), "deadline")


@pytest.mark.parametrize(
    ("steps", "unit"),
    [([trickle_reply], "visitor"), ([lose_reply, hold_reply], None)],
    ids=["trickle", "slow retry"],
)
def test_an_assignment_that_misses_the_deadline_is_withdrawn(service, proxy, connect, steps, unit):
    experiment, client, proxy.steps = windowed(service), connect(deadline=SHORT), [*steps]
    assert_fallback(client.next(experiment, unit=unit), "deadline")
    eventually(lambda: not proxy.steps and live_rounds(experiment))
    proxy.released.set()
    client.flush()
    assert (live_rounds(experiment), client.drops) == ({}, [])


@in_each_language
def test_a_retry_draws_no_second_assignment(service, proxy, connect):
    experiment, proxy.steps = windowed(service), [lose_reply]
    assert [connect().next(experiment)["assignment_id"]] == list(live_rounds(experiment))


@in_each_language
@pytest.mark.parametrize("unit", [None, "visitor"])
def test_an_assignment_whose_reply_is_lost_is_withdrawn(service, proxy, connect, unit):
    experiment, client, busy = windowed(service), connect(), answer(503, problem(503, "busy"))
    proxy.steps = [lose_reply, answer(502), busy, proxy.otherwise, busy, lose_reply]
    assert_fallback(client.next(experiment, unit=unit), "http_502")
    client.flush()
    assert (proxy.count("DELETE"), live_rounds(experiment), client.drops) == (3, {}, [])


@in_each_language
def test_an_assignment_whose_outcome_is_unknown_is_withdrawn(service, proxy, connect):
    experiment, client, proxy.steps = windowed(service), connect(), [store_and_doubt]
    assert_fallback(client.next(experiment, unit="visitor"), "outcome_unknown")
    client.flush()
    assert (proxy.count("DELETE"), live_rounds(experiment), client.drops) == (1, {}, [])


@in_each_language
def test_an_assignment_that_another_call_showed_stays(service, proxy, connect):
    experiment, client, proxy.steps = windowed(service), connect(deadline=2), [hold_reply]
    assert_fallback(client.next(experiment, unit="visitor"), "deadline")
    eventually(lambda: proxy.held)
    shown = in_time(client, experiment, unit="visitor")
    proxy.released.set()
    client.flush()
    assert list(live_rounds(experiment)) == [shown["assignment_id"]]


@in_each_language
def test_a_stalled_experiment_is_not_asked_without_end(service, proxy, connect):
    experiment, client, proxy.otherwise = windowed(service), connect(deadline=0.02), hold_reply
    errors = [client.next(experiment)["error"] for _ in range(40)]
    assert errors == ["deadline"] * 32 + ["backlog"] * 8
    assert client.next(plain(service))["error"] == "deadline"
    proxy.released.set()
    client.flush()
    assert live_rounds(experiment) == {}
    assert client.next(experiment)["error"] != "backlog"


@in_each_language
def test_a_withdrawal_that_fails_is_reported(service, proxy, connect):
    experiment, client = windowed(service), connect(deadline=SHORT)
    proxy.steps = [hold_reply, answer(409, problem(409, "assignment_has_reward"))]
    client.next(experiment)
    proxy.released.set()
    client.flush()
    proxy.otherwise = answer(504)
    client.next(experiment)
    client.call("close", timeout=0)
    assert client.reasons == ["not_withdrawn"] * 2
    assert_fallback(client.next(experiment), "closed")
