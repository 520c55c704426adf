"""Each client is installed as its page says, without the server, and runs the page's example."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import urllib3

from tests.clients.driven import TYPESCRIPT, live_rounds, require_typescript
from tests.harness.experiment import Experiment, ok
from tests.harness.manual import ROOT, blocks
from tests.harness.server import environment
from tests.test_install import git_url

PAGE = ROOT / "docs/reference/clients.md"
PIP_INSTALL, NPM_INSTALL = blocks(PAGE, "sh")
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # which pip reads as "no isolation"
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_offline": "true",
}


@pytest.fixture
def run(service, tmp_path):
    """A function that runs a line of the shell in an empty folder."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PFWS_URL": service.url, "PFWS_API_KEY": service.key, "PATH": path, **OFFLINE}

    def run(line, **variables):
        variables = environment(**{"CHECKOUT": str(ROOT)} | settings | variables)
        return subprocess.check_output(line, shell=True, cwd=tmp_path, env=variables, text=True)

    return run


@pytest.fixture
def assert_clicked(service):
    definition = json.loads((ROOT / "examples/page_modules/experiment.json").read_text())
    experiment = Experiment(
        service.http, ok(service.http.post("/experiments", json=definition), 201)["id"]
    )

    def check(printed):
        assert list(live_rounds(experiment).values()) == [{printed.split()[0]: 1}]

    yield check
    ok(service.http.delete(experiment.path), 204)


@pytest.mark.parametrize("source", ["folder", "git"])
def test_python(run, assert_clicked, tmp_path, source):
    from_git = source == "git" and f"{git_url(None, tmp_path)}#subdirectory=clients/python"
    run(f"pip install '{from_git}'" if from_git else PIP_INSTALL, PIP_TARGET="packages")
    (tmp_path / "packages/urllib3").symlink_to(Path(urllib3.__file__).parent)
    assert (tmp_path / "packages/pfws_client/py.typed").exists()
    venv.create(tmp_path / "empty")
    (example,) = blocks(PAGE, "python")
    (tmp_path / "page.py").write_text(example.replace("deadline=0.25", "deadline=60"))
    assert_clicked(run("empty/bin/python page.py", PYTHONPATH="packages"))


def test_typescript(run, assert_clicked, tmp_path):
    require_typescript()
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(NPM_INSTALL)
    assert [one.name for one in (tmp_path / "node_modules").glob("[!.]*")] == ["pfws-client"]
    (example,) = blocks(PAGE, "ts")
    (tmp_path / "page.ts").write_text(example.replace("deadlineMs: 250", "deadlineMs: 60_000"))
    tools = TYPESCRIPT / "node_modules"
    types = f"--typeRoots '{tools}/@types' --types node --lib es2022 --skipLibCheck"
    run(f"'{tools}/.bin/tsc' page.ts --strict --module nodenext {types}")
    assert_clicked(run("node page.js"))


def test_the_lock_file_names_no_registry():
    packages = json.loads((TYPESCRIPT / "package-lock.json").read_text())["packages"]
    assert not any("resolved" in package for package in packages.values())
