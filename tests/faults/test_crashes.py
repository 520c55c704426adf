"""Processes and disks fail under load, and no acknowledged reward is lost."""

import resource
from pathlib import Path

import pytest

from tests.harness.experiment import refused
from tests.harness.postgres import Postgres
from tests.harness.server import PFWS, Server, eventually
from tests.harness.traffic import Traffic, undecidable


def test_twenty_kills(database):
    with Server(database) as server:
        with Traffic([server], undecidable(server).id) as traffic:
            for kill in range(20):
                traffic.flow(10 + kill)
                server.kill()
                server.start()
            traffic.flow()
        # Cold, so that it shares nothing with the others, not even the seed of its hashes.
        with Server(database, command=PFWS) as replica:
            traffic.verify(replica)


@pytest.mark.usefixtures("postgres")  # to be skipped as the others are
def test_a_postgres_crash_and_restart():
    with Postgres() as cluster:
        database = cluster.create_database()
        with Server(database) as one, Server(database) as other:
            with Traffic([one, other], undecidable(one).id) as traffic:
                for _ in range(2):
                    traffic.flow(100)
                    cluster.stop()
                    refused(one.http.get("/readyz"), 503, "database_unavailable")
                    assert one.http.get("/healthz").is_success
                    assert one.http.get("/metrics").is_success
                    cluster.start()
                    one.wait_until_ready()
                    other.wait_until_ready()
                traffic.flow(100)
            assert traffic.statuses[503]
            traffic.verify()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs Linux's prlimit")
def test_a_sqlite_file_that_cannot_grow(tmp_path):
    database = f"sqlite:///{tmp_path}/pfws.db"
    with Server(database) as server:

        def limit_files_to(size):
            limits = (size, resource.RLIM_INFINITY)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)

        with Traffic([server], undecidable(server).id) as traffic:
            traffic.flow()
            limit_files_to(Path(f"{tmp_path}/pfws.db-wal").stat().st_size + 50_000)
            eventually(lambda: traffic.statuses[503] > 20, 120)
            eventually(lambda: server.http.get("/readyz").status_code == 503)
            limit_files_to(resource.RLIM_INFINITY)
            traffic.flow(100)
        with Server(database) as replica:
            traffic.verify(replica)
