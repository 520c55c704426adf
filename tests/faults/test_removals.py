"""Removing units while two replicas serve them, and while one is killed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, at_once, ok
from tests.harness.server import Server

AB = {"arms": ["control", "new"], "structure": ONE, "reward": CLICKS, "delta": 1e-12}


def remove(server, units):
    assert ok(server.http.post("/units/remove", json={"units": units}))["unreached"] == []


def test_a_removal_that_a_kill_cuts_short_is_finished_by_repeating_it(database):
    people, bots = ([f"{kind}{number}" for number in range(200)] for kind in ("person", "bot"))
    with Server(database) as one, Server(database) as other:
        tests = [Experiment.create(other.http, **AB) for _ in range(12)]
        for experiment in tests:
            experiment.answer(experiment.batch(units=people), lambda _: 0)
            experiment.answer(Experiment(one.http, experiment.id).batch(units=bots), lambda _: 1)
        with ThreadPoolExecutor() as threads, suppress(httpx2.TransportError):
            removal = threads.submit(remove, one, bots)
            while not ok(other.http.post("/units/lookup", json={"unit": bots[0]}))["removed"]:
                assert not (removal.done() and removal.exception())
            one.kill()
            removal.result()
        remove(other, bots)
        one.start()
        for experiment in tests:
            view = Experiment(one.http, experiment.id).view()
            assert (view["visitors"], view["rounds"]) == (200, 200)
            assert sum(arm["count"] for arm in view["arms"]) == 200
            audit(database, experiment.id)


def test_no_unit_slips_in_beside_its_removal(database):
    with Server(database) as one, Server(database) as other:
        experiment = Experiment.create(other.http, **AB)
        for turn in range(8):
            bots = [f"bot{turn}-{number}" for number in range(6)]

            def call(place, bots=bots):
                return experiment.next(unit=bots[place - 1]) if place else remove(one, bots)

            at_once(len(bots) + 1, call)
        assert experiment.view()["visitors"] == 0
        audit(database, experiment.id)
