"""Clients' habits that would give a wrong answer are prevented, or warned of."""

import numpy as np
import pytest

from service.errors import Conflict
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from service.experiments.outcomes.withdrawing import WITHDRAW
from tests.harness.experiment import CLICKS, ONE

AB = {"structure": ONE, "arms": ["a", "b"], "reward": CLICKS}
WINDOW = {"window": {"seconds": 600, "default_reward": 0}}


def visit(experiment, units):
    return {unit: experiment.next(unit).action[0] for unit in units}


def test_an_open_window_is_withdrawn_with_whatever_it_holds(create):
    experiment = create(**AB, **WINDOW)
    bots, people = experiment.batch(100), experiment.batch(10)
    experiment.answer(bots[:10], lambda _: 1)
    for bot in bots:
        experiment.withdraw(bot)
    experiment.wait(600)
    assert experiment.counted() == {(one.assignment_id, one.action[0]): 0 for one in people}
    with pytest.raises(Conflict):
        experiment.withdraw(people[0])
    assert experiment.warnings() == {}


@pytest.mark.parametrize(
    ("others", "reported", "warned"),
    [(0, "clicks", True), (1000, "clicks", True), (1000, "some", False), (0, "all", False)],
)
def test_refused_withdrawals_that_select_by_outcome(create, others, reported, warned):
    experiment, rng = create(min_duration_seconds=10**6, **AB), np.random.default_rng(0)
    experiment.answer(experiment.batch(others), lambda _: float(rng.random() < 0.1))
    bots = experiment.batch(100)
    if reported == "clicks":
        experiment.answer(bots[:10], lambda _: 1)
    else:
        heard = bots[: 50 if reported == "some" else 100]
        experiment.answer(heard, lambda _: float(rng.random() < 0.1))
    experiment.run_all(WITHDRAW, [bot.assignment_id for bot in bots])
    assert ("selective_withdrawal" in experiment.warnings()) == warned


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("seasonal", [None, False])
def test_lost_zeros_are_warned_of_before_any_assignment_expires(create, seed, seasonal):
    experiment = create(id="x", seed=seed, seasonal=seasonal, **AB)
    rates, rng, warned_before = {"a": 0.30, "b": 0.25}, np.random.default_rng(seed), False
    while experiment.record.status == "running" and experiment.record.rounds < 3_000:
        warned_before = "uneven_feedback" in experiment.warnings()
        arms = {one.assignment_id: one.action[0] for one in experiment.batch(40)}
        reports = [Report({arm: rng.random() < rates[arm]}, id) for id, arm in arms.items()]
        heard = [one for one in reports if one.rewards != {"b": 0} or rng.random() < 0.5]
        experiment.run_all(TAKE, heard)
    assert warned_before
    assert experiment.record.decision is None  # the open rounds may yet be zeros


def test_a_warning_at_the_decision_outlasts_its_signs(create):
    experiment = create(seasonal=False, **AB)
    experiment.accept("uneven_feedback")
    batch = experiment.batch(1000)
    held = [one for one in batch[::2] if one.action == ("b",)]
    experiment.answer([one for one in batch if one not in held], lambda arm: int(arm == "b"))
    experiment.answer(held, lambda _: 0)
    assert "'b'" in experiment.warnings()["uneven_feedback"]


def test_feedback_that_is_slow_for_all_arms_is_no_fault(create):
    means, rng = {"a": 0.3, "b": 0.28, "c": -1.0}, np.random.default_rng(0)
    experiment, waiting = create(structure=ONE, id="x", seed=0), []
    for _ in range(60):
        waiting.append(experiment.batch(50))
        if len(waiting) > 10:
            experiment.answer(waiting.pop(0), lambda arm: rng.normal(means[arm]))
        experiment.wait(60)
        assert experiment.warnings() == {}


