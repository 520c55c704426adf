"""Changing a live experiment from the command line."""

import json
import re
from pathlib import Path

from tests.harness.experiment import CLICKS, ONE, Experiment
from tests.harness.holds import confirming, held

REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize"}


def test_switching_off_and_on_leaves_a_trail(online, http):
    name = Experiment.create(http, structure=ONE, baseline=["a"], max_rounds=9).id
    assert "everyone gets b" in online(f"amend {name} --serve b --traffic 0.5").text
    (row,) = (line for line in online("status").text.splitlines() if name in line)
    assert "switched off" in row
    view = online(f"amend {name} --end-serve --max-rounds 0 --json").json
    assert (view["serve"], view["definition"].get("max_rounds")) == (None, None)
    for verb, status in (("pause", "paused"), ("resume", "running"), ("stop", "inconclusive")):
        assert online(f"{verb} {name} --json").json["status"] == status
    types = [item["type"] for item in online(f"activity {name} --json").json["items"]]
    assert types == ["created", "amended", "amended", "paused", "resumed", "inconclusive"]
    assert "was stopped with no decision" in online(f"activity {name} --last 1").text
    assert "give a change" in online(f"amend {name}").error
    assert "unknown arm" in online(f"amend {name} --serve z").error


def test_a_pause_voids_the_open_windows_only_if_asked(online, http):
    experiment = Experiment.create(http, window={"seconds": 86_400, "default_reward": 0})
    experiment.batch(3)
    assert online(f"pause {experiment.id} --json").json["void"] == 0
    assert online(f"pause {experiment.id} --void-open-windows --json").json["void"] == 3


def test_status_shows_slots_the_holdout_and_guardrails(online, http):
    arms = [{"name": name, "slot": name[0]} for name in ("x1", "x2", "y1", "y2")]
    fields = {"structure": {"kind": "slots"}, "arms": arms, "reward": CLICKS, "holdout": 0.5}
    experiment = Experiment.create(http, baseline=["x1", "y1"], guardrails=[REFUNDS], **fields)
    experiment.answer(experiment.batch(400), lambda arm: int(arm[1] == "2"))
    lines = online(f"status {experiment.id}").text.splitlines()
    assert sum("settled" in line for line in lines) == 2
    assert any(line.startswith("Guardrail refund") and "unknown" in line for line in lines)
    assert any(line.startswith("refund, during") for line in lines)
    assert any(line.startswith("reward, during") for line in lines)


def test_a_hold_is_explained_mended_and_accepted(online, http):
    experiment = held(http)
    name, conclusion = experiment.id, experiment.view()["conclusion"]
    text = online(f"status {name}").text
    for said in (conclusion["text"], "Next step: Do not ship", "Warning (correlation)", "--mended"):
        assert said in text
    (row,) = (line for line in online("status").text.splitlines() if name in line)
    assert "held, correlation" in row

    Path("copy.json").write_text(online(f"status {name} --mended").text)
    assert f"Created {name}-again" in online("create copy.json").text
    assert "has no hold" in online(f"status {name}-again --mended").error

    assert "'uneven_feedback'" in online(f"accept {name} near_tie").error
    text = online(f"accept {name} correlation").text
    assert f"{name}: decided" in text
    assert "An admin let it decide in spite of 'correlation'." in text
    assert "Held" not in text


def test_an_open_guardrail_is_never_advised_past_but_can_be_accepted(online, http):
    experiment = confirming(http)
    text = online(f"status {experiment.id}").text
    assert "Next step: Do not ship yet." in text
    assert not re.search("Ship|[Rr]aise", text)
    view = online(f"accept {experiment.id} guardrail_unknown --json").json
    assert (view["decision"]["action"], view["decision"]["guarantee"]) == (["b"], "conditional")


def test_a_live_experiment_takes_a_baseline_a_tolerance_and_metrics(online, http):
    name = Experiment.create(http, structure=ONE, epsilon=0.5).id
    Path("more.json").write_text(json.dumps({"metrics": [{"name": "[b]ig", "reward": CLICKS}]}))
    text = online(f"amend {name} --baseline a --relative-epsilon 0.02 --metrics more.json").text
    assert "2% of the baseline's value; ties go to the baseline" in text
    assert "Metric [b]ig" in text
    assert "Tolerance" not in online(f"amend {name} --relative-epsilon 0").text
    assert online(f"amend {name} --epsilon 0.1 --json").json["definition"]["epsilon"] == 0.1
    Path("more.json").write_text("{}")
    assert 'needs a list of "metrics"' in online(f"amend {name} --metrics more.json").error


def test_exporting_assignments_gives_the_next_cursor(online, http):
    experiment = Experiment.create(http)
    experiment.batch(3)
    cursor = online(f"export {experiment.id} all.csv --assignments").err.split()[-1]
    experiment.next()
    online(f"export {experiment.id} new.csv --assignments --since {cursor}")
    assert [len(Path(name).read_text().splitlines()) for name in ("all.csv", "new.csv")] == [4, 2]


def test_arms_are_added_from_either_kind_of_file_and_retired(online, http):
    name = Experiment.create(http, structure=ONE, baseline=["a"]).id
    Path("more.csv").write_text('name,payload\nd,"""/d"""\n')
    Path("more.json").write_text('{"arms": ["e"]}')
    assert "\nd " in online(f"arms add {name} more.csv").text
    arms = online(f"arms add {name} more.json --json").json["definition"]["arms"]
    assert arms[3:] == [{"name": "d", "payload": "/d"}, {"name": "e"}]
    assert "baseline" in online(f"arms retire {name} a e").error
    lines = online(f"arms retire {name} a e --baseline d").text.splitlines()
    assert [line[0] for line in lines if "retired" in line] == ["a", "e"]
    assert "retired for good" in online(f"arms add {name} more.json").error
    assert "unknown arm 'z'" in online(f"arms retire {name} z").error
    assert "missing.csv" in online(f"arms add {name} missing.csv").error


def test_a_budget_of_cost_is_shown_and_changed(online, http):
    experiment = Experiment.create(http, arms=[{"name": arm, "cost": 2.5} for arm in "abc"])
    experiment.batch(3)
    assert "15 of 40" in online(f"amend {experiment.id} --max-cost 40").text
    assert "max_cost" not in online(f"amend {experiment.id} --max-cost 0 --json").json["definition"]


def test_an_undirected_network_is_not_called_one_way(online):
    Path("links.csv").write_text("source,target\ns,a\nb,s\na,t\nt,b\n")
    line = "create links.csv --structure path --source s --target t --reward bernoulli --json"
    view = online(f"{line} --no-directed").json
    assert (view["unused_arms"], view["notes"]) == ([], [])
    Path("links.csv").write_text("source,target\ns,a\ns,t\na,t\n")
    assert "one-way" in online(line).json["notes"][0]
