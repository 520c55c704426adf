"""Postgres crashes, freezes, or drops its connections."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from service.errors import CannotStart, Unavailable
from service.storage import keys
from service.storage.database import Database
from service.storage.dialects import dialect_of
from service.storage.migrate import migrate
from tests.harness.audit import audit
from tests.harness.experiment import definition, ok, refused
from tests.harness.postgres import Postgres
from tests.harness.server import Server, eventually
from tests.harness.traffic import undecidable

PROMISED_SECONDS = 15


@pytest.fixture(scope="module")
def cluster(postgres):
    """Not the shared one, whose servers would notice."""
    with Postgres() as own:
        own.execute("ALTER SYSTEM SET wal_writer_delay = '10s'")  # a lazy commit stays unwritten
        own.execute("SELECT pg_reload_conf()")
        yield own


@pytest.fixture
def url(postgres):
    return postgres.create_database()


@pytest.fixture
def opened(url):
    with closing(Database(url)) as database:
        migrate(database)
        yield database


@pytest.fixture
def impatient(url, opened):
    with closing(Database(f"{url}?reply_timeout=1")) as database:
        yield database


def pid_of(connection):
    return connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()


def kill(postgres, pid):
    postgres.execute(f"SELECT pg_terminate_backend({pid}, 30000)")


def test_a_crash_loses_nothing_though_the_database_commits_lazily(cluster):
    with Server(cluster.create_database(synchronous_commit="off")) as server:
        experiment = undecidable(server)
        for event in range(20):
            ok(experiment.report({"a": 1.0}, event_id=str(event)))
        cluster.stop()
        cluster.start()
        server.wait_until_ready()
        assert len(experiment.observations()) == 20


@pytest.mark.parametrize(
    ("default", "used"),
    [("off", "on"), ("local", "on"), ("remote_write", "on"), ("remote_apply", "remote_apply")],
)
def test_only_a_stronger_commit_is_kept(postgres, default, used):
    with closing(Database(postgres.create_database(synchronous_commit=default))) as database:
        migrate(database)
        with database.writing() as connection:
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == used


def test_a_freeze_gives_503_to_whole_queues_and_lets_the_service_end(cluster):
    database = cluster.create_database()
    with Server(f"{database}?reply_timeout=2&connect_timeout=2") as server:
        # Enough for each queue to outlast the promise, if every item took its own time.
        experiment, http = undecidable(server), server.http
        calls = [
            lambda: http.get(experiment.path),
            lambda: http.get(f"{experiment.path}/next"),
            lambda: http.post("/experiments", json=definition()),
            lambda: experiment.report({"a": 1.0}, event_id="e"),
            lambda: http.get("/experiments"),
            lambda: http.delete("/experiments/absent"),
        ] * 16
        with ThreadPoolExecutor(len(calls)) as threads, cluster.frozen():
            replies = [threads.submit(call) for call in calls]
            assert not wait(replies, PROMISED_SECONDS).not_done
            assert server.total("pfws_http_requests_total", status="503") == len(calls)
        for reply in replies:
            refused(reply.result(), 503, "database_unavailable")

        server.wait_until_ready()
        ok(experiment.report({"a": 1.0}, event_id="e"))
        assert experiment.observations() == {("e", "a"): 1.0}
        with cluster.frozen():
            time.sleep(0.5)  # for the background jobs to be caught in it
            server.process.terminate()
            assert server.process.wait(30) == 0
        assert '"level":"error"' not in server.log
    audit(database, experiment.id)


def workers_of(server):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [
        int(one) for one in children if "spawn_main" in Path(f"/proc/{one}/cmdline").read_text()
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
def test_workers_that_restart_while_postgres_is_away_wait_for_it_or_for_a_signal(cluster):
    @contextmanager
    def restarted_without_postgres():
        cluster.stop()
        try:
            for pid in (killed := workers_of(server)):
                os.kill(pid, signal.SIGKILL)
            eventually(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in killed))
            seen = server.log.count("database unavailable")
            eventually(lambda: server.log.count("database unavailable") > seen + 1, 90)
            yield
        finally:
            cluster.start()

    with Server(cluster.create_database(), "--workers", "2") as server:
        with restarted_without_postgres():
            assert server.process.poll() is None
        assert undecidable(server.wait_until_ready()).next()["assignment_id"]
        with restarted_without_postgres():
            server.process.terminate()
            assert server.process.wait(30) == 0


def test_a_write_that_waited_behind_a_silent_one_is_not_tried(url):
    with (
        Server(f"{url}?reply_timeout=2") as server,
        psycopg.connect(url) as blocker,
        ThreadPoolExecutor() as threads,
    ):
        experiment = undecidable(server)
        blocker.execute("LOCK TABLE pfws_observations")
        first = threads.submit(experiment.report, {"a": 1.0}, event_id="1")
        waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'pfws_observations'::regclass"
        eventually(lambda: blocker.execute(waiting).fetchone() == (2,))
        second = threads.submit(experiment.report, {"a": 1.0}, event_id="2")
        refused(first.result(), 503, "database_unavailable")
        blocker.rollback()
        refused(second.result(), 503, "database_unavailable")


def test_long_work_goes_on_while_the_server_answers(impatient):
    stream = "SELECT pg_sleep(0.1), repeat('x', 20000) FROM generate_series(1, 12)"
    with impatient.writing() as connection:
        time.sleep(1.1)
        assert len(connection.exec_driver_sql(stream).all()) == 12


def test_only_a_migration_may_wait_without_end(impatient):
    with ThreadPoolExecutor() as threads, impatient.engine.connect() as connection:
        dialect_of(connection).lock_schema(connection)
        migration = threads.submit(migrate, impatient)
        assert wait([migration], 1.5).not_done
        connection.rollback()
    assert migration.result()
    with pytest.raises(Unavailable), impatient.reading() as connection:
        connection.exec_driver_sql("SELECT pg_sleep(5)")


def test_killed_idle_connections_cost_nothing(postgres, opened):
    for transaction in (opened.reading, opened.writing):
        with opened.reading() as one, opened.reading() as other:
            pids = [pid_of(one), pid_of(other)]
        for pid in pids:
            kill(postgres, pid)
        with transaction() as connection:
            assert pid_of(connection) not in pids


def test_a_transaction_that_has_begun_is_not_repeated(postgres, opened):
    def add_key():
        with opened.writing() as connection:
            keys.add(connection, keys.StoredKey("id", "digest", None, "admin", None, 0.0))
            kill(postgres, pid_of(connection))

    with pytest.raises(Unavailable):
        add_key()
    with opened.reading() as connection:
        assert keys.every_key(connection) == []


@pytest.mark.parametrize("seconds", ["soon", "0", "nan", "1&reply_timeout=2"])
def test_a_bad_reply_timeout_is_named(seconds):
    with pytest.raises(CannotStart, match="reply_timeout"):
        Database(f"postgresql://127.0.0.1/pfws?reply_timeout={seconds}")