def test_late_clicks_are_counted_and_warned_of_among_a_flood_of_zeros(create):
    experiment = create(**AB, **WINDOW)
    batch = experiment.batch(1000)
    experiment.answer(batch, lambda _: 0)
    experiment.answer(batch[:20], lambda _: 1)
    experiment.wait(600)
    experiment.answer(batch[20:39], lambda _: 1)
    assert experiment.warnings() == {}
    experiment.answer(batch[39:40], lambda _: 1)
    assert experiment.record.intake.ignored == {"late": 20}
    assert "20 rewards" in experiment.warnings()["ignored_feedback"]


@pytest.mark.parametrize(("strangers", "warned"), [(24, False), (25, True)])
def test_unknown_units(create, strangers, warned):
    experiment = create(**AB)
    for unit, arm in visit(experiment, map(str, range(100))).items():
        experiment.report({arm: 0}, unit=unit)
    for stranger in range(strangers):
        experiment.report({"a": 0}, unit=f"user:{stranger}")
    assert experiment.record.intake.ignored == {"unknown_unit": strangers}
    assert ("ignored_feedback" in experiment.warnings()) == warned


@pytest.mark.parametrize(("unit", "reason"), [("undefined", "placeholder_unit"), ("0", "repeat")])
def test_visitors_who_all_share_one_unit(create, unit, reason):
    experiment = create(**AB)
    for _ in range(200):
        experiment.report({experiment.next(unit).action[0]: 0}, unit=unit)
    assert experiment.record.intake.ignored == {reason: 199}
    assert "id of their own" in experiment.warnings()["ignored_feedback"]


def test_a_click_after_a_zero_without_a_window(create):
    experiment = create(**AB)
    for place, (unit, arm) in enumerate(visit(experiment, map(str, range(400))).items()):
        for reward in (0, 1) if place % 20 == 0 else (0,):
            experiment.report({arm: reward}, unit=unit)
    assert "with a window" in experiment.warnings()["ignored_feedback"]


def test_feedback_of_visitors_who_were_not_enrolled_is_no_fault(create):
    experiment = create(**AB)
    experiment.pause()
    for unit, arm in visit(experiment, map(str, range(50))).items():
        experiment.report({arm: 1}, unit=unit)
    assert experiment.record.intake.ignored == {"not_enrolling": 50}
    assert experiment.warnings() == {}


@pytest.mark.parametrize(("fields", "patience"), [({}, 3600), (WINDOW, 600)])
def test_assignments_go_out_and_nothing_comes_back(create, fields, patience):
    experiment = create(**AB, **fields)
    experiment.batch(1000)
    experiment.wait(patience - 1)
    assert experiment.warnings() == {}
    experiment.wait(1)
    assert "1,000 assignments" in experiment.warnings()["no_feedback"]
    experiment.answer(experiment.batch(1), lambda _: 1)
    assert "no_feedback" not in experiment.warnings()


def test_feedback_that_stops_is_judged_by_its_usual_rate(create):
    experiment = create(**AB, **WINDOW)
    experiment.answer(experiment.batch(1000)[:10], lambda _: 1)
    for silent, warned in ((1999, False), (1, True)):
        experiment.batch(silent)
        experiment.wait(600)
        assert ("no_feedback" in experiment.warnings()) == warned


def test_late_rewards_that_contradict_the_decision(create):
    experiment = create(structure=ONE, arms=["a", "b"])
    slow = experiment.batch(40)
    experiment.answer(experiment.batch(100), lambda arm: 2.0 * (arm == "a"))
    assert experiment.record.decision.action == ("a",)
    assert experiment.warnings() == {}
    experiment.answer(slow, lambda arm: 6.0 * (arm == "b"))
    assert "'b' looks better" in experiment.warnings()["decision_contradicted"]


@pytest.mark.parametrize(("late_for_a", "warned"), [(0.0, True), (0.12, False)])
def test_clicks_that_miss_their_window_for_one_arm(create, late_for_a, warned):
    experiment, rng = create(id="x", seed=0, **AB, **WINDOW), np.random.default_rng(0)
    rates, lateness = {"a": 0.28, "b": 0.2}, {"a": late_for_a, "b": 0.12}
    clicks = [one for one in experiment.batch(8000) if rng.random() < rates[one.action[0]]]
    late = [one for one in clicks if rng.random() < lateness[one.action[0]]]
    experiment.answer([one for one in clicks if one not in late], lambda _: 1)
    experiment.wait(600)
    assert experiment.record.decision.action == ("a",)
    experiment.answer(late, lambda _: 1)
    assert experiment.record.intake.ignored == {"late": len(late)}
    assert list(experiment.warnings()) == ["uneven_feedback"] * warned


