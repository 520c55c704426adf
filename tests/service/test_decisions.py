"""From a definition to a decision."""

import numpy as np
import pytest

from tests.harness.experiment import CLICKS, ONE, edges, ok
from tests.harness.server import eventually

MEANS = {"a": 2.0, "b": 0.0, "c": 1.0}
SQUARE = {"su": 0.0, "sv": 1.0, "ut": 0.5, "vt": 2.0}
STRUCTURES = {
    "top_m": ({}, MEANS, ["a", "c"]),
    "minimize": ({"goal": "minimize"}, MEANS, ["b", "c"]),
    "slots": (
        {"structure": {"kind": "slots"}, "arms": [{"name": n, "slot": n[0]} for n in SQUARE]},
        SQUARE,
        ["sv", "ut", "vt"],
    ),
    "spanning_tree": (
        {"structure": {"kind": "spanning_tree"}, "arms": edges(*SQUARE)},
        SQUARE,
        ["sv", "ut", "vt"],
    ),
    "path": (
        {
            "structure": {"kind": "path", "source": "s", "target": "t"},
            "arms": edges("vt", "ut", "sv", "su"),
        },
        SQUARE,
        ["sv", "vt"],
    ),
    "matching": (
        {"structure": {"kind": "matching"}, "arms": edges("ax", "ay", "bx", "by")},
        {"ax": 0, "ay": 1, "bx": 1, "by": 0},
        ["ay", "bx"],
    ),
    "explicit": (
        {"structure": {"kind": "explicit", "actions": [["a"], ["b", "c"]]}},
        MEANS,
        ["a"],
    ),
    "exploration": ({"exploration": ONE}, MEANS, ["a", "c"]),
    "pfws_paper": ({"sampler": "pfws_paper"}, MEANS, ["a", "c"]),
    "uniform": ({"sampler": "uniform"}, MEANS, ["a", "c"]),
    "unknown sigma": ({"reward": {"model": "gaussian"}}, MEANS, ["a", "c"]),
    "correlated": (
        {"reward": {"model": "gaussian", "sigma": 1, "correlated": True}},
        MEANS,
        ["a", "c"],
    ),
    "seasonal": ({"seasonal": True}, MEANS, ["a", "c"]),
}


def click(rng, rate):
    return rng.random() < rate


@pytest.mark.parametrize(("fields", "means", "best"), STRUCTURES.values(), ids=STRUCTURES)
def test_it_decides_for_the_best_action(create, fields, means, best):
    experiment = create(seed=1, delta=0.001, **fields)
    view = experiment.play(means)
    assert (view["status"], view["decision"]["action"]) == ("decided", best)
    assert view["decision"]["value"] == pytest.approx(sum(means[arm] for arm in best), abs=1)
    assert view["evidence"]["statistic"] >= view["evidence"]["threshold"]
    assert all(arm["lower"] < means[arm["name"]] < arm["upper"] for arm in view["arms"])
    served = experiment.next()
    assert (served["status"], served["assignment_id"]) == ("decided", None)
    is_shuffled = view["definition"]["structure"]["kind"] == "top_m"
    assert (sorted(served["action"]) if is_shuffled else served["action"]) == best


def test_a_searched_structure_is_decided_outside_the_lock(create):
    means = {
        left + right: 3.0 * (left == right.lower()) for left in "abcdefg" for right in "ABCDEFG"
    }
    experiment = create(structure={"kind": "matching"}, arms=edges(*means), delta=0.001)
    rng = np.random.default_rng(0)

    def decision():
        experiment.answer(experiment.batch(20), lambda arm: rng.normal(means[arm]))
        return experiment.view()["decision"]

    assert eventually(decision, 60)["action"] == [arm for arm in means if means[arm]]


@pytest.mark.parametrize(
    ("fields", "label"),
    [({}, "proven"), ({"threshold": "heuristic"}, "heuristic"), ({"seasonal": True}, "asymptotic")],
)
def test_the_guarantee_is_labelled(create, fields, label):
    view = create(**fields).play(MEANS)
    assert view["evidence"]["guarantee"] == view["decision"]["guarantee"] == label


def test_later_feedback_is_stored_and_changes_no_decision(create):
    experiment = create(seed=0)
    stragglers = experiment.batch(30)
    before = experiment.play(MEANS)
    experiment.answer(stragglers, lambda arm: 1000.0 * (arm == "b"))
    after = experiment.view()
    assert after["rounds"] == before["rounds"] + 30
    for field in ("decision", "evidence", "leader"):
        assert after[field] == before[field]


def test_identical_variants_end_within_epsilon(create):
    experiment = create(structure=ONE, arms=["a", "b"], reward=CLICKS, epsilon=0.1, seed=0)
    assert experiment.play({"a": 0.2, "b": 0.2}, click, batch=200)["status"] == "decided"


def test_identical_variants_are_inconclusive_without_epsilon(create):
    runs, delta, means = 30, 0.1, {"a": 0.3, "b": 0.3}
    statuses = [
        create(
            structure=ONE, arms=[*means], reward=CLICKS, delta=delta, max_rounds=400, seed=seed
        ).play(means, click, batch=100, seed=seed)["status"]
        for seed in range(runs)
    ]
    assert statuses.count("inconclusive") >= (1 - delta) * runs


@pytest.mark.parametrize(
    "reward", [CLICKS, {"model": "gaussian"}, {"model": "bounded", "low": 0, "high": 5}]
)
def test_all_zero_rewards_decide_nothing(create, reward):
    view = create(reward=reward, max_rounds=1000).play(MEANS, lambda *_: 0, batch=500)
    assert (view["status"], view["decision"]) == ("inconclusive", None)


def test_the_lift_is_over_the_baseline(create):
    view = create(baseline=["a", "b"], seed=0).play(MEANS)
    means = {arm["name"]: arm["mean"] for arm in view["arms"]}
    assert view["lift"]["value"] == pytest.approx(means["c"] - means["b"])
    assert view["lift"]["lower"] < 1 < view["lift"]["upper"]


def test_a_broken_assumption_shows_as_a_warning(create):
    experiment, rng = create(min_duration_seconds=3600), np.random.default_rng(0)
    experiment.answer(experiment.batch(300), lambda _: rng.normal(0, 10))
    assert "spread_above_sigma" in [warning["code"] for warning in experiment.view()["warnings"]]


def test_history_runs_from_the_start_to_the_decision(create, http):
    experiment = create(seed=0)
    assert ok(http.get(f"{experiment.path}/history")) == {"points": []}
    view = experiment.play({"a": 1.0, "b": 0.0, "c": 0.4}, batch=10)
    points = ok(http.get(f"{experiment.path}/history"))["points"]
    rounds = [point["rounds"] for point in points]
    assert len(rounds) > 3
    assert rounds == sorted(set(rounds))
    assert (rounds[-1], points[-1]["progress"]) == (view["decision"]["rounds"], 1)
    assert sum(points[-1]["allocation"].values()) == pytest.approx(2, abs=1e-4)
