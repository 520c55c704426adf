"""A forked `pfws` behaves as a started one does, and never outlives the tests."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.server import Server, environment, eventually, run_pfws

ROOT = Path(__file__).parents[2]
ABANDON_A_SERVER = """
import os, signal, sys
from tests.harness.server import Server, forking

with forking(), Server(sys.argv[1]) as server:
    print(os.getsid(server.process.pid), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def living_members(session):
    def is_one(folder):
        try:
            state, _, _, its_session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
        except OSError:
            return False
        return state != "Z" and int(its_session) == session

    return [folder.name for folder in Path("/proc").glob("[0-9]*") if is_one(folder)]


def test_it_has_its_own_folder_variables_streams_and_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed = run_pfws("migrate", PFWS_PORT="x")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert failed.stderr.startswith("pfws: PFWS_PORT")
    done = run_pfws("migrate")
    assert (done.returncode, done.stderr) == (0, "")
    assert "schema version" in done.stdout
    assert (tmp_path / "pfws.db").exists()


def test_it_takes_signals(tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(0.01)
        server.kill()
        assert server.process.returncode == -signal.SIGKILL
        with pytest.raises(ProcessLookupError):
            os.kill(server.process.pid, 0)
        server.start().stop()
        assert server.process.returncode == 0


def test_nothing_survives_tests_that_are_killed(tmp_path):
    command = [sys.executable, "-c", ABANDON_A_SERVER, f"sqlite:///{tmp_path}/pfws.db"]
    variables = environment(TMPDIR=str(tmp_path))
    done = subprocess.run(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, timeout=120)
    assert done.returncode == -signal.SIGKILL
    eventually(lambda: not living_members(session=int(done.stdout)))
