"""The database's clock moves by a day, under a real server."""

import pytest

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, ok
from tests.harness.gate import Clock
from tests.harness.server import Server, eventually

DAY = 86_400


def windowed(server, seconds, max_interrupted, **fields):
    window = {"seconds": seconds, "default_reward": 0, "max_interrupted": max_interrupted}
    return Experiment.create(server.http, reward=CLICKS, window=window, **fields)


def counts(experiment):
    view = experiment.view()
    return view["rounds"], view["void"], view["pending"]


@pytest.mark.parametrize("restarts", [False, True])
def test_new_windows_count_once_the_clock_is_back(postgres, restarts):
    clock = Clock(postgres)
    with Server(clock.url) as server:
        long, short = windowed(server, 7_200, 0.1), windowed(server, 1, 0.9)
        long.batch(5)
        clock.run_ahead_by(DAY)
        if restarts:
            server.kill()
            server.start()
        short.batch(3)
        clock.wait_for_heartbeats(2 if restarts else 5)
        if restarts:
            server.kill()
        clock.run_ahead_by(0)
        if restarts:
            server.start()
        # Those that were dated a day ahead hold up no others.
        eventually(lambda: counts(short)[2] == 0)
        assert counts(short) == (0, 3, 0)
        cursor = short.assignments()[1]

        later = {one["assignment_id"] for one in short.batch(4)}
        eventually(lambda: counts(short)[2] == 0)
        assert counts(short) == (4, 3, 0)
        changed = short.assignments(cursor)[0]
        assert {changed[id]["status"] for id in later} == {"counted"}
        if not restarts:  # a process that starts cannot tell a jump from a day's outage
            assert counts(long) == (0, 0, 5)
        assert '"level":"error"' not in server.log
    for experiment in (long, short):
        audit(clock.url, experiment.id)


def order(server, unit):
    reply = server.http.post("/events", json={"events": [{"unit": unit, "metric": "order"}]})
    return ok(reply)["results"][0]


def test_a_day_long_window_closes_on_time_and_whole_across_restarts(postgres):
    clock = Clock(postgres)
    # To this first process, hours that the clock skips are no outage.
    with Server(clock.url, PFWS_OUTAGE_SECONDS=str(DAY)) as server:
        tolerant = windowed(server, DAY, 0.01, structure=ONE, metric="order")  # bears 864 seconds
        strict = windowed(server, DAY, 0.001)  # bears 86
        shown = {unit: tolerant.next(unit=unit) for unit in ("early", "last", "late", "silent")}
        strict.batch(3)
        assert order(server, "early")["counted"] == [tolerant.id]
        clock.run_ahead_by(DAY - 500)
        clock.wait_for_heartbeats(2)
        tolerant.next(unit="next day's")
        server.kill()

    clock.run_ahead_by(DAY - 200)
    with Server(clock.url) as server:
        tolerant.http = strict.http = server.http
        eventually(lambda: counts(strict) == (0, 3, 0))
        assert counts(tolerant) == (0, 0, 5)
        assert tolerant.next(unit="last") == shown["last"]
        assert order(server, "last")["counted"] == [tolerant.id]

        server.kill()
        clock.run_ahead_by(DAY)
        server.start()
        eventually(lambda: counts(tolerant) == (4, 0, 1))
        assert order(server, "late")["counted"] == []
        rewards = {event: reward for (event, _), reward in tolerant.observations().items()}
        assert [rewards[one["assignment_id"]] for one in shown.values()] == [1, 1, 0, 0]
    for experiment in (tolerant, strict):
        audit(clock.url, experiment.id)
