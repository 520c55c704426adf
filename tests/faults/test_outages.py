"""What counts as an outage, and what it does to windows."""

import signal
import socket
import time
from contextlib import closing

from sqlalchemy import select

from service.storage import tables, uptime
from service.storage.database import Database
from tests.harness.experiment import CLICKS, Experiment
from tests.harness.server import Server, eventually

WEEK = 7 * 86_400


def windowed(server, **window):
    window = {"seconds": WEEK, "default_reward": 0, **window}
    experiment = Experiment.create(server.http, reward=CLICKS, window=window)
    experiment.batch(5)
    return experiment


def test_a_restart_voids_at_once_only_the_windows_that_bear_no_outage(database):
    with Server(database, PFWS_OUTAGE_SECONDS="2") as server:
        tolerant, strict = windowed(server), windowed(server, max_interrupted=0)
        server.kill()
        time.sleep(1.1)
        server.start()
        # Well before the next look for warnings would find them.
        view = eventually(lambda: (view := strict.view())["void"] and view, seconds=20)
        assert (view["void"], view["pending"]) == (5, 0)
        assert [warning["code"] for warning in view["warnings"]] == ["void_windows"]
        assert "pfws_windows_voided_total 5.0" in server.http.get("/metrics").text
        assert (tolerant.view()["void"], tolerant.view()["pending"]) == (0, 5)


def test_a_replica_that_froze_within_its_heartbeat_causes_no_outage(postgres):
    url = postgres.create_database()
    with Server(url, PFWS_OUTAGE_SECONDS="1") as frozen, closing(Database(url)) as database:
        with database.reading() as connection:
            own_row = tables.heartbeats.c.process == connection.scalar(select(tables.heartbeats))
        with Server(url, PFWS_OUTAGE_SECONDS="1") as healthy:
            experiment = windowed(healthy, seconds=2, max_interrupted=0)
            with database.writing() as connection:
                connection.execute(select(tables.heartbeats).where(own_row).with_for_update())
                frozen.process.send_signal(signal.SIGSTOP)
                try:
                    eventually(lambda: experiment.view()["pending"] == 0)
                finally:
                    frozen.process.send_signal(signal.SIGCONT)
            frozen.wait_until_ready()
            assert (experiment.view()["rounds"], experiment.view()["void"]) == (5, 0)


def test_a_request_that_prolongs_a_shutdown_does_not_hide_the_outage(tmp_path):
    url = f"sqlite:///{tmp_path}/pfws.db"
    with Server(url) as server, socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"POST /feedback HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n")
        stalled.sendall(b"Content-Type: application/json\r\n\r\n")
        server.http.get("/healthz")
        server.process.terminate()
        with closing(Database(url)) as database:

            def silence():
                with database.reading() as connection:
                    return time.time() - uptime.known_until(connection)

            eventually(lambda: silence() > 1.5, seconds=10)
        assert server.process.poll() is None
