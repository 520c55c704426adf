"""A database of each schema version opens whole, and its experiments go on."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.harness.audit import audit
from tests.harness.experiment import Experiment, edge, ok, refused
from tests.harness.server import Server, eventually
from tests.saved.features import MEANS
from tests.saved.restoring import restore, wait_for_upkeep
from tests.saved.trials import Truth

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"))
# These two were saved with a few experiments, and without their truths.
SMALL = [folder for folder in FOLDERS if folder.name in ("0001", "0002")]
FULL = [folder for folder in FOLDERS if folder not in SMALL]
# Time has passed since it was saved, which ends pending assignments and leaves no recent pace.
TIMED = {"pending", "void", "rounds_per_day", "ends_at"}
# What is worked out at each read, by today's bounds. A decision's own figures are stored.
LIMITS = {"lower", "upper", "relative", "relative_lower", "relative_upper"}
# What today's rule makes of a test that has not ended. It may even be enough to decide.
EVIDENCE = {"evidence", "challenger", "margin", "lift", "leader_value", "slots", "outlook", "notes"}
EVIDENCE |= {"conclusion", "conclusion_kind", "shortfall"}
DUE = "events-due"  # its windows close as it is opened
TIMED_WARNINGS = ("void_windows", "no_feedback")
LATER_HOLDS = {"units_in_several_arms", "import_overlap"}  # only warnings, before schema 0005
ASSIGNMENT_ID = re.compile("a[0-9a-f]{27},")


def in_each(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: folder.name)


def assert_kept(saved, now, but_for=TIMED):
    """Later versions may add fields."""
    if isinstance(saved, dict):
        for field in saved.keys() - but_for:
            assert_kept(saved[field], now[field], but_for)
    elif isinstance(saved, list):
        for pair in zip(saved, now, strict=True):
            assert_kept(*pair, but_for)
    else:
        assert now == (pytest.approx(saved) if isinstance(saved, float) else saved)


def assert_same_view(saved, now):
    for view in (saved, now):
        view["warnings"] = [one for one in view["warnings"] if one["code"] not in TIMED_WARNINGS]
    if later_holds(saved) and saved["decision"] is None:
        saved = _without(saved, EVIDENCE | {"warnings", "held_by"}) | {
            name: now[name] for name in ("status", "ended_by")
        }
    if "conclusion" not in saved:
        blended = {"difference", "guarantee"}  # as `during` and `after` still are
        saved["guardrails"] = [
            _without(one, blended | ({"verdict"} if one["verdict"] == "safe" else set()))
            for one in saved.get("guardrails", [])
        ]
    definition = saved["definition"]
    is_factorial = definition.get("feedback") == "total" and not definition["interactions"]
    if "method" not in saved:
        is_randomised = definition["seasonal"] or is_factorial
        assert now["method"] == ("randomised" if is_randomised else "pooled")
        if is_randomised:  # an added arm's comparisons start again
            saved["arms"] = [
                _without(a, {"mean"}) if a.get("added_at") else a for a in saved["arms"]
            ]
    if saved["status"] in ("decided", "inconclusive"):
        assert_kept(saved["decision"], now["decision"])
    elif now["status"] == "decided":
        saved = _without(saved, EVIDENCE | {"status", "decision"})
    else:
        saved = _without(saved, EVIDENCE)
    assert_kept(saved, now, TIMED | LIMITS)


def later_holds(view):
    codes = {warning["code"] for warning in view["warnings"]}
    return set() if "conclusion" in view else codes & LATER_HOLDS


def _without(fields, names):
    return {name: value for name, value in fields.items() if name not in names}


def assert_same_assignments(saved, now):
    before, after = (csv.DictReader(io.StringIO(text, newline="")) for text in (saved, now))
    for old, new in zip(before, after, strict=True):
        may_have_ended = {"status", "counted_at", "rewards", "metrics"}
        assert_kept(old, new, may_have_ended if old["status"] == "pending" else set())


def rows_by_kind(export):
    """Assignments keep their order. Schema 0004 gave outside events another."""
    header, *rows = export.splitlines(keepends=True)
    outside = sorted(row for row in rows if not ASSIGNMENT_ID.match(row))
    return header, outside, list(filter(ASSIGNMENT_ID.match, rows))


def assert_cursor_goes_on(experiment, said):
    """It gives every row that has changed, and none that had ended."""
    rows = csv.DictReader(io.StringIO(said["assignments"], newline=""))
    before = {row["assignment_id"]: row for row in rows}
    now, _ = experiment.assignments()
    since, _ = experiment.assignments(said["assignments_cursor"])
    assert {id for id in now if now[id] != before.get(id)} <= since.keys(), experiment.id
    assert {before[id]["status"] for id in since.keys() & before} <= {"pending"}, experiment.id


def assert_keys_hold(server, keys):
    def get(name, path):
        return server.http.get(path, headers={"Authorization": f"Bearer {keys[name]['secret']}"})

    listed = ok(get("team_admin", "/experiments"))["experiments"]
    assert [one["id"] for one in listed] == ["ads.banner"]
    assert ok(get("team_client", "/experiments/ads.banner/next"))["assignment_id"]
    refused(get("reader", "/experiments/running/next"), 403)
    refused(get("revoked", "/experiments/running/next"), 401)


def assert_open_windows_take_events(experiment, saved):
    """`buyer-1` has one order of 20 already. A new experiment shares the metric and the unit."""
    said = saved["experiments"][experiment.id]
    newer = Experiment.create(experiment.http, **said["definition"] | {"id": "newer"})
    newer.next(unit="buyer-1")
    _, cursor = experiment.assignments()
    order = {"unit": "buyer-1", "metric": experiment.id, "value": 20}
    events = [order | {"event_id": "order-1-0"}, order | {"event_id": "another"}]
    events.append({"unit": "buyer-2", "metric": "refund", "event_id": "refund-2"})
    again, another, refund = ok(experiment.http.post("/events", json={"events": events}))["results"]
    assert (again["counted"], again["ignored"]) == (["newer"], {experiment.id: "duplicate"})
    assert sorted(another["counted"]) == [experiment.id, "newer"]
    assert refund["counted"] == [experiment.id]
    changed, _ = experiment.assignments(cursor)
    assert changed.keys() == {said["units"]["buyer-1"], said["units"]["buyer-2"]}
    assert list(json.loads(changed[said["units"]["buyer-1"]]["rewards"]).values()) == [40]


def test_the_newest_schema_has_a_saved_database():
    migrations = sorted(Path(__file__).parents[2].glob("migrations/versions/[0-9]*.py"))
    assert migrations[-1].name.startswith(f"{FOLDERS[-1].name}_")


@in_each(FOLDERS)
def test_a_saved_database_opens_whole(folder, database):
    saved = restore(folder, database)
    with Server(database) as server, server.client(saved["key"]) as http:
        refused(server.http.get("/experiments"), 401)
        wait_for_upkeep(database)
        listed = ok(http.get("/experiments"))
        assert [one["id"] for one in listed["experiments"]] == sorted(saved["experiments"])
        for name, said in saved["experiments"].items():
            experiment = Experiment(http, name)
            first = said.get("definition", said["view"]["definition"])
            view = ok(http.post("/experiments", json=first), 200)
            if name == DUE:
                eventually(lambda experiment=experiment: not experiment.view()["pending"])
                assert experiment.view()["rounds"] == said["view"]["pending"]
                assert_cursor_goes_on(experiment, said)
                continue
            assert_same_view(said["view"], view)
            history = ok(http.get(f"{experiment.path}/history"))
            if view["status"] != said["view"]["status"]:  # its last point is now the decision's
                del history["points"][-1], said["history"]["points"][-1]
            elif view["decision"] is None and (
                view["held_by"] or view["evidence"]["progress"] == 1
            ):
                del said["history"]["points"][-1]["at"]  # today's rule has looked again
            assert_kept(said["history"], history)
            assert rows_by_kind(experiment.export().decode()) == rows_by_kind(said["export"])
            if "assignments" in said:
                exported = http.get(f"{experiment.path}/assignments").text
                assert_same_assignments(said["assignments"], exported)
                assert_cursor_goes_on(experiment, said)
        if "activity" in saved:
            items = ok(http.get("/activity", params={"limit": 500}))["items"]
            assert items[: len(saved["activity"]["items"])] == saved["activity"]["items"]
            assert_keys_hold(server, saved["keys"])
            assert_open_windows_take_events(Experiment(http, "events-held"), saved)
        assert '"level":"error"' not in server.log
    for name in saved["experiments"]:
        audit(database, name, is_converted=folder.name == "0002-full")


def answer(experiment, truth, assignments, rng):
    """With the values that each still lacks."""
    items = []
    for one in assignments:
        values = truth.feedback(one["action"], rng)
        if "rewards" in values:
            values["rewards"] = _without(values["rewards"], one.get("rewards") or {})
        if one["assignment_id"] and values.get("rewards") != {}:
            items.append({"experiment_id": experiment.id, "assignment_id": one["assignment_id"]})
            items[-1] |= values
    experiment.report_all(items)


def go_on(experiment, said, rng):
    """Take away what keeps it from running, and give it all that it was waiting for."""
    truth, http = Truth(**said["truth"]), experiment.http
    if said["view"]["status"] == "paused":
        ok(experiment.do("resume"))
    for code in later_holds(said["view"]):
        ok(experiment.accept(code))
    ok(http.patch(experiment.path, json=dict.fromkeys(["serve", "max_rounds", "max_cost"])))
    if experiment.view()["status"] == "running":
        for unit, assignment_id in said["units"].items():
            assert experiment.next(unit=unit)["assignment_id"] == assignment_id
    for upload in said["imports"]:
        assert ok(experiment.upload(upload["text"], **upload["query"]))["accepted"] == 0
    answer(experiment, truth, said["open"] + said["expired"], rng)
    return truth


def play_to_a_decision(experiment, truth, rng):
    has_window = "window" in experiment.view()["definition"]
    for size in (100, 200, 400, 800, *[1_000] * 20):  # confirming a guardrail can take long
        if (batch := experiment.batch(600 if has_window else size))[0]["status"] != "running":
            break
        answer(experiment, truth, batch, rng)
        if has_window:
            eventually(lambda: not experiment.view()["pending"])
    # A large experiment is assessed in the background.
    eventually(lambda: experiment.view()["status"] != "running")
    view = experiment.view()
    assert view["decision"], (experiment.id, view["conclusion"])
    return view["decision"]


@in_each(FULL)
def test_its_running_experiments_finish_with_the_best_action(folder, database):
    saved, rng = restore(folder, database), np.random.default_rng(0)
    unfinished = {
        name: said
        for name, said in saved["experiments"].items()
        if said["view"]["decision"] is None and said["view"]["ended_by"] in (None, "budget")
    }
    with Server(database) as server, server.client(saved["key"]) as http:
        for name, said in unfinished.items():
            experiment = Experiment(http, name)
            if later_holds(said["view"]) and said["view"].get("held_by"):
                eventually(lambda experiment=experiment: experiment.view()["ended_by"] == "hold")
                continue
            truth = go_on(experiment, said, rng)
            if not said["can_decide"]:
                answer(experiment, truth, experiment.batch(100), rng)
                assert experiment.view()["status"] == "running", name
                continue
            decision = play_to_a_decision(experiment, truth, rng)
            best = ["old"] if name == "guardrail-harmed" else truth.best
            assert sorted(decision["action"]) == sorted(best), name
        assert '"level":"error"' not in server.log
    for name in unfinished:
        audit(database, name, is_converted=folder.name < "0005")


@in_each([FULL[0], FULL[-1]])
def test_its_units_are_found_removed_and_erased(folder, database):
    saved, body = restore(folder, database), {"units": ["answered", "waiting"]}
    named = {name for name, said in saved["experiments"].items() if "answered" in said["units"]}
    with Server(database) as server, server.client(saved["key"]) as http:
        wait_for_upkeep(database)
        found = ok(http.post("/units/lookup", json={"unit": "answered"}))
        assert {one["experiment_id"] for one in found["assignments"]} == named
        for verb in ("remove", "erase"):
            receipt = ok(http.post(f"/units/{verb}", json=body))
            assert (receipt["rounds"].keys(), receipt["unreached"]) == (named, [])
        assert ok(http.post("/units/lookup", json={"unit": "answered"}))["assignments"] == []
        assert '"level":"error"' not in server.log
    for name in named:
        audit(database, name, is_converted=folder.name < "0005")


@in_each(SMALL)
def test_a_small_databases_experiments_go_on(folder, database):
    saved = restore(folder, database)
    with Server(database) as server, server.client(saved["key"]) as http:
        found = {name: Experiment(http, name) for name in saved["experiments"]}
        assert set(found["decided"].next(exclude="a")["action"]) == {"b", "c"}
        for name, assignment in saved["returning"].items():
            assert_kept(assignment, found[name].next(unit="returning"))
            receipt = ok(
                found[name].report({a: MEANS[a] for a in assignment["action"]}, assignment)
            )
            assert receipt["duplicates"] == (name == "running")
        assert ok(found["paused"].upload("event_id,arm,reward\ne,a,1"))["overlap"]["undated"] == 1
        ok(found["paused"].do("resume"))
        ok(http.patch(found["spent"].path, json={"max_rounds": None}))
        for name in ("running", "paused", "spent", "seasonal", "decided"):
            assert found[name].play(MEANS)["decision"]["action"] == ["a", "c"]
        assert found["path"].play({"sa": 1, "at": 1, "st": 0})["decision"]["action"] == ["st"]
        refused(found["stopped"].do("resume"), 409, "experiment_ended")
        ok(found["windowed"].do("pause", void_open_windows=True))
        eventually(lambda: found["windowed"].view()["void"] == 6)
    for name in found:
        audit(database, name)


@in_each(SMALL)
def test_a_small_databases_experiments_take_new_arms(folder, database):
    saved, means = restore(folder, database), MEANS | {"d": 2.0}
    with Server(database) as server, server.client(saved["key"]) as http:
        found = {name: Experiment(http, name) for name in saved["experiments"]}
        for name in ("running", "paused", "seasonal", "windowed"):
            counts = found[name].arms("count")
            ok(found[name].add("d"))
            assert found[name].arms("count") == counts | {"d": 0}
        for name, assignment in saved["returning"].items():
            assert_kept(assignment, found[name].next(unit="returning"))
            ok(found[name].report({a: MEANS[a] for a in assignment["action"]}, assignment))
        ok(found["paused"].do("resume"))
        for name in ("running", "paused", "seasonal"):
            ok(found[name].retire("c"))
            assert found[name].play(means)["decision"]["action"] == ["a", "d"]
        ok(found["path"].add(edge("short", "a", "t")))
        lengths = {"sa": 1, "at": 3, "st": 3, "short": 0}
        assert found["path"].play(lengths)["decision"]["action"] == ["sa", "short"]
        assert ["d"] in [one["action"] for one in found["windowed"].batch(20)]
        refused(found["decided"].add("d"), 409, "experiment_ended")
    for name in found:
        audit(database, name)