@pytest.mark.parametrize("late_clicks", [0, 300])
def test_a_slower_rival_gets_one_more_window_to_show_its_late_clicks(create, late_clicks):
    experiment = create(id="x", seed=0, **AB, **WINDOW)
    batch = experiment.batch(3000)
    quick, slow = ([one for one in batch if one.action == (arm,)] for arm in "ab")
    experiment.answer(quick[::4], lambda _: 1)
    experiment.wait(500)
    experiment.answer(slow[::6], lambda _: 1)
    experiment.wait(400)
    assert experiment.view().held_by == ["uneven_feedback"]
    experiment.answer(slow[1::3][:late_clicks], lambda _: 1)
    experiment.wait(400)
    assert (experiment.record.decision is None) == bool(late_clicks)


def test_silence_alone_decides_nothing(create):
    experiment = create(epsilon=0.1, **AB, **WINDOW)
    experiment.batch(600)
    experiment.wait(600)
    assert (experiment.record.decision, experiment.view().held_by) == (None, ["no_feedback"])


def test_a_click_after_a_zero_by_assignment_without_a_window(create):
    experiment = create(**AB)
    batch = experiment.batch(100)
    experiment.answer(batch, lambda _: 0)
    experiment.answer(batch[:20], lambda _: 1)
    assert "with a window" in experiment.warnings()["ignored_feedback"]


def test_visitors_who_return_are_no_fault(create):
    experiment, rng = create(min_duration_seconds=10**6, **AB), np.random.default_rng(0)
    for unit, arm in [*visit(experiment, map(str, range(300))).items()] * 3:
        experiment.report({arm: float(rng.random() < 0.1)}, unit=unit)
    assert experiment.warnings() == {}


@pytest.mark.parametrize("fields", [{}, WINDOW], ids=["feedback is down", "a pause"])
def test_an_early_loss_for_all_arms_blames_none(create, fields):
    rates, rng = {"a": 0.3, "b": 0.29, "c": 0.1, "d": 0.1}, np.random.default_rng(0)
    experiment = create(id="x", seed=0, **AB | {"arms": [*rates]}, **fields)
    experiment.batch(900)
    if fields:
        experiment.pause()
        experiment.resume()
    for _ in range(40):
        experiment.wait(600)
        experiment.answer(experiment.batch(200), lambda arm: float(rng.random() < rates[arm]))
        assert "uneven_feedback" not in experiment.warnings()


@pytest.mark.parametrize("seed", range(3))
def test_a_copied_outcome_holds_even_a_short_test(create, seed):
    rates, rng = {"a": 0.45, "b": 0.4, "c": 0.05, "d": 0.05}, np.random.default_rng(seed)
    experiment = create(id="x", seed=seed, arms=[*rates], reward=CLICKS, seasonal=False)
    while not experiment.record.assessment.finding:
        served = experiment.next()
        click = float(rng.random() < sum(map(rates.get, served.action)))
        experiment.report(dict.fromkeys(served.action, click), served)
    view = experiment.view()
    assert "copied_outcome" in view.held_by
    assert not create(**view.conclusion.mended_definition).experiment.reward.is_per_arm


def test_a_copied_outcome_is_warned_of_under_the_randomised_rule(create):
    rates, rng = {"a": 0.45, "b": 0.4, "c": 0.05, "d": 0.05}, np.random.default_rng(0)
    experiment = create(id="x", seed=0, arms=[*rates], reward=CLICKS)
    for served in experiment.batch(600):
        click = float(rng.random() < sum(map(rates.get, served.action)))
        experiment.report(dict.fromkeys(served.action, click), served)
    assert "copied_outcome" in experiment.warnings()
