import shutil
import subprocess
import sys

import pytest

from tests.harness.manual import ROOT
from tests.harness.server import Server, environment

PROGRAMS = {".py": sys.executable, ".mjs": "node", ".sh": "sh"}
NEEDS = {".mjs": "node", ".sh": "curl"}


@pytest.fixture
def launch():
    """A function that starts an example against the server at a URL."""
    started = []

    def start(script, url, *arguments, **variables):
        path = ROOT / "examples" / script
        if path.suffix in NEEDS and not shutil.which(NEEDS[path.suffix]):
            pytest.skip(f"{NEEDS[path.suffix]} is not installed")
        process = subprocess.Popen(
            [PROGRAMS[path.suffix], path, *arguments],
            env=environment(PFWS_URL=url, no_proxy="127.0.0.1", **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def example(launch):
    """A function that runs an example to its end, and returns what it printed."""

    def run(*arguments, **variables):
        process = launch(*arguments, **variables)
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
        return out

    return run


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A server that requires the key in its `variables`."""
    key = "examples-admin-key"
    with Server(f"sqlite:///{tmp_path_factory.mktemp('examples')}/pfws.db", key=key) as server:
        server.variables = {"PFWS_API_KEY": key, "PAGE_TIMEOUT_SECONDS": "60"}
        yield server
