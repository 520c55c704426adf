"""Windows, with real clocks and processes. tests/rules has their rules."""

import time
from datetime import UTC, datetime

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, Experiment, ok
from tests.harness.server import Server, eventually


def window(seconds):
    return {"reward": CLICKS, "window": {"seconds": seconds, "default_reward": 0}}


def closed(experiment):
    return eventually(lambda: (view := experiment.view())["pending"] == 0 and view)


def test_a_window_closes_by_itself_with_defaults_for_silent_arms(create):
    experiment = create(**window(1.5))
    assignment = experiment.next()
    clicked, silent = assignment["action"]
    assert ok(experiment.report({clicked: 1}, assignment))["accepted"] == 1
    assert experiment.observations() == {}
    assert closed(experiment)["rounds"] == 1
    assert datetime.now(UTC) >= datetime.fromisoformat(assignment["expires_at"])
    assert ok(experiment.report({silent: 1}, assignment))["ignored"] == 1
    assert ok(experiment.report({clicked: 1}, assignment))["duplicates"] == 1
    means = experiment.arms("mean")
    assert (means[clicked], means[silent]) == (1, 0)


def test_an_admin_can_void_open_windows_whatever_they_hold(create):
    experiment = create(**window(600))
    assignments = experiment.batch(5)
    experiment.answer(assignments[:2], lambda _: 1)
    assert ok(experiment.do("pause"))["void"] == ok(experiment.do("resume"))["void"] == 0
    ok(experiment.do("pause", void_open_windows=True))
    ok(experiment.do("resume"))
    assert experiment.answer(assignments[2:3], lambda _: 1)[0]["ignored"] == 2
    experiment.next()
    view = experiment.view()
    assert (view["void"], view["pending"], view["rounds"]) == (5, 1, 0)


def test_an_outage_voids_the_windows_that_it_overlaps(database):
    with Server(database, PFWS_OUTAGE_SECONDS="2") as server:
        experiment = Experiment.create(server.http, **window(1))
        experiment.answer(experiment.batch(3), lambda _: 1)
        closed(experiment)
        experiment.answer(experiment.batch(4), lambda _: 1)
        server.kill()
        time.sleep(1)
        server.start()
        experiment.batch(2)
        view = closed(experiment)
    assert (view["rounds"], view["void"]) == (5, 4)
    audit(database, experiment.id)


def test_replicas_in_different_time_zones_close_each_window_once(server):
    with Server(server.database, TZ="Asia/Kathmandu", PGTZ="America/Los_Angeles") as abroad:
        here = Experiment.create(server.http, **window(1.5))
        there = Experiment(abroad.http, here.id)
        before = time.time()
        first, second = here.batch(100), there.batch(100)
        after = time.time()
        for assignment in (first[0], second[0]):
            due = datetime.fromisoformat(assignment["expires_at"]).timestamp()
            assert before <= due - 1.5 <= after
        assert there.answer(first[:1], lambda _: 1)[0]["accepted"] == 2
        assert here.answer(second[:1], lambda _: 1)[0]["accepted"] == 2
        assert closed(here)["rounds"] == 200
        assert here.view() == there.view()
        assert here.export() == there.export()
    audit(server.database, here.id)
