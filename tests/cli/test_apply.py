"""`pfws apply` makes the allowed changes, or none at all."""

import json
from pathlib import Path

import pytest

from tests.harness.experiment import ONE, Experiment, definition, edges, ok
from tests.harness.server import Server, eventually, run_on


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The command does the same on either database."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('apply')}/pfws.db") as running:
        yield running


@pytest.fixture
def http(server):
    return server.http


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def slots(*names):
    return [{"name": name, "slot": name[0]} for name in names]


def explicit(*actions):
    return {"kind": "explicit", "actions": [list(action) for action in actions]}


class Applied(Experiment):
    """An experiment that was made from `file.json`."""

    def __init__(self, pfws, http, fields):
        self._pfws, self.first = pfws, definition(**{"structure": ONE} | fields)
        super().__init__(http, self.first["id"])
        assert "create it" in self.apply().text

    def apply(self, flags="", **changes):
        write("file.json", self.first | changes)
        return self._pfws(f"apply file.json {flags}")

    def converge(self, flags="", **changes):
        """Apply twice, and return what the first time printed."""
        printed, after = self.apply(flags, **changes).text, self.activity()
        assert self.apply(flags, **changes).text.endswith("Nothing to change.\n")
        assert self.activity() == after
        return printed

    def refusal(self, flags="", **changes):
        before = self.activity()
        error = self.apply(flags, description="allowed", **changes).error
        assert self.activity() == before
        return error

    def activity(self):
        return ok(self.http.get("/activity", params={"experiment_id": self.id}))["items"]

    def retired(self):
        return [name for name, at in self.arms("retired_at").items() if at]


@pytest.fixture
def applied(online, http):
    return lambda **fields: Applied(online, http, fields)


def test_a_folder_is_shown_then_created_and_then_left_alone(online, http):
    guardrail = {"metric": "slow", "reward": {"model": "bernoulli"}, "goal": "minimize"}
    first = definition(baseline=["a", "b"], holdout=0.1, guardrails=[guardrail | {"default": None}])
    second = definition(arms=[{"name": "ü", "payload": {"a": None, "b": 1.0}}, "b", "c"], epsilon=1)
    bystander = Experiment.create(http)
    write("all/a.json", first)
    write("all/deeper/b.json", second)
    write("all/.vscode/settings.json", "{}")
    write("all/README.md", "")
    plan = [f"{first['id']} (all/a.json)", f"{second['id']} (all/deeper/b.json)"]
    plan = "".join(f"{line}\n  create it, with 3 arms\n" for line in plan)

    assert online("apply all --dry-run").text == f"{plan}Would make 2 changes.\n"
    assert http.get(f"/experiments/{first['id']}").status_code == 404
    assert online("apply all").text == f"{plan}Made 2 changes.\n"
    for one in (first, second):
        ok(http.post("/experiments", json=one), 200)
    assert online("apply all --retire").text.count("up to date") == 2
    assert bystander.view()["status"] == "running"


def test_every_bad_file_is_named_before_anything_changes(online, http):
    good = definition()
    bad = {
        "is not JSON": "{",
        "has the id": good,
        'needs an "id"': definition(id=None),
        "detla: unknown field": definition(detla=0.1),
        "only one action": definition(arms=["a", "b"]),
        "4 MiB": definition(arms=[{"name": f"{n}", "payload": "x" * 15_000} for n in range(300)]),
    }
    for place, content in enumerate([good, *bad.values()]):
        write(f"all/{place}.json", content)
    result = online("apply all --json")
    assert "nothing was changed, since 6 files cannot be applied; all/1.json" in result.error
    files = json.loads(result.out)["files"]
    assert (files[0]["id"], files[0]["errors"]) == (good["id"], [])
    for file, cause in zip(files[1:], bad, strict=True):
        assert cause in file["errors"][0]
    assert http.get(f"/experiments/{good['id']}").status_code == 404


