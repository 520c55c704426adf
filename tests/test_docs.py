"""The manual's examples work, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from service import cli
from tests.harness.experiment import ONE, Experiment, ok
from tests.harness.manual import ROOT, blocks
from tests.harness.server import Server, environment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.fixture
def empty_server(tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        yield server


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run_script(script, server, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(PFWS_URL=server.url, PATH=path, no_proxy="127.0.0.1")
    subprocess.run(["sh", "-ec", script], cwd=folder, env=variables, check=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@needs("make")
def test_the_readmes_first_commands_have_their_targets():
    for line in blocks(ROOT / "README.md", "sh")[0].splitlines():
        program, target = line.split()[:2]
        if program == "make":
            subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True)
        else:
            assert (ROOT / target).exists()


def readme_calls():
    return re.split(r"^(?=curl)", blocks(ROOT / "README.md", "sh")[1], flags=re.MULTILINE)[1:]


def curl_on(server, call):
    _, url, *options = shlex.split(call, comments=True)
    url = server.url + url.removeprefix("localhost:8000")
    command = ["curl", "--silent", "--fail", "--noproxy", "*", url, *options]
    return json.loads(subprocess.check_output(command))


@needs("curl")
def test_the_readmes_web_test(empty_server):
    created, served, sent, view = (curl_on(empty_server, call) for call in readme_calls())
    assert (created["status"], view["pending"]) == ("running", 1)
    assert served["action"] in (["control"], ["one-page"])
    assert sent["results"][0]["counted"] == ["checkout"]


def test_the_readmes_analysis_prints_what_it_shows(capsys, monkeypatch):
    command, *shown = blocks(ROOT / "README.md", "console")[0].splitlines()
    monkeypatch.chdir(ROOT)
    assert cli.run(command.removeprefix("$ pfws").split()) == 0
    assert set(shown) <= set(capsys.readouterr().out.splitlines())


def test_the_command_line_walkthrough(empty_server, tmp_path):
    (script,) = blocks(ROOT / "docs/reference/cli.md", "sh")
    run_script(script, empty_server, tmp_path)
    assert len((tmp_path / "rewards.csv").read_text().splitlines()) == 4


def test_the_api_pages_examples(http):
    definition, assignment, feedback = map(
        json.loads, blocks(ROOT / "docs/reference/api.md", "json")
    )
    name = "documented"
    ok(http.post("/experiments", json=definition | {"id": name}), 201)
    served = ok(http.get(f"/experiments/{name}/next"))
    assert served.keys() == assignment.keys()
    rewards = dict(zip(served["action"], feedback["rewards"].values(), strict=True))
    own = {"experiment_id": name, "assignment_id": served["assignment_id"], "rewards": rewards}
    assert ok(http.post("/feedback", json=feedback | own))["accepted"] == 2


@needs("curl")
def test_the_recipes(empty_server, tmp_path):
    run_script("\n".join(blocks(ROOT / "docs/guide/recipes.md", "sh")), empty_server, tmp_path)
    items = ok(empty_server.http.get("/activity"))["items"]
    assert [item["type"] for item in items] == ["created", "amended", "inconclusive"]
    assert (tmp_path / "assignments.csv").read_text().startswith("assignment_id,")


def test_the_warehouse_query(postgres):
    (query,) = blocks(ROOT / "docs/guide/recipes.md", "sql")
    with Server(postgres.create_database()) as server, psycopg.connect(server.database) as sql:
        experiment = Experiment.create(server.http, structure=ONE)
        served = experiment.next(unit="visitor ü")
        experiment.answer([served], lambda _: 1)
        export = server.http.get(f"{experiment.path}/assignments").text
        kinds = {
            name: "timestamptz" if name.endswith("_at") else "text"
            for name in export.split()[0].split(",")
        }
        sql.execute(f"CREATE TABLE assignments ({', '.join(map(' '.join, kinds.items()))})")
        with sql.cursor().copy("COPY assignments FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(export)
        sql.execute("CREATE TABLE orders (visitor_id text, amount int, placed_at timestamptz)")
        sql.execute("INSERT INTO orders VALUES (' visitor ü', 5, now())")
        rows = sql.execute(query.replace(":'salt'", f"'{experiment.view()['salt']}'")).fetchall()
    assert rows == [(json.dumps(served["action"]), "false", 1, 5)]
