"""Rewards are held until their window closes."""

import time
from datetime import UTC, datetime

import numpy as np

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, ok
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


def test_a_fast_converter_does_not_beat_a_better_slow_one(create):
    rates, rng = {"fast": 0.10, "slow": 0.15}, np.random.default_rng(0)
    experiment = create(structure=ONE, arms=[*rates], seed=0, **window(4))
    started, late = time.monotonic(), []
    for _ in range(8):
        clicks = [one for one in experiment.batch(1000) if rng.random() < rates[one["action"][0]]]
        experiment.answer([one for one in clicks if one["action"] == ["fast"]], lambda _: 1)
        late += [one for one in clicks if one["action"] == ["slow"]]
    time.sleep(max(started + 2.5 - time.monotonic(), 0))
    assert experiment.view()["leader"] is None
    experiment.answer(late, lambda _: 1)
    assert eventually(lambda: experiment.view()["decision"])["action"] == ["slow"]


def test_a_pause_voids_open_windows_whatever_they_hold(create):
    experiment = create(**window(600))
    assignments = experiment.batch(5)
    experiment.answer(assignments[:2], lambda _: 1)
    ok(experiment.do("pause"))
    ok(experiment.do("resume"))
    assert experiment.answer(assignments[2:3], lambda _: 1)[0]["ignored"] == 2
    experiment.next()
    view = experiment.view()
    assert (view["void"], view["pending"], view["rounds"]) == (5, 1, 0)


def test_an_outage_voids_the_windows_that_it_overlaps(database):
    with Server(database) as server:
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


def test_windows_that_span_a_spent_budget_are_void(create, http):
    experiment = create(**window(1.5))
    experiment.batch(4)
    ok(experiment.report({"a": 1}, event_id="e"))
    for budget, status in ((1, "inconclusive"), (None, "running")):
        assert ok(http.patch(experiment.path, json={"max_rounds": budget}))["status"] == status
    assert closed(experiment)["void"] == 4


def test_the_counted_rounds_span_the_minimum_duration(create):
    experiment = create(min_duration_seconds=1.5, **window(1.5))
    experiment.answer(experiment.batch(200), lambda arm: int(arm != "b"))
    view = eventually(lambda: (view := experiment.view())["decision"] and view)
    created, decided = view["created_at"], view["decision"]["decided_at"]
    assert (datetime.fromisoformat(decided) - datetime.fromisoformat(created)).total_seconds() >= 3