def test_a_path_with_no_definitions_is_an_error(online):
    assert "holds no .json file" in online("apply .").error
    assert "cannot read" in online("apply absent").error


def test_it_amends_and_leaves_the_status_and_the_off_switch(applied, http):
    experiment = applied(baseline=["a"], description="old", max_rounds=10)
    ok(experiment.do("pause"))
    ok(http.patch(experiment.path, json={"serve": ["b"]}))
    printed = experiment.converge(description=None, max_rounds=20, traffic=0.5, arms=[*"cba"])
    assert "set max_rounds from 10 to 20; set traffic from 1.0 to 0.5" in printed
    view = experiment.view()
    assert (view["status"], view["serve"], view["description"]) == ("paused", ["b"], None)
    assert view["definition"].items() >= {"max_rounds": 20, "traffic": 0.5}.items()


def test_it_sets_a_first_baseline_and_a_tolerance_and_adds_metrics(applied):
    sales, visits = ({"name": name, "reward": {"model": "bernoulli"}} for name in ("sale", "visit"))
    experiment = applied(epsilon=0.5, metrics=[sales])
    assert "needs a baseline" in experiment.refusal(epsilon=0, relative_epsilon=0.1)
    assert "those of 'sale' do" in experiment.refusal(metrics=[sales | {"goal": "minimize"}])
    assert "window_seconds" in experiment.refusal(metrics=[sales, visits | {"aggregate": "sum"}])
    terms = {"epsilon": 0, "relative_epsilon": 0.1, "baseline": ["a"], "traffic": 0.5}
    printed = experiment.converge(**terms, metrics=[visits, sales])
    assert "make 'a' the baseline; measure 'visit' from now on" in printed
    assert experiment.view()["definition"].items() >= terms.items()
    assert "still measured: 'visit'" in experiment.converge(baseline=["a"])
    assert experiment.view()["definition"]["epsilon"] == 0.5


def test_it_adds_arms_retires_only_when_told_and_revives_none(applied):
    experiment = applied(baseline=["a"])
    printed = experiment.converge(arms=[*"abd"])
    assert "add 'd'\n  note: not in the file, but kept without --retire: 'c'" in printed
    assert "retire 'c', for good" in experiment.apply("--retire --dry-run", arms=[*"abd"]).text
    assert experiment.retired() == []
    experiment.converge("--retire", arms=[*"bde"], baseline=["e"])
    assert experiment.retired() == ["a", "c"]
    printed = experiment.converge()
    assert "retired for good, though in the file: 'a' and 'c'" in printed
    assert "its baseline stays 'e'" in printed


@pytest.mark.parametrize(
    ("before", "after", "retired"),
    [
        (
            {"structure": {"kind": "slots"}, "arms": slots("x1", "x2", "x3"), "baseline": ["x1"]},
            {"arms": slots("x2", "x3", "y1", "y2"), "baseline": ["x2", "y1"]},
            ["x1"],
        ),
        (
            {"structure": explicit("ab", "bc", "a")},
            {"structure": explicit("ab", "a", "da", "b"), "arms": [*"abd"]},
            ["c"],
        ),
        (
            {"exploration": explicit("ab", "c")},
            {"exploration": explicit("a", "c"), "arms": [*"ac"]},
            ["b"],
        ),
        (
            {"structure": {"kind": "spanning_tree"}, "arms": edges("ab", "bc", "ac")},
            {"arms": edges("ab", "bc", "ac", "cd", "bd")},
            [],
        ),
    ],
    ids=["a new slot", "listed actions", "exploration", "a graph"],
)
def test_structures_change_with_their_arms(applied, before, after, retired):
    experiment = applied(**before)
    experiment.converge("--retire", **after)
    assert experiment.retired() == retired
    assert experiment.view()["definition"].get("baseline") == after.get("baseline")


