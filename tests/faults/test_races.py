"""Two replicas on Postgres, of which one is stopped just before its commit."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from service.storage import experiments
from service.storage.database import Database
from service.storage.dialects.base import Lock
from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, ok, refused
from tests.harness.gate import Gate
from tests.harness.server import Server, eventually


class Pair:
    def __init__(self, first, second, gate, database, threads):
        self.first, self.second, self.gate = first, second, gate
        self.database, self.threads = database, threads

    def create(self, **fields):
        """One experiment, as each replica serves it. Both have it at hand."""
        one = Experiment.create(self.first.http, **{"delta": 1e-12} | fields)
        other = Experiment(self.second.http, one.id)
        for handle in (one, other):
            handle.answer([handle.next()], lambda arm: 0)
        return one, other

    @contextmanager
    def under_load(self, experiment):
        """With a request always under way, so that no other gets the experiment to itself."""
        with self.database.writing() as connection:
            uid = experiments.uid_of(connection, experiment.id)
            experiments.lock(connection, {uid: Lock.SHARED}, wait=30)
            yield

    def race(self, experiment, leading, following):
        """The results of two calls. The second starts when the first has only its commit left."""
        with self.gate.shut():
            with self.under_load(experiment):
                first = self.threads.submit(leading)
                self.gate.wait_for_writer()
            second = self.threads.submit(following)
            self.gate.wait_for_one_behind_it()
        return first.result(), second.result()


@pytest.fixture(scope="module")
def pair(postgres):
    url = postgres.create_database()
    with (
        Server(url) as first,
        Server(url) as second,
        closing(Gate(url)) as gate,
        closing(Database(url)) as database,
        ThreadPoolExecutor() as threads,
    ):
        yield Pair(first, second, gate, database, threads)
        assert '"level":"error"' not in first.log + second.log


def test_a_pause_waits_for_the_assignments_under_way_and_none_follows_it(pair):
    one, other = pair.create()
    served, paused = pair.race(one, one.next, lambda: ok(other.do("pause")))
    assert served["assignment_id"]
    assert paused["pending"] == 1
    assert (one.next()["status"], one.next()["assignment_id"]) == ("paused", None)
    audit(pair.first.database, one.id)


def test_no_replica_serves_a_retired_arm_from_the_reply_on(pair):
    one, other = pair.create(structure=ONE, reward=CLICKS)  # which starts with even chances
    units = [f"visitor-{n}" for n in range(60)]
    served, retired = pair.race(one, lambda: one.batch(units=units), lambda: ok(other.retire("a")))
    assert ["a"] in [assignment["action"] for assignment in served]
    assert retired["pending"] == len(units)
    with pair.under_load(one):
        later = one.batch(units=units) + one.batch(60)
    assert ["a"] not in [assignment["action"] for assignment in later]
    audit(pair.first.database, one.id)


def test_two_replicas_give_a_new_unit_one_assignment(pair):
    one, other = pair.create()
    won, lost = pair.race(one, lambda: one.next(unit="u"), lambda: other.next(unit="u"))
    assert won == lost
    assert other.view()["pending"] == 1
    audit(pair.first.database, one.id)


@pytest.mark.parametrize("names_event", [False, True])
@pytest.mark.parametrize("again", [1.0, 2.0])
def test_two_replicas_count_a_reward_once(pair, names_event, again):
    one, other = pair.create(structure=ONE)
    served = one.next()
    (arm,) = served["action"]
    round = {"event_id": "e"} if names_event else {"assignment": served}
    won, lost = pair.race(
        one, lambda: one.report({arm: 1.0}, **round), lambda: other.report({arm: again}, **round)
    )
    assert ok(won)["accepted"] == 1
    if again == 1.0:
        assert (ok(lost)["accepted"], ok(lost)["duplicates"]) == (0, 1)
    else:
        refused(lost, 409, "conflicting_reward")
    assert other.view()["rounds"] == 3
    audit(pair.first.database, one.id)


def test_two_replicas_keep_both_parts_of_a_round(pair):
    one, other = pair.create()
    served = one.next()
    left, right = served["action"]
    receipts = pair.race(
        one, lambda: one.report({left: 1.0}, served), lambda: other.report({right: 2.0}, served)
    )
    assert [ok(receipt)["accepted"] for receipt in receipts] == [1, 1]
    assert other.assignments()[0][served["assignment_id"]]["status"] == "counted"
    audit(pair.first.database, one.id)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_frozen_replica_holds_up_one_experiment_for_a_while_and_adds_nothing_later(pair):
    one, other = pair.create(reward=CLICKS)
    try:
        with pair.gate.shut(), pair.under_load(one):
            caught = pair.threads.submit(one.http.get, f"{one.path}/next", params={"unit": "u"})
            pair.gate.wait_for_writer()
            pair.first.process.send_signal(signal.SIGSTOP)
            status = Path(f"/proc/{pair.first.process.pid}/status")
            eventually(lambda: "(stopped)" in status.read_text())
        # The client tries the other replica, which meets the row that was never committed.
        retry = pair.threads.submit(other.http.get, f"{one.path}/next", params={"unit": "u"})
        pair.gate.wait_for_one_behind_it()
        assert Experiment.create(other.http).next()["assignment_id"]
        assert retry.result().is_success or refused(retry.result(), 503, "busy")
        ok(other.http.get("/readyz"))
        eventually(lambda: other.do("pause").is_success)
        ok(other.do("resume"))
        other.answer(other.batch(200), lambda arm: 0)  # which ends some epochs
        served = other.next(unit="u")
    finally:
        pair.first.process.send_signal(signal.SIGCONT)
    refused(caught.result(), 503)
    pair.first.wait_until_ready()
    assert one.next(unit="u") == served
    assert (one.view()["rounds"], one.view()["pending"]) == (202, 1)
    audit(pair.first.database, one.id)
