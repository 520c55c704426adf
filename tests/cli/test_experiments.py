import json
import secrets
from pathlib import Path

import pytest

from service.cli import experiments, files
from tests.harness.experiment import Experiment

TOP = "--structure top_m --m 1 --reward gaussian --sigma 1"


@pytest.fixture
def name():
    return f"cli-{secrets.token_hex(4)}"


def feed(pfws, name, rounds):
    rows = "".join(f"a{event},a,1\nb{event},b,0\n" for event in range(rounds))
    Path("rewards.csv").write_text(f"event_id,arm,reward\n{rows}")
    return pfws(f"import {name} rewards.csv --json").json


def create(pfws, name, flags=""):
    Path("arms.csv").write_text("name\na\nb\n")
    return pfws(f"create arms.csv --id {name} {TOP} {flags}")


def test_create_from_csv_and_flags(online, name):
    Path("arms.csv").write_text('Name;Source;Target;Payload\nx;1;2;"{""k"": 1}"\ny;1;2;\n')
    flags = (
        "--structure path --source 1 --target 2 --goal minimize --reward bounded --low 0 --high 9"
        ' --delta 0.1 --epsilon 0.5 --set reward.clip=true --set baseline=["y"] --json'
    )
    definition = online(f"create arms.csv --id {name} {flags}").json["definition"]
    assert definition["arms"][0] == {"name": "x", "source": "1", "target": "2", "payload": {"k": 1}}
    assert definition["structure"] == {"kind": "path", "source": "1", "target": "2"}
    assert definition["reward"].items() >= {"low": 0, "high": 9, "clip": True}.items()
    expected = {"goal": "minimize", "delta": 0.1, "epsilon": 0.5, "baseline": ["y"]}
    assert definition.items() >= expected.items()


def test_create_again_changes_nothing(online, name):
    assert f"Created {name}" in create(online, name).text
    assert "exists already" in create(online, name).text
    assert name in create(online, name, "--delta 0.2").error
    assert "delta" in create(online, f"{name}-2", "--delta nan").error


def test_only_a_decision_is_called_one(online, name):
    create(online, name, "--delta 1e-9")
    assert "Leader" not in online(f"status {name}").text
    feed(online, name, 3)
    running = online(f"status {name}").text
    assert "No answer yet" in running
    assert "Decision" not in running
    assert "chosen" not in running
    feed(online, name, 300)
    decided = online(f"status {name}").text
    assert "with 99.9999999% confidence if its conditions hold" in decided
    assert "chosen" in decided
    assert online(f"status {name} --json").json["decision"]["action"] == ["a"]


def test_arms_alone_are_a_whole_definition(online, http, name):
    Path("test.json").write_text('{"arms": ["control", "new"]}')
    lines = [
        " ".join(line.split()) for line in online(f"create test.json --id {name}").text.split("\n")
    ]
    assert {"Baseline control", "Method randomised", "Reward bernoulli, to maximize"} <= {*lines}
    Experiment(http, name).play({"control": 0, "new": 1}, draw=lambda _, mean: mean)
    decided = online(f"status {name}").text
    assert "'new' is better than 'control', with 95% confidence," in decided


@pytest.mark.parametrize(
    ("arms", "flags", "kind", "model"),
    [
        ("name\na\nb\nc\n", "", "top_m", "bernoulli"),
        ("name\na\nb\nc\n", "--m 2 --sigma 1", "top_m", "gaussian"),
        ("name\na\nb\nc\n", "--low 0 --high 9", "top_m", "bounded"),
        ("name,slot\na,x\nb,x\n", "--set reward.correlated=true", "slots", "bernoulli"),
    ],
)
def test_the_structure_and_the_model_follow_from_the_rest(online, arms, flags, kind, model):
    Path("arms.csv").write_text(arms)
    definition = online(f"create arms.csv {flags} --json").json["definition"]
    assert (definition["structure"]["kind"], definition["reward"]["model"]) == (kind, model)


def test_a_gaussian_reward_with_no_sigma_is_steered_to_a_cap(online):
    Path("arms.csv").write_text("name,mean,sd\na,0,1\nb,5,1\n")
    for command in ("create arms.csv", "plan arms.csv", "simulate arms.csv --runs 1"):
        assert "A cap is proven" in online(f"{command} --reward gaussian").text
    assert "A cap" not in online("create arms.csv --set reward.min_rewards=50").text


def test_a_stopped_experiment_has_no_decision(online, http, name):
    create(online, name)
    feed(online, name, 3)
    http.post(f"/experiments/{name}/stop").raise_for_status()
    text = online(f"status {name}").text
    assert "inconclusive" in text
    assert "It was stopped with no decision" in text


def test_heuristic_is_unproven_wherever_it_shows(online, name):
    assert "unproven" in create(online, name, "--threshold heuristic").text
    assert "unproven" in online(f"status {name}").text
    feed(online, name, 100)
    assert "unproven" in online(f"status {name}").text
    (row,) = (line for line in online("status").text.splitlines() if name in line)
    assert "decided" in row
    assert "unproven" in row


