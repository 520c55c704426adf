"""pfws as users install it: outside the checkout, from a wheel or from a git URL."""

import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.harness.experiment import Experiment
from tests.harness.server import Server, environment

ROOT = Path(__file__).parents[1]
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(python, folder):
    run(python, *PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("pfws-*.whl"))


def git_url(_python, folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ["git", "--git-dir", folder / "pfws.git", "--work-tree", ROOT]
    run("git", "init", "--bare", "pfws.git", cwd=folder)
    run(*git, "add", ".", cwd=ROOT)
    author = ["-c", "user.name=pfws", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run(*git, *author, "commit", "--no-verify", "--message", "Test", cwd=ROOT)
    return f"git+{(folder / 'pfws.git').as_uri()}"


def empty_environment(folder):
    """It borrows this one's libraries, to need no network, but not its link to the checkout."""
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_pfws_migrates_serves_the_page_and_decides(source, tmp_path):
    python = empty_environment(tmp_path / "venv")
    requirement = source(python, tmp_path)
    run(python, *PIP, "install", *OFFLINE, "--ignore-installed", requirement, cwd=tmp_path)
    program = "import service, pfws_engine; print(service.__file__); print(pfws_engine.__file__)"
    for location in run(python, "-c", program, cwd=tmp_path).splitlines():
        assert Path(location).is_relative_to(tmp_path)

    command = [python.with_name("pfws")]
    with Server("sqlite:///pfws.db", command=command, popen={"cwd": tmp_path}) as server:
        for page in ("/", "/docs", "/static/console.js", "/static/structures/graph.js"):
            assert server.http.get(page).status_code == 200
        view = Experiment.create(server.http).play({"a": 2, "b": 0, "c": 2})
    assert view["decision"]["action"] == ["a", "c"]
    assert (tmp_path / "pfws.db").exists()
