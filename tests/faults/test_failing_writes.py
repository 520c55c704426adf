"""Postgres takes the heartbeat's writes and not those of requests, or loses a commit's answer."""

from contextlib import closing

import psycopg
import pytest

from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, ok, refused
from tests.harness.gate import Clock, Gate
from tests.harness.pooling import Relay
from tests.harness.server import Server, eventually
from tests.harness.traffic import undecidable

UNITS = [f"buyer-{n}" for n in range(10)]


def test_windows_whose_events_could_not_be_stored_are_void_and_not_zeros(postgres):
    clock, window = Clock(postgres), {"seconds": 600, "default_reward": 0}
    fields = {"structure": ONE, "reward": CLICKS, "metric": "order", "window": window}
    # So the clock can skip a window, and that alone is no outage.
    with Server(clock.url, PFWS_OUTAGE_SECONDS="3600") as server, closing(Gate(clock.url)) as gate:
        http, other = server.http, undecidable(server)
        experiment, regular = Experiment.create(http, **fields), other.next(unit="regular")
        experiment.batch(units=UNITS)
        with gate.full():
            events = [{"unit": unit, "metric": "order"} for unit in UNITS]
            refused(http.post("/events", json={"events": events}), 503, "database_unavailable")
            # A returning visitor writes nothing, and so is no sign of recovery.
            assert other.next(unit="regular") == regular
            clock.wait_for_heartbeats(6)
            refused(http.get("/readyz"), 503, "database_unavailable")
            clock.run_ahead_by(601)
            clock.wait_for_heartbeats(3)
        view = eventually(lambda: not (view := experiment.view())["pending"] and view)
        assert (view["void"], view["rounds"]) == (len(UNITS), 0)

        server.wait_until_ready()  # with no traffic to show it
        assert experiment.next(unit="later")["assignment_id"]
    audit(clock.url, experiment.id)


def test_a_table_that_stays_locked_fails_events_before_they_write(postgres):
    url = postgres.create_database()
    with Server(f"{url}?reply_timeout=1") as server:
        with psycopg.connect(url) as maintenance:
            maintenance.execute("LOCK TABLE pfws_visits")
            events = {"events": [{"unit": "buyer", "metric": "order"}]}
            refused(server.http.post("/events", json=events), 503, "database_unavailable")
            refused(server.http.get("/readyz"), 503)
        server.wait_until_ready()


@pytest.fixture(scope="module")
def relayed(postgres):
    with Relay(postgres, postgres.create_database()) as relay, Server(relay.url) as server:
        yield relay, server


def test_a_reward_whose_commit_was_not_answered_may_be_sent_again(relayed):
    relay, server = relayed
    experiment = undecidable(server)
    assignment = experiment.next()
    rewards = dict.fromkeys(assignment["action"], 0.123456)
    relay.lose_answer_to_commit_of("0.123456")
    refused(experiment.report(rewards, assignment), 503, "outcome_unknown")
    assert experiment.view()["rounds"] == 1
    receipt = ok(experiment.report(rewards, assignment))
    assert (receipt["accepted"], receipt["duplicates"]) == (0, 2)
    audit(server.database, experiment.id)


def test_a_change_whose_commit_was_not_answered_holds_all_the_same(relayed):
    relay, server = relayed
    experiment = undecidable(server)
    experiment.next()
    relay.lose_answer_to_commit_of("was paused")
    refused(experiment.do("pause"), 503, "outcome_unknown")
    assert experiment.next()["assignment_id"] is None
    assert ok(experiment.do("pause"))["status"] == "paused"
