"""Real databases and real servers. A test that asks for either runs on SQLite and on Postgres."""

import gc
import os
import signal
import sys
from contextlib import nullcontext

import pytest

from tests.harness.postgres import Postgres, find_binaries
from tests.harness.server import Server, forking


@pytest.fixture(scope="session", autouse=True)
def _cheap_starts():
    # Elsewhere, the system's libraries may not survive a fork.
    with forking() if sys.platform == "linux" else nullcontext():
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    # A shell starts background jobs with Ctrl-C ignored, which their children would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgres():
    if not find_binaries():
        pytest.skip("Postgres is not installed: there is no initdb")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def new_database(request, tmp_path_factory):
    """A function that returns the URL of an empty database."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").create_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('sqlite')}/pfws.db"


@pytest.fixture
def database(new_database):
    return new_database()


@pytest.fixture(scope="session")
def server(new_database):
    """An open server that tests share. Each uses experiments of its own."""
    with Server(new_database()) as running:
        yield running
        assert [line for line in running.log.splitlines() if '"level":"error"' in line] == []


@pytest.fixture
def http(server):
    return server.http


def pytest_collection_finish():
    # Otherwise each full collection walks every module and test.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("PFWS_TESTS_MUST_RUN"):
        report.outcome, report.longrepr = "failed", f"skipping is not allowed: {report.longrepr}"
    return report
