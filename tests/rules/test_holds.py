"""Warnings that hold a decision back, and accepting them."""

import numpy as np
import pytest

from service.errors import Conflict
from service.experiments.model.activity import SERVICE
from service.experiments.outcomes.withdrawing import WITHDRAW
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import ADMIN

AB = {"id": "x", "seed": 0, "structure": ONE, "arms": ["a", "b"], "reward": CLICKS}
TTL = 60


def hide_zeros(experiment, until):
    """`a` has the rate 60%. `b` has 20%, and reports only its clicks, so it looks perfect."""
    rng, unheard = np.random.default_rng(0), []
    for _ in range(200):
        if until(experiment.record):
            return unheard
        batch = [one for one in experiment.batch(20) if one.assignment_id]
        heard = [one for one in batch if one.action == ("a",) or rng.random() < 0.2]
        unheard += [one for one in batch if one not in heard]
        experiment.answer(heard, lambda arm: float(arm == "b" or rng.random() < 0.6))
        experiment.wait(TTL + 1)
    raise AssertionError(experiment.view())


def is_held(record):
    return bool(record.assessment.held_by)


def has_ended(record):
    return record.status != "running"


@pytest.fixture
def hold(create):
    def hold_one(until=is_held, **fields):
        experiment = create(assignment_ttl_seconds=TTL, **AB, **fields)
        experiment.unheard = hide_zeros(experiment, until)
        return experiment

    return hold_one


def changes(experiment):
    return [(one.type, one.by) for one in experiment.activity if one.type != "warning"]


def test_a_held_experiment_runs_on_and_says_why(hold):
    experiment = hold()
    view = experiment.view()
    assert (view.status, view.decision, view.leader) == ("running", None, ["b"])
    assert "uneven_feedback" in view.held_by
    assert view.evidence.progress < 1
    assert set(view.held_by) <= {one.code for one in experiment.record.warnings}
    assert experiment.next().assignment_id


def test_a_hold_ends_by_itself_once_the_missing_rewards_come(hold):
    experiment, rng = hold(), np.random.default_rng(1)
    experiment.answer(experiment.unheard, lambda _: 0)
    assert not is_held(experiment.record)
    while experiment.record.status == "running":
        experiment.answer(experiment.batch(20), lambda arm: rng.random() < (arm == "a") * 0.4 + 0.2)
    assert experiment.record.decision.action == ("a",)


def test_a_hold_that_cannot_clear_ends_the_experiment(hold):
    experiment = hold(until=has_ended)
    record, last = experiment.record, experiment.activity[-1]
    assert (record.status, record.ended_by, record.decision) == ("inconclusive", "hold", None)
    assert (last.details["ended_by"], last.details["held_by"]) == (
        "hold",
        experiment.view().held_by,
    )
    assert "held back by 'uneven_feedback'" in last.summary
    assert experiment.next().assignment_id is None
    with pytest.raises(Conflict, match="accept its hold"):
        experiment.resume()
    with pytest.raises(Conflict, match="takes no new arms"):
        experiment.add("c")
    experiment.amend(max_rounds=10**6)
    assert experiment.record.status == "inconclusive"


def test_no_hold_ends_it_before_the_minimum_duration(hold):
    experiment = hold(until=lambda one: one.assessment.hold_is_final, min_duration_seconds=10**5)
    assert experiment.record.status == "running"
    experiment.wait(10**5)
    assert experiment.record.ended_by == "hold"


def test_accepting_decides_as_conditional_and_keeps_the_warnings(hold):
    experiment = hold(baseline=["a"])
    codes = experiment.view().held_by
    experiment.accept(*codes)
    view = experiment.view()
    assert (view.decision.action, view.decision.guarantee) == (["b"], "conditional")
    assert (view.held_by, view.accepted, view.evidence.progress) == ([], codes, 1)
    assert set(codes) <= {one.code for one in view.decision.warnings}
    assert view.decision.value is not None
    assert view.decision.lift is not None
    assert experiment.next(exclude=["b"]).action == ("a",)
    experiment.accept(*codes)
    assert changes(experiment) == [("held", SERVICE), ("accepted", ADMIN), ("decided", SERVICE)]
    with pytest.raises(Conflict, match="no hold to accept"):
        experiment.accept("drift")


