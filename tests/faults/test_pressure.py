"""Overload, held locks, shutdown and several workers."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import httpx2

from service.storage import experiments
from service.storage.database import Database
from service.storage.dialects.base import Lock
from tests.harness.audit import audit
from tests.harness.experiment import at_once, ok, refused
from tests.harness.server import Server, eventually
from tests.harness.traffic import Traffic, undecidable


@contextmanager
def holding_the_lock(server, experiment):
    with closing(Database(server.database)) as database, database.writing() as connection:
        uid = experiments.uid_of(connection, experiment.id)
        experiments.lock(connection, {uid: Lock.ALONE}, wait=30)
        yield


def test_a_full_queue_refuses_at_once_and_then_recovers(server):
    experiment = undecidable(server)
    path, body = f"{experiment.path}/assignments", {"count": 1000}
    with ThreadPoolExecutor(12) as threads, holding_the_lock(server, experiment):
        calls = [threads.submit(server.http.post, path, json=body) for _ in range(12)]
        first = wait(calls, return_when=FIRST_COMPLETED).done.pop().result()
    refused(first, 503, "busy")
    assert first.headers["retry-after"] == "1"
    served = sum(call.result().is_success for call in calls)
    assert experiment.view()["pending"] == 1000 * served > 0


def test_a_large_import_leaves_room_in_the_queue(server):
    importing, other = undecidable(server), undecidable(server)
    rows = "".join(f"{event},a,0\n" for event in range(15_000))
    with ThreadPoolExecutor() as threads:
        upload = threads.submit(importing.upload, f"event_id,arm,reward\n{rows}")
        at_once(4, lambda _: eventually(lambda: other.next() and upload.done()))
    assert ok(upload.result())["accepted"] == 15_000


def test_on_postgres_a_locked_experiment_holds_up_no_other(postgres):
    with Server(postgres.create_database()) as server, ThreadPoolExecutor() as threads:
        stuck, free = undecidable(server), undecidable(server)
        with holding_the_lock(server, stuck):
            waiting = threads.submit(stuck.next)
            assert all(free.next()["assignment_id"] for _ in range(10))
            assert not waiting.done()
        assert waiting.result()["assignment_id"]


def test_the_time_is_read_after_the_wait_for_the_lock(server):
    experiment = undecidable(server)
    with ThreadPoolExecutor() as threads, holding_the_lock(server, experiment):
        waiting = threads.submit(experiment.next)
        wait([waiting], timeout=0.5)
        released = datetime.now(UTC)
    assert datetime.fromisoformat(waiting.result()["expires_at"]) >= released + timedelta(hours=1)


def test_a_shutdown_answers_the_requests_in_flight(database):
    def is_listening():
        try:
            return server.http.get("/healthz", headers={"Connection": "close"}).is_success
        except httpx2.TransportError:
            return False

    with Server(database) as server, ThreadPoolExecutor() as threads:
        experiment = undecidable(server)
        with holding_the_lock(server, experiment):
            report = threads.submit(experiment.report, {"a": 1.0}, event_id="e")
            wait([report], timeout=1)
            server.process.terminate()
            eventually(lambda: not is_listening())
        assert ok(report.result())["accepted"] == 1
        server.process.wait(30)
        assert '"level":"error"' not in server.log
    audit(database, experiment.id)


def test_metrics_add_up_across_workers_and_have_bounded_labels(database):
    with Server(database, "--workers", "2") as server:
        experiment = undecidable(server)
        server.http.headers["Connection"] = "close"
        with Traffic([server], experiment.id) as traffic:
            traffic.flow(300)
        server.http.request("BREW", "/no/such/page")
        rewards = len(traffic.acknowledged)
        labels = {"route": "/feedback", "status": "200"}
        eventually(lambda: server.total("pfws_http_requests_total", **labels) == rewards / 2)
        assert {server.total("pfws_rewards_total") for _ in range(8)} == {rewards}
        assert server.total("pfws_experiments", status="running") == 1
        text = server.http.get("/metrics").text
        assert not any(word in text for word in (experiment.id, "BREW", "/no/such"))
        traffic.verify()
