"""Changing a live experiment from the command line."""

from pathlib import Path

from tests.harness.experiment import CLICKS, ONE, Experiment
from tests.harness.holds import held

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
    assert [line.split()[-1] for line in lines if line.startswith("refund")] == ["unknown"]
    assert any(line.startswith("reward, during") for line in lines)


def test_status_gives_the_conditions_of_its_promise(online, http):
    arms = [{"name": name, "slot": name[0]} for name in ("x1", "x2", "x3", "y1", "y2")]
    fields = {"structure": {"kind": "slots"}, "arms": arms, "reward": CLICKS, "feedback": "total"}
    text = online(f"arms retire {Experiment.create(http, interactions=False, **fields).id} x3").text
    assert "still in play, if the ranking holds still and the slots' effects add up and" in text
    assert "at a nominal 95% confidence (conditional)" in text
    assert "Leader" not in text
    listed = Experiment.create(http, **fields)
    assert (
        "the best action, if the ranking holds still, at 95%" in online(f"status {listed.id}").text
    )
    pooled = Experiment.create(http, seasonal=False, **fields)
    assert "the best action, at 95%" in online(f"status {pooled.id}").text


def test_a_hold_is_explained_and_accepted(online, http):
    name = held(http).id
    text = online(f"status {name}").text
    for said in ("held back by correlation", "Warning (correlation)", "do not ship it"):
        assert said in text
    assert f"`pfws accept {name} correlation`" in text
    (row,) = (line for line in online("status").text.splitlines() if name in line)
    assert "held, correlation" in row
    assert "'uneven_feedback'" in online(f"accept {name} near_tie").error
    text = online(f"accept {name} correlation").text
    assert f"{name}: decided" in text
    assert "if correlation did no harm, at a nominal 95% confidence (conditional)" in text
    assert "Held" not in text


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
