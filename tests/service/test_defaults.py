"""What a definition may leave out, and what then matches it."""

import pytest

from tests.harness.experiment import GAUSSIAN, Experiment, new_id, ok, refused
from tests.harness.server import Server

AB = {"arms": ["control", "new"]}


def page(*sizes):
    slots = enumerate(sizes)
    arms = [{"name": f"{s}.{n}", "slot": f"{s}"} for s, size in slots for n in range(size)]
    return {"arms": arms, "feedback": "total"}


@pytest.fixture
def post(http):
    """A function that posts a definition, always under one id."""
    name = new_id()
    return lambda fields, **more: http.post("/experiments", json={"id": name} | fields | more)


def test_arms_alone_are_an_ab_test(http):
    view = ok(http.post("/experiments", json=AB), 201)
    assert (view["method"], view["held_by"], view["notes"]) == ("randomised", [], [])
    definition = view["definition"]
    assert (definition["structure"], definition["baseline"]) == (
        {"kind": "top_m", "m": 1},
        ["control"],
    )
    assert definition["reward"]["model"] == "bernoulli"
    ok(http.post("/experiments", json=definition), 200)
    experiment = Experiment(http, view["id"])
    decision = experiment.play({"control": 0, "new": 1}, lambda _, mean: mean)["decision"]
    assert (decision["action"], decision["lift"]["value"]) == (["new"], pytest.approx(1))


def test_a_control_serves_where_a_baseline_is_needed(post):
    assert "needs a baseline" in refused(post(AB, holdout=0.1, baseline=None), 422)
    assert ok(post(AB, holdout=0.1, traffic=0.5), 201)["fallback"] == ["control"]


def test_a_plan_needs_only_arms_and_guesses(http):
    body = {"definition": AB, "means": {"control": 0.1, "new": 0.2}}
    assert ok(http.post("/plans", json=body))["best_action"] == ["new"]


@pytest.mark.parametrize(
    ("fields", "name", "resolved", "other"),
    [
        (AB, "seasonal", True, False),
        (AB | {"reward": GAUSSIAN}, "seasonal", False, True),
        (AB, "baseline", ["control"], None),
        (AB, "baseline", ["control"], ["new"]),
        ({"arms": ["a", "b"]}, "baseline", None, ["a"]),
        (page(4, 4), "interactions", True, False),
        (page(3, 6), "interactions", False, True),
    ],
    ids=lambda value: "" if isinstance(value, dict) else str(value),
)
def test_a_field_that_is_left_out_matches_whatever_was_started(post, fields, name, resolved, other):
    view = ok(post(fields), 201)
    assert view["definition"].get(name) == resolved
    ok(post(fields | {name: resolved}), 200)
    assert f"a different {name};" in refused(post(fields | {name: other}), 409, "experiment_exists")

    second = {"id": new_id()} | fields
    ok(post(second | {name: other}), 201)
    assert ok(post(second), 200)["definition"][name] == other
    refused(post(second | {name: resolved}), 409, "experiment_exists")


def test_what_was_chosen_at_the_start_still_matches_after_a_change(http, post):
    experiment = Experiment(http, ok(post({"arms": ["control", "a", "b"]}), 201)["id"])
    ok(experiment.retire("b", baseline=["a"]))
    ok(post({"arms": ["control", "a", "b"]}, baseline=["control"]), 200)
    refused(post({"arms": ["control", "a", "b"]}, baseline=["b"]), 409)


def test_a_small_page_stays_listed_as_it_grows(http, post):
    experiment = Experiment(http, ok(post(page(4, 4)), 201)["id"])
    grown = ok(experiment.add({"name": "0.4", "slot": "0"}))["definition"]
    assert grown["interactions"] is True
    ok(post(page(4, 4)), 200)


def test_a_null_baseline_survives_storage(server, post):
    name = ok(post(AB, baseline=None), 201)["id"]
    with Server(server.database) as uncached:
        assert Experiment(uncached.http, name).view()["definition"]["baseline"] is None


def test_a_control_that_nobody_made_the_baseline_can_be_retired(http, post):
    experiment = Experiment(http, ok(post({"arms": ["control", "a", "b"]}), 201)["id"])
    assert "baseline" not in ok(experiment.retire("control"))["definition"]
    items = ok(http.get("/activity", params={"experiment_id": experiment.id}))["items"]
    assert items[-1]["text"].endswith("Its baseline is now none.")


def test_a_gaussian_reward_with_no_sigma_says_what_it_waits_for(http, post):
    view = ok(post(AB, reward={"model": "gaussian"}), 201)
    assert view["evidence"]["guarantee"] == "asymptotic"
    assert "500 to 20,000 rewards" in view["notes"][0]
    means = {"control": 0, "new": 3}
    assert min(arm["count"] for arm in Experiment(http, view["id"]).play(means)["arms"]) >= 500
    hasty = ok(post(AB, id=new_id(), reward={"model": "gaussian", "min_rewards": 20}), 201)
    assert hasty["notes"] == []
    assert Experiment(http, hasty["id"]).play(means)["rounds"] < 500
