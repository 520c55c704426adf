"""The off switch, a gradual start, and the activity that they leave."""

import pytest

from service.errors import Invalid
from tests.harness.experiment import CLICKS, ONE

MEANS = {"a": 2.0, "b": 0.0, "c": 0.0}
AB = {"structure": ONE, "baseline": ["b"]}
UNITS = [f"u{place}" for place in range(1000)]


def enrolled(experiment):
    return {unit for unit in UNITS if experiment.next(unit).assignment_id}


def test_serve_is_a_pause_that_leaves_the_status(create):
    experiment = create(**AB)
    batch = experiment.batch(200)
    experiment.next("known")
    experiment.amend(serve=["c"])
    experiment.answer(batch, MEANS.get)
    experiment.pause()
    experiment.resume()
    for served in (experiment.next(), experiment.next("known")):
        assert (served.status, served.action, served.assignment_id) == ("running", ("c",), None)
    experiment.amend(serve=None)
    assert experiment.next().action == experiment.record.decision.action == ("a",)
    experiment.amend(serve=["b"])
    assert (experiment.next().status, experiment.next().action) == ("decided", ("b",))


def test_serve_voids_open_windows_once_it_has_lasted(create):
    experiment = create(reward=CLICKS, window={"seconds": 600, "default_reward": 0}, **AB)
    experiment.batch(5)
    experiment.amend(serve=["a"])
    experiment.wait(5.9)
    assert (experiment.record.void, experiment.record.pending) == (0, 5)
    experiment.wait(0.2)
    assert (experiment.record.void, experiment.record.pending) == (5, 0)


@pytest.mark.parametrize(
    "change", [{"serve": ["x"]}, {"serve": ["a", "b"]}, {"serve": []}, {"traffic": 0.5}]
)
def test_a_bad_amendment_changes_nothing(create, change):
    experiment = create(structure=ONE)
    before = experiment.record
    with pytest.raises(Invalid, match=next(iter(change))):
        experiment.amend(description="new", **change)
    assert (experiment.record, experiment.activity) == (before, [])


def test_traffic_enrols_its_share_and_keeps_everyone_who_was_in(create):
    experiment = create(traffic=0.1, seed=0, **AB)
    few = enrolled(experiment)
    assert 70 < len(few) < 130
    assert {experiment.next(unit).action for unit in set(UNITS) - few} == {("b",)}
    experiment.amend(traffic=0.5)
    half = enrolled(experiment)
    assert few < half
    assert 440 < len(half) < 560
    experiment.amend(traffic=0)
    assert enrolled(experiment) == half


def test_experiments_enrol_unrelated_units(create):
    first, second = (enrolled(create(id=id, traffic=0.5, seed=0, **AB)) for id in "xy")
    assert 200 < len(first & second) < 300


def test_a_visitor_with_no_unit_is_its_own(create):
    batch = create(traffic=0.25, **AB).batch(4000)
    assert 850 < sum(bool(one.assignment_id) for one in batch) < 1150


def test_feedback_of_those_left_out_is_no_fault(create):
    experiment = create(traffic=0, **AB)
    for unit in UNITS[:50]:
        experiment.report({"b": 1}, unit=unit)
    assert (experiment.record.intake.ignored, experiment.warnings()) == ({"not_enrolled": 50}, {})


def test_only_what_changed_is_logged(create):
    experiment = create(**AB)
    for _ in range(2):
        experiment.amend(traffic=0.5, description=None)
    assert [(one.type, one.details) for one in experiment.activity] == [
        ("amended", {"changes": {"traffic": 0.5}})
    ]


def test_a_warning_is_announced_once_with_nobody_looking(create):
    experiment = create(**AB)
    for _ in range(2):
        experiment.batch(100)
        experiment.wait(3600)
        assert [concern.code for concern in experiment.record.warnings] == ["no_feedback"]
        experiment.answer(experiment.batch(1), MEANS.get)
        experiment.wait(30)
        assert experiment.record.warnings == ()
    assert [one.details["code"] for one in experiment.activity] == ["no_feedback"]


def test_a_warning_is_announced_before_the_decision_that_it_concerns(create):
    experiment = create(**AB)
    experiment.accept("uneven_feedback")
    batch = experiment.batch(600)
    experiment.answer(
        [one for n, one in enumerate(batch) if one.action != ("a",) or n % 2], MEANS.get
    )
    assert experiment.happened()[-2:] == ["warning", "decided"]
    details = experiment.activity[-1].details
    assert (details["action"], details["warnings"]) == (["a"], ["uneven_feedback"])