def test_the_list_follows_every_page(online, name, monkeypatch):
    monkeypatch.setattr(experiments, "MAX_PAGE", 2)
    names = {f"{name}-{number}" for number in range(3)}
    for one in names:
        create(online, one)
    assert names <= {summary["id"] for summary in online("status --json").json["experiments"]}


def test_names_stay_text(online, name):
    arms = ["[bold]a[/]", ":smile:", "\x1b[2J\x9b\u202e\nb"]
    Path("odd.json").write_text(json.dumps({"arms": arms, "description": "[/]\x07"}))
    assert online(f"create odd.json --id {name} {TOP}").status == 0
    text = online(f"status {name}").text
    for shown in ("[bold]a[/]", ":smile:", r"\x1b[2J\x9b\u202e\nb", r"[/]\x07"):
        assert shown in text
    assert [arm["name"] for arm in online(f"status {name} --json").json["arms"]] == arms


def test_an_export_imports_again(online, name):
    create(online, name)
    Path("log.txt").write_text("system score segment\na -0.5 1\nb -2 1\na -1.5 2\n")
    columns = "--arm-column system --reward-column score --event-column segment --separator space"
    assert "3 new rewards" in online(f"import {name} log.txt {columns}").text
    assert "lacks 'job'" in online(f"import {name} log.txt --event-column job").error

    assert online(f"export {name} out.csv").text == ""
    assert Path("out.csv").read_bytes().decode() == online(f"export {name}").text
    assert online(f"import {name} out.csv --json").json["duplicates"] == 3
    create(online, f"{name}-2")
    online(f"import {name}-2 out.csv")
    assert [arm["mean"] for arm in online(f"status {name}-2 --json").json["arms"]] == [-1, -2]
    assert "cannot write" in online(f"export {name} absent/out.csv").error
    assert "no experiment" in online(f"export {name}-3 out.csv").error


def test_a_long_file_imports_in_parts(online, name, monkeypatch):
    monkeypatch.setattr(files, "MAX_IMPORT_ROUNDS", 2)
    Path("arms.csv").write_text("name\na\nb\n")
    online(f"create arms.csv --id {name} {TOP}")
    rows = 'event_id,arm,reward\n1,a,1\n"two\nlines",a,1\n1,b,1\n3,a,1\n4,b,1\n'
    Path("bad.csv").write_text(rows + "5,c,1\n")
    error = online(f"import {name} bad.csv --in-parts").error
    assert "line 8: unknown arm 'c'" in error
    assert "before line 7 are stored" in error
    Path("good.csv").write_text(rows)
    receipt = online(f"import {name} good.csv --in-parts --json").json
    assert (receipt["accepted"], receipt["duplicates"]) == (1, 4)


def test_parts_renumber_lines_and_leave_names_alone(online, name, monkeypatch):
    monkeypatch.setattr(files, "MAX_IMPORT_ROUNDS", 2)
    create(online, name)
    Path("log.csv").write_text("event_id,arm,reward\n1,a,1\n2,a,1\n3,a,1\n4,headline 7,1\n")
    assert "line 5: unknown arm 'headline 7'" in online(f"import {name} log.csv --in-parts").error
    Path("log.csv").write_text("event_id,arm,reward\n1,a,1\n2,a,1\n5,a,1\n5,a,0\n")
    error = online(f"import {name} log.csv --in-parts").error
    assert "line 5: event '5' has another reward for arm 'a' on line 4" in error


def test_parts_of_a_file_without_ids(online, name, monkeypatch):
    monkeypatch.setattr(files, "MAX_IMPORT_ROUNDS", 2)
    create(online, name)
    for rows, expected in ((5, (5, 0)), (5, (0, 5)), (8, (3, 5))):
        Path("log.csv").write_text("arm,reward\n" + "a,1\n" * rows)
        receipt = online(f"import {name} log.csv --in-parts --json").json
        assert (receipt["accepted"], receipt["duplicates"], receipt["warnings"]) == (*expected, [])
    assert "may split" in online(f"import {name} log.csv --in-parts --repeats sum").error


def test_create_from_a_graph(online, name):
    edges = "".join(f'<edge source="{u}" target="{v}"/>' for u, v in ("pq", "qr", "pr"))
    Path("net.GraphML").write_text(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'<graph edgedefault="undirected">{edges}</graph></graphml>'
    )
    flags = "--structure spanning_tree --reward bernoulli --baseline p-q --baseline q-r --json"
    definition = online(f"create net.GraphML --id {name} {flags}").json["definition"]
    assert sorted(arm["name"] for arm in definition["arms"]) == ["p-q", "p-r", "q-r"]
    assert definition["baseline"] == ["p-q", "q-r"]
