"""Who gets which action, and in which order."""

import numpy as np
import pytest

from tests.harness.experiment import CLICKS, ONE

MEANS = {"a": 2.0, "b": 0.0, "c": 2.0}


def arms_given(experiment, count, seed):
    """To visitors who come one at a time, and report at once."""
    rng, given = np.random.default_rng(seed), []
    for _ in range(count):
        served = experiment.next()
        experiment.report({served.action[0]: rng.normal()}, served)
        given.append(served.action[0])
    return np.array(given)


def test_the_same_id_seed_and_requests_give_the_same_draws(create):
    first, again, other = (arms_given(create(id="x", seed=seed), 30, 0) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("sampler", ["pfws", "uniform", "pfws_paper"])
def test_experiments_with_one_seed_assign_independently_from_the_start(create, sampler):
    fields = {"structure": ONE, "arms": ["a", "b"], "seed": 7, "delta": 1e-9, "sampler": sampler}
    first, second = (arms_given(create(id=id, **fields), 200, ord(id)) for id in "xy")
    assert 0.38 < np.mean(first == second) < 0.62


@pytest.mark.parametrize("status", ["decided", "paused"])
def test_an_unassigned_action_is_shuffled_the_same_way_for_a_unit(create, status):
    experiment = create(baseline=["a", "c"])
    if status == "paused":
        experiment.pause()
    experiment.answer([one for one in experiment.batch(200) if one.assignment_id], MEANS.get)
    assert experiment.record.status == status
    units = [f"u{place}" for place in range(400)]
    orders = [experiment.next(unit).action for unit in units]
    assert orders == [experiment.next(unit).action for unit in units]
    for served in (orders, [one.action for one in experiment.batch(400)]):
        assert set(served) == {("a", "c"), ("c", "a")}
        assert 140 < served.count(("a", "c")) < 260


def test_slots_keep_their_order_when_unassigned(create):
    arms = [{"name": slot + variant, "slot": slot} for slot in "zyx" for variant in "12"]
    experiment = create(arms=arms, structure={"kind": "slots"}, baseline=["x1", "y1", "z1"])
    experiment.pause()
    assert {one.action for one in experiment.batch(20)} == {("z1", "y1", "x1")}


@pytest.mark.parametrize("trims", [True, False])
def test_only_new_experiments_trim_a_unit(create, trims):
    experiment = create(trims_units=trims)
    served = experiment.next("u")
    assert experiment.report({served.action[0]: 1.0}, unit="u ").accepted == trims
    assert (experiment.next(" u").assignment_id == served.assignment_id) == trims


def test_an_arm_that_never_reports_leaves_the_others_to_adapt(create):
    rates, rng = {"a": 0.5, "b": 0.48, "c": 0.1, "d": 0.1, "mute": 0.9}, np.random.default_rng(0)
    experiment = create(structure=ONE, arms=[*rates], reward=CLICKS, seasonal=False, seed=0, id="x")

    def play(rounds, reports):
        shown = []
        for _ in range(rounds // 100):
            batch = [one for one in experiment.batch(100) if one.assignment_id]
            shown += [one.action[0] for one in batch]
            heard = [one for one in batch if reports(one.action[0])]
            experiment.answer(heard, lambda arm: float(rng.random() < rates[arm]))
        return shown

    shown = play(5_000, lambda arm: arm != "mute")[-2_000:]
    assert shown.count("a") + shown.count("b") > 1_700
    assert 5 < shown.count("mute") < 100
    assert experiment.record.snapshot.assessment.challenger is None
    assert "'mute'" in experiment.warnings()["uneven_feedback"]
    play(2_000, lambda arm: True)
    assert experiment.view().held_by == ["uneven_feedback"]  # its first rewards never came
    experiment.accept("uneven_feedback")
    assert experiment.record.decision.action == ("mute",)


def test_under_the_randomised_rule_they_adapt_once_its_assignments_expire(create):
    rates, rng = {"a": 0.5, "b": 0.48, "c": 0.1, "d": 0.1, "mute": 0.9}, np.random.default_rng(0)
    experiment, shown = create(structure=ONE, arms=[*rates], reward=CLICKS, seed=0, id="x"), []
    for _ in range(40):
        batch = experiment.batch(100)
        shown += [one.action[0] for one in batch]
        heard = [one for one in batch if one.action != ("mute",)]
        experiment.answer(heard, lambda arm: float(rng.random() < rates[arm]))
        experiment.wait(600)
    assert sum(arm in "ab" for arm in shown[-2_000:]) > 1_300
    assert "mute" in shown[-500:]
    assert experiment.record.status == "running"
    assert "'mute'" in experiment.warnings()["uneven_feedback"]


def test_no_lead_over_the_others_decides_while_an_arm_is_silent(create):
    experiment = create(structure=ONE, arms=["a", "b", "mute"])
    for _ in range(10):
        heard = [one for one in experiment.batch(100) if one.action != ("mute",)]
        experiment.answer(heard, MEANS.get)
    assert (experiment.record.status, experiment.record.snapshot.assessment.progress) == (
        "running",
        0,
    )


def test_an_arm_that_stops_reporting_does_not_take_all_the_traffic(create):
    experiment, rng = create(structure=ONE, assignment_ttl_seconds=1), np.random.default_rng(0)
    experiment.answer(experiment.batch(30), lambda _: rng.normal())
    shown = []
    for _ in range(40):
        shown += (batch := experiment.batch(100))
        experiment.answer([one for one in batch if one.action != ("c",)], lambda _: rng.normal())
        experiment.wait(1)
    assert sum(one.action == ("c",) for one in shown) < 0.65 * len(shown)
