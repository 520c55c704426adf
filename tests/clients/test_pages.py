"""All of a page's experiments in one call, which keeps every promise of `next`."""

import json

import pytest

from tests.clients.driven import (
    SHORT,
    assert_fallback,
    earning,
    in_each_language,
    live_rounds,
    windowed,
)
from tests.clients.proxy import answer, hold_reply, lose_reply, problem
from tests.harness.experiment import Experiment
from tests.harness.server import eventually


def test_one_request_serves_the_page_and_each_experiment_fails_alone(service, proxy, connect):
    first, last, client = windowed(service), windowed(service), connect()
    fallbacks = {first.id: ["a"], "no-such": ["b", "c"], last.id: []}
    page = client.call("next_all", fallbacks=fallbacks, unit=17)
    assert (list(page), len(proxy.requests)) == (list(fallbacks), 1)
    assert (page["no-such"]["action"], page["no-such"]["error"]) == (
        ["b", "c"],
        "unknown_experiment",
    )
    for experiment in (first, last):
        shown = page[experiment.id]
        assert shown | {"seconds": 0} == client.next(experiment, unit=17) | {"seconds": 0}
        client.feedback(shown, rewards=earning(shown, 1))
        client.flush()
        assert live_rounds(experiment) == {shown["assignment_id"]: earning(shown, 1)}
    assert (client.next_all([]), client.drops) == ([], [])


@in_each_language
def test_a_large_page_is_split_and_its_parts_go_together(service, proxy, connect):
    experiments = [*(Experiment(service.http, f"no-{n}") for n in range(100)), windowed(service)]
    client = connect()

    def wait_for_the_others(exchange):
        eventually(lambda: len(proxy.requests) == 3)
        exchange.reply(*exchange.forward())

    proxy.otherwise = wait_for_the_others
    errors = [shown["error"] for shown in client.next_all(experiments)]
    assert errors == ["unknown_experiment"] * 100 + [None]
    assert sorted(len(request.json["experiments"]) for request in proxy.requests) == [1, 50, 50]


@pytest.mark.parametrize("unit", [None, "visitor"])
def test_a_page_that_misses_the_deadline_is_withdrawn(service, proxy, connect, unit):
    experiments, client = [windowed(service), windowed(service)], connect(deadline=SHORT)
    proxy.steps = [lose_reply, hold_reply]
    for shown in client.next_all(experiments, unit=unit):
        assert_fallback(shown, "deadline")
    eventually(lambda: proxy.held)
    proxy.released.set()
    client.flush()
    assert (proxy.count("DELETE"), *map(live_rounds, experiments), client.drops) == (2, {}, {}, [])


@in_each_language
def test_only_the_experiment_that_is_in_doubt_is_asked_again(service, proxy, connect):
    def doubt_the_last(exchange):
        first, _ = json.loads(exchange.forward()[1])["assignments"]
        answer(200, {"assignments": [first, problem(503, "outcome_unknown")]})(exchange)

    kept, doubted, client = windowed(service), windowed(service), connect()
    proxy.steps = [doubt_the_last]
    shown, unshown = client.next_all([kept, doubted], unit="visitor")
    assert_fallback(unshown, "outcome_unknown")
    client.flush()
    assert proxy.requests[1].json["experiments"] == [doubted.id]
    assert (list(live_rounds(kept)), live_rounds(doubted)) == ([shown["assignment_id"]], {})


@in_each_language
def test_a_reply_that_is_not_a_page_gives_every_fallback(service, proxy, connect):
    experiments, client = [Experiment(service.http, name) for name in "xy"], connect()
    for results in ([], [1, 2], [{}, {}], [problem(404, "unknown_experiment")]):
        proxy.otherwise = answer(200, {"assignments": results})
        for shown in client.next_all(experiments):
            assert_fallback(shown, "http_200")


@in_each_language
def test_an_experiment_with_a_backlog_is_left_out_of_the_page(service, proxy, connect):
    stalled, other = (Experiment(service.http, name) for name in "xy")
    client, proxy.otherwise = connect(deadline=0.005), hold_reply
    for _ in range(32):
        client.next_all([stalled])
    assert [one["error"] for one in client.next_all([stalled, other])] == ["backlog", "deadline"]
    eventually(lambda: ["y"] in [request.json["experiments"] for request in proxy.requests])
