"""The database's clock jumps a day ahead for some seconds, under a real server."""

import pytest

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, Experiment
from tests.harness.gate import Clock
from tests.harness.server import Server, eventually

DAY = 86_400


def windowed(server, seconds, max_interrupted):
    window = {"seconds": seconds, "default_reward": 0, "max_interrupted": max_interrupted}
    return Experiment.create(server.http, reward=CLICKS, window=window)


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
