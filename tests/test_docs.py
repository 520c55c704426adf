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

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
GUIDE = [
    ROOT / f"docs/guide/{name}.md"
    for name in ("install", "first-test", "design", "results", "recipes")
]
MAX_GUIDE_WORDS = 4_000


@pytest.fixture
def empty_server(tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        yield server


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run_script(script, server, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(PFWS_URL=server.url, PATH=path, no_proxy="127.0.0.1")
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=variables, text=True)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each link's file, and the anchor in it if there is one."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/**/*.md")} <= linked


def test_the_pages_and_sections_that_the_source_names_exist():
    pointer = re.compile(r'(?:"([^"]+)" in )?(docs/[\w/]+\.md)')
    for folder in ("pfws_engine", "service"):
        for file in (ROOT / folder).rglob("*.py"):
            for section, page in pointer.findall(" ".join(file.read_text().split())):
                assert f"# {section}" in (ROOT / page).read_text(), file


def test_the_guide_is_short():
    assert set(GUIDE) == set(ROOT.glob("docs/guide/*"))
    assert sum(len(page.read_text().split()) for page in GUIDE) <= MAX_GUIDE_WORDS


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
def test_the_guide_leads_to_a_shipped_test(empty_server, tmp_path):
    serving, *steps = (block for page in GUIDE for block in blocks(page, "sh"))
    assert serving == "make run\n"  # for which `empty_server` stands in
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(steps).replace("http://127.0.0.1:8000", empty_server.url)
    printed = run_script(script, empty_server, tmp_path)
    assert "Next step: Ship 'one-page'." in printed
    assert '"status":"decided","assignment_id":null,"action":["one-page"]' in printed
    assert re.findall(r"Expect .* \((\d+) days\)", printed)[:2] == ["8", "57"]
    assert ok(empty_server.http.get("/experiments/checkout"))["ended_by"] == "hand"
    assert (tmp_path / "assignments.csv").read_text().startswith("assignment_id,")


def test_the_guides_definitions_are_accepted(empty_server):
    definitions = [json.loads(block) for page in GUIDE for block in blocks(page, "json")]
    (guardrails,) = blocks(ROOT / "docs/guide/design.md", "text")
    for definition in [*definitions, definitions[0] | json.loads(f"{{{guardrails}}}")]:
        ok(empty_server.http.post("/experiments", json=definition), 201)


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
