"""The manual's commands work, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.experiment import ok
from tests.harness.server import Server, environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_command_line_walkthrough(tmp_path):
    (script,) = blocks("docs/cli.md", "sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        variables = environment(PFWS_URL=server.url, PATH=path, no_proxy="127.0.0.1")
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, check=True)
    assert len((tmp_path / "rewards.csv").read_text().splitlines()) == 4


def test_the_api_pages_examples(http):
    definition, assignment, feedback = map(json.loads, blocks("docs/api.md", "json"))
    name = {"experiment_id": "documented"}
    ok(http.post("/experiments", json=definition | {"id": "documented"}), 201)
    served = ok(http.get("/experiments/documented/next"))
    assert served.keys() == assignment.keys()
    rewards = dict(zip(served["action"], feedback["rewards"].values(), strict=True))
    own = {"assignment_id": served["assignment_id"], "rewards": rewards}
    assert ok(http.post("/feedback", json=feedback | name | own))["accepted"] == 2