def test_accepting_another_warning_lifts_no_hold(hold):
    experiment = hold(until=has_ended)
    experiment.accept("drift")
    assert (experiment.record.ended_by, is_held(experiment.record)) == ("hold", True)


def test_a_warning_may_be_accepted_before_it_holds(create):
    experiment = create(assignment_ttl_seconds=TTL, **AB)
    experiment.accept("uneven_feedback", "missing_feedback")
    hide_zeros(experiment, until=has_ended)
    assert experiment.record.decision.guarantee == "conditional"


def test_an_acceptance_that_is_not_needed_costs_the_guarantee_nothing(create):
    experiment = create(**AB)
    experiment.accept("uneven_feedback")
    while experiment.record.status == "running":
        experiment.answer(experiment.batch(50), lambda arm: arm == "a")
    assert experiment.record.decision.guarantee == "proven"


@pytest.mark.parametrize("ending", ["hold", "budget"])
def test_accepting_decides_after_the_end(hold, ending):
    experiment = hold(until=has_ended if ending == "hold" else is_held)
    experiment.amend(max_rounds=experiment.record.rounds)
    assert experiment.record.ended_by == ending
    assert "held back by" in next(a.summary for a in experiment.activity if "ended_by" in a.details)
    experiment.accept(*experiment.view().held_by)
    assert changes(experiment)[-3:] == [
        ("accepted", ADMIN),
        ("resumed", ADMIN),
        ("decided", SERVICE),
    ]
    assert experiment.record.decision.action == ("b",)


def test_the_missing_rewards_end_a_hold_even_after_the_end(hold):
    experiment = hold(until=has_ended)
    experiment.answer(experiment.unheard, lambda _: 0)
    assert ("resumed", SERVICE) in changes(experiment)
    assert (experiment.view().held_by, experiment.view().leader) == ([], ["a"])


def test_accepting_narrows_no_interval(hold):
    experiment = hold(baseline=["a"])
    before = experiment.view().lift
    experiment.accept(*experiment.view().held_by)
    view = experiment.view()
    assert before.lower < 0
    assert before == view.lift == view.margin == view.decision.lift


def test_a_note_says_when_the_evidence_waits_for_open_assignments(create):
    experiment = create(**AB)
    for _ in range(10):
        experiment.answer(experiment.batch(200)[20:], lambda _: 0)
    (note,) = experiment.view().notes
    assert "200 that are unanswered, which expire after 3,600 seconds" in note


def test_accepting_heeds_the_rewards_that_came_after_the_end(hold):
    experiment = hold(until=has_ended)
    experiment.experiment.is_light = False
    experiment.answer(experiment.unheard, lambda _: 0)
    experiment.accept(*experiment.view().held_by)
    experiment.apply(experiment.analysis())
    assert experiment.record.assessment.leader == ("a",)
    assert experiment.record.status != "inconclusive"


def test_a_paused_experiment_decides_only_once_it_is_resumed(hold):
    experiment = hold()
    experiment.pause()
    experiment.accept(*experiment.view().held_by)
    assert experiment.record.status == "paused"
    experiment.resume()
    assert experiment.record.status == "decided"


def test_a_stop_by_hand_is_final(hold):
    experiment = hold(until=has_ended)
    experiment.stop()
    with pytest.raises(Conflict, match="no hold to accept"):
        experiment.accept("uneven_feedback")


def test_a_hold_is_not_blamed_on_the_budget(hold):
    experiment = hold()
    experiment.amend(max_rounds=experiment.record.rounds + 1)
    assert experiment.view().outlook.budget_warning is None


@pytest.mark.parametrize("is_void", [True, False], ids=["void", "withdrawn"])
def test_void_windows_are_not_missing_as_withdrawn_ones_are(create, is_void):
    experiment = create(window={"seconds": 600, "default_reward": 0}, **AB)
    experiment.batch(200)
    experiment.wait(600)
    lost = experiment.batch(1_000)
    if is_void:
        experiment.pause()
        experiment.resume()
    else:
        experiment.run_all(WITHDRAW, [one.assignment_id for one in lost])
    experiment.wait(1)
    experiment.answer(experiment.batch(300), lambda arm: arm == "a")
    experiment.wait(600)
    view = experiment.view()
    assert (view.evidence.guarantee, view.held_by) == (
        ("proven", []) if is_void else ("conditional", ["missing_feedback"])
    )
