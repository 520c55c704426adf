"""When an assessment becomes the decision."""

from dataclasses import replace

import pytest

from service.experiments.model.activity import SERVICE
from service.experiments.results.history import latest_point
from service.experiments.workspace import LockedWorkspace
from tests.harness.in_process import ADMIN

MEANS = {"a": 2.0, "b": 0.0, "c": 2.0}


@pytest.fixture
def create_large(create):
    """Experiments that only the background assesses, as if their steps were slow."""

    def create_one(**fields):
        experiment = create(**fields)
        experiment.experiment.is_light = False
        return experiment

    return create_one


def overturn(experiment):
    experiment.report({"b": 1e6}, event_id="overturning")


def test_evidence_from_before_the_minimum_duration_must_be_current(create_large):
    experiment = create_large(min_duration_seconds=3600)
    experiment.answer(experiment.batch(200), MEANS.get)
    experiment.apply(experiment.analysis())
    assert experiment.record.snapshot.assessment.stop
    experiment.wait(3599)
    overturn(experiment)
    experiment.wait(2)
    assert experiment.record.decision is None
    experiment.apply(experiment.analysis())
    assert "b" in experiment.record.snapshot.assessment.leader


def test_a_stop_is_valid_whatever_came_during_its_analysis(create_large):
    experiment = create_large()
    experiment.answer(experiment.batch(200), MEANS.get)
    analysis = experiment.analysis()
    overturn(experiment)
    experiment.apply(analysis)
    decision = experiment.record.decision
    assert (decision.action, decision.rounds, decision.value) == (("a", "c"), 200, 4)


def test_a_late_analysis_changes_neither_the_decision_nor_its_evidence(create_large):
    experiment = create_large()
    experiment.answer(experiment.batch(200), MEANS.get)
    first = experiment.analysis()
    overturn(experiment)
    second = experiment.analysis()
    experiment.apply(first)
    decided = experiment.record
    experiment.apply(second)
    assert experiment.record == decided
    assert set(experiment.next().action) == {"a", "c"}


def test_an_older_analysis_does_not_replace_a_newer_one(create_large):
    experiment = create_large(min_duration_seconds=3600)
    experiment.answer(experiment.batch(200), MEANS.get)
    older = experiment.analysis()
    overturn(experiment)
    experiment.apply(experiment.analysis())
    experiment.apply(older)
    assert experiment.record.snapshot.assessment.rounds == 201


def test_the_analysis_of_a_deleted_namesake_is_dropped(create_large):
    experiment = create_large()
    experiment.answer(experiment.batch(200), MEANS.get)
    experiment.apply(replace(experiment.analysis(), uid="deleted"))
    assert experiment.record.decision is None


def test_a_spent_budget_waits_for_the_last_assessment(create_large):
    experiment = create_large(max_rounds=200)
    experiment.answer(experiment.batch(200), MEANS.get)
    experiment.wait(5)
    assert experiment.record.status == "running"
    experiment.apply(experiment.analysis())
    assert experiment.record.status == "decided"


def test_rewards_that_were_passed_over_are_assessed_soon(create):
    experiment = create()
    experiment.answer(experiment.batch(1000), lambda _: 0.0)
    experiment.answer(experiment.batch(1), lambda _: 0.0)
    assert experiment.record.snapshot.assessment.rounds == 1000
    experiment.wait(1)
    assert experiment.record.snapshot.assessment.rounds == 1001


def test_history_has_the_counts_of_the_state_that_was_assessed(create_large):
    experiment = create_large()
    experiment.answer(experiment.batch(30), lambda _: 0.0)
    analysis = experiment.analysis()
    experiment.answer(experiment.batch(30), lambda _: 0.0)
    experiment.apply(analysis)
    for point in (*experiment.points, latest_point(experiment.experiment, experiment.record)):
        assert (point.rounds, sum(point.counts)) == (30, 60)


def test_each_change_of_status_knows_who_asked(create):
    experiment = create(max_rounds=1)
    experiment.pause()
    experiment.pause()
    experiment.resume()
    experiment.answer(experiment.batch(1), MEANS.get)
    experiment.amend(max_rounds=None)
    experiment.answer(experiment.batch(200), MEANS.get)
    assert [(one.type, one.by) for one in experiment.activity if one.type != "warning"] == [
        ("paused", ADMIN),
        ("resumed", ADMIN),
        ("inconclusive", SERVICE),
        ("amended", ADMIN),
        ("resumed", ADMIN),
        ("decided", SERVICE),
    ]


def test_a_stop_by_hand_outlasts_a_larger_budget(create):
    experiment = create(max_rounds=1)
    experiment.answer(experiment.batch(1), MEANS.get)
    experiment.stop()
    experiment.amend(max_rounds=None)
    assert (experiment.record.status, experiment.record.ended_by) == ("inconclusive", "hand")


def test_a_decided_experiment_has_no_next_status(create):
    experiment = create()
    experiment.answer(experiment.batch(200), MEANS.get)
    work = LockedWorkspace(experiment.experiment, experiment.record, [], experiment.now, experiment)
    with pytest.raises(RuntimeError, match="decided cannot become running"):
        work.change_status("running", ADMIN, "")
