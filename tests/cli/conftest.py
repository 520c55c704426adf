import json
import os
from dataclasses import dataclass

import pytest

from service import cli
from tests.harness.server import free_port


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        assert self.status == 0, self.err
        return self.out

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def error(self):
        assert self.status != 0
        (line,) = self.err.splitlines()
        assert line.startswith("pfws: ")
        return line


@pytest.fixture
def pfws(monkeypatch, capsys, tmp_path):
    """The command, in this process and in an empty folder. Its server is a closed port."""
    for name in list(os.environ):
        if name.startswith("PFWS_") and name != "PFWS_TESTS_MUST_RUN":
            monkeypatch.delenv(name)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("PFWS_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        capsys.readouterr()
        status = cli.run([*line.split(), *more])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def online(pfws, server, monkeypatch):
    """The command, with the shared server."""
    monkeypatch.setenv("PFWS_URL", server.url)
    return pfws