def test_what_cannot_change_is_named(applied):
    arms = [{"name": "a", "payload": 1}, "b", "c"]
    experiment = applied(structure=explicit("ab", "c", "b"), arms=arms, baseline=["c"])
    for cause, changes in {
        "delta cannot change, from 0.05 to 0.1": {"delta": 0.1},
        "structure cannot change": {"structure": ONE},
        "as those of 'a' do": {"arms": [{"name": "a", "payload": True}, "b", "c"]},
        "action 'a' + 'b' can be neither": {"structure": explicit("ba", "c", "b")},
        "baseline can only be replaced": {"baseline": ["b"]},
        "that hold 'd'": {"arms": [*arms, "d"]},
        "baseline": {"arms": arms[:2], "structure": explicit("ab", "b")},
    }.items():
        assert cause in experiment.refusal("--retire", **changes)
    assert "needs a baseline" in applied().refusal(traffic=0.5)


def test_a_budget_never_ends_or_restarts_an_experiment(applied):
    experiment = applied(max_rounds=6)
    experiment.answer(experiment.batch(3), lambda _: 0)
    assert "would end it" in experiment.refusal(max_rounds=3)
    experiment.answer(experiment.batch(3), lambda _: 0)
    assert experiment.view()["ended_by"] == "budget"
    assert f"pfws amend {experiment.id} --max-rounds 9" in experiment.refusal(max_rounds=9)
    assert "would restart it" in experiment.refusal(max_rounds=None)


def test_a_decision_keeps_its_arms_and_takes_no_more(applied):
    experiment = applied()
    experiment.play({"a": 9, "b": 0, "c": 0})
    assert "takes no arms" in experiment.refusal(arms=[*"abcd"])
    assert "keeps its tolerance" in experiment.refusal(epsilon=1)
    assert "everyone is served 'a'" in experiment.refusal("--retire", arms=[*"bc"])
    experiment.converge("--retire", arms=[*"ab"])


def test_a_reader_may_only_look_and_a_refusal_says_how_far_it_got(pfws, tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db", key="the-key-of-an-admin") as server:
        reader, team = (
            run_on(server.database, "keys", "create", "--role", *flags)["secret"]
            for flags in (["reader"], ["admin", "--team", "ads"])
        )
        eventually(lambda: server.client(team).get("/experiments").is_success)
        write("all/a.json", definition(id="ads.a"))
        write("all/b.json", definition(id="shop.b"))
        line = f"apply all --url {server.url} --api-key"
        assert "Would make 2" in pfws(line, reader, "--dry-run").text
        assert "after 0 of 2 changes" in pfws(line, reader).error
        assert "all/b.json: this key's experiments" in (error := pfws(line, team).error)
        assert "after 1 of 2 changes" in error
        assert "Made 1 change." in pfws(line, "the-key-of-an-admin").text


def test_a_file_may_have_only_an_id_and_arms(online, http):
    write("file.json", {"id": "least", "arms": ["control", "a", "b"]})
    assert "create it" in online("apply file.json").text
    assert Experiment(http, "least").view()["fallback"] == ["control"]
    write("file.json", {"id": "least", "arms": ["a", "b"]})
    assert "retire 'control'" in online("apply file.json --retire").text
    assert "up to date" in online("apply file.json --retire").text


@pytest.mark.parametrize(
    ("name", "resolved", "other"),
    [("seasonal", True, False), ("interactions", True, False), ("baseline", None, ["x1", "y1"])],
)
def test_a_field_that_is_left_out_matches_whatever_was_started(applied, name, resolved, other):
    page = {"structure": {"kind": "slots"}, "arms": slots("x1", "x2", "y1", "y2")}
    page |= {"feedback": "total", "reward": {"model": "bernoulli"}}
    chosen = applied(**page)
    assert "up to date" in chosen.converge(**{name: resolved})
    if name != "baseline":  # a first one can be set
        assert name in chosen.refusal(**{name: other})
    given = applied(**page, **{name: other})
    assert name in given.refusal(**{name: resolved})
    del given.first[name]
    assert "up to date" in given.converge()
