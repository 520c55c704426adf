"""However many experiments stall, a client has at most 128 calls under way."""

import json
import socket
from contextlib import ExitStack

import pytest

from tests.clients.driven import PATIENT, in_each_language
from tests.clients.proxy import answer, problem
from tests.harness.server import eventually

MOST = 128
LARGE_PAGE = {f"e{place}": [] for place in range((MOST + 2) * 50)}  # 50 go in each request


@pytest.fixture
def frozen():
    """A port at which the kernel takes connections, and nothing answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def assert_connections(listener, count):
    with ExitStack() as connections:
        listener.settimeout(PATIENT)
        for _ in range(count):
            connections.enter_context(listener.accept()[0])
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@in_each_language
def test_a_frozen_service_is_not_asked_without_end(frozen, connect, kind):
    client = connect(url=url_of(frozen), deadline=0.001)
    errors = [
        client.call("next", experiment_id=f"e{turn % 50}", fallback=[])["error"]
        for turn in range(200)
    ]
    assert errors == ["deadline"] * MOST + ["backlog"] * 72
    if kind != "node":
        assert client.call("threads") == 1 + MOST
    assert_connections(frozen, MOST)


@in_each_language
def test_a_call_that_gets_no_turn_in_time_is_never_sent(frozen, connect):
    client = connect(url=url_of(frozen), deadline=0.001)
    page = client.call("next_all", fallbacks=LARGE_PAGE)
    assert [shown["error"] for shown in page.values()] == ["deadline"] * 6400 + ["backlog"] * 100
    assert_connections(frozen, MOST)


@in_each_language
def test_calls_past_the_bound_wait_for_their_turn(proxy, connect):
    unknown = json.dumps({"assignments": [problem(404, "unknown_experiment")] * 50})

    def answer_once_all_are_busy(exchange):
        eventually(lambda: len(proxy.requests) >= MOST)
        answer(200, unknown)(exchange)

    proxy.otherwise = answer_once_all_are_busy
    page = connect().call("next_all", fallbacks=LARGE_PAGE)
    assert {shown["error"] for shown in page.values()} == {"unknown_experiment"}


@in_each_language
def test_it_asks_again_once_the_backlog_has_cleared(proxy, connect):
    def refuse_when_released(exchange):
        proxy.released.wait()
        answer(401, problem(401, "invalid_key"))(exchange)

    client, proxy.otherwise = connect(deadline=0.001), refuse_when_released
    client.call("next_all", fallbacks=LARGE_PAGE)
    assert client.call("next", experiment_id="other", fallback=[])["error"] == "backlog"
    proxy.released.set()
    client.flush()
    client.call("next", experiment_id="other", fallback=[])
    eventually(lambda: proxy.count("GET") == 1)
    assert proxy.count("POST") == MOST
