"""Arms that one visitor cannot be shown, and arms that were not shown after all."""

import numpy as np
import pytest

from service.errors import Conflict
from service.experiments.outcomes import feedback
from service.experiments.outcomes.reports import Report
from tests.harness.experiment import CLICKS, ONE
from tests.rules.test_arms import SLOTS, UNITS, decide
from tests.rules.test_holdout import WINDOW


def test_a_returning_unit_gets_one_substitute_and_then_its_own_action_again(create):
    experiment = create(**SLOTS)
    own = experiment.next("u")
    (substitute,) = {experiment.next("u", own.action[:1]).action for _ in range(5)}
    assert (substitute[0] != own.action[0], substitute[1]) == (True, own.action[1])
    assert experiment.next("u", ["y1", "y2"]).assignment_id is None
    assert experiment.next("u").action == own.action
    receipt = experiment.report(dict.fromkeys(substitute, 1), unit="u")
    assert (receipt.accepted, receipt.ignored, experiment.record.pending) == (1, 1, 1)


def test_a_unit_with_no_action_left_is_not_enrolled(create):
    experiment = create(holdout=0.5, baseline=["x1", "y1"], **SLOTS)
    served = [experiment.next(unit, ["y1", "y2"]) for unit in UNITS]
    assert {(one.action, one.assignment_id) for one in served} == {((), None)}
    assert not experiment.visits


def test_the_decision_gives_way_to_the_best_that_is_allowed(create):
    experiment = create(arms=[*"abcd"])
    assert decide(experiment, {"a": 9.0, "b": 6.0, "c": 0.0, "d": 3.0}) == ("a", "b")
    assert {frozenset(one.action) for one in experiment.batch(9, ["a"])} == {frozenset("bd")}
    assert experiment.next(exclude=[*"abc"]).action == ()


def test_the_holdout_keeps_its_share_and_the_rest_of_the_baseline(create):
    experiment = create(holdout=0.5, baseline=["x1", "y1"], id="x", seed=0, **SLOTS)
    rounds = [experiment.visit(one.assignment_id) for one in experiment.batch(200, ["x1"])]
    held_out = [round.action for round in rounds if round.group.is_held_out]
    assert 80 < len(held_out) < 120
    assert set(held_out) == {("x2", "y1"), ("x3", "y1")}
    assert not any("x1" in round.action for round in rounds)


@pytest.mark.parametrize(
    "switch_off",
    [
        lambda experiment: experiment.amend(serve=["x2", "y1"]),
        lambda experiment: experiment.pause(),
        lambda experiment: experiment.amend(traffic=0),
    ],
    ids=["serve", "pause", "traffic"],
)
def test_an_action_that_everyone_gets_gives_way_too(create, switch_off):
    experiment = create(baseline=["x2", "y1"], **SLOTS)
    switch_off(experiment)
    served = [experiment.next(unit, ["y1"]) for unit in UNITS]
    assert {(one.action, one.assignment_id) for one in served} == {(("x2", "y2"), None)}


def test_an_event_for_a_substitute_is_ignored(create):
    experiment = create(structure=ONE, reward=CLICKS, metric="purchase", **WINDOW)
    (own,) = experiment.next("u").action
    (substitute,) = experiment.next("u", [own]).action
    assert experiment.event("u", arm=substitute) == "substitute"
    assert experiment.event("u", arm=own) == "counted"


@pytest.mark.parametrize("fields", [{}, {"reward": CLICKS | {"correlated": True}}, WINDOW])
def test_an_arm_that_was_not_shown_gets_nothing_and_is_not_missing(create, fields):
    experiment = create(**SLOTS | fields)
    served = experiment.next()
    shown, hidden = served.action
    assert experiment.report({shown: 1}, served).accepted == 1
    assert experiment.report({hidden: None}, served).accepted == 1
    assert experiment.report({hidden: None}, served).duplicates == 1
    with pytest.raises(Conflict, match="was not shown"):
        experiment.report({hidden: 1}, served)
    experiment.wait(4_000)
    assert experiment.counted() == {(served.assignment_id, shown): 1}
    assert (experiment.record.pending, experiment.record.state.counts.lost.any()) == (0, False)


def test_an_action_of_which_nothing_was_shown_is_withdrawn(create):
    experiment = create(seasonal=True, **SLOTS, **WINDOW)
    served = experiment.next("u")
    experiment.report(dict.fromkeys(served.action), served)
    assert experiment.visit(served.assignment_id).status == "withdrawn"
    assert experiment.next("u").assignment_id != served.assignment_id
    experiment.wait(600)
    assert experiment.view().evidence.guarantee == "proven"


def test_a_null_makes_the_randomised_rule_conditional(create):
    experiment = create(seasonal=True, **SLOTS, **WINDOW)
    experiment.batch(200)
    experiment.wait(600)
    served = experiment.next()
    experiment.wait(599)
    assert experiment.view().evidence.guarantee == "proven"
    experiment.report({served.action[0]: None}, served)
    experiment.wait(2)
    assert experiment.view().evidence.guarantee == "conditional"


@pytest.mark.parametrize("fields", [{}, WINDOW], ids=["at once", "window"])
def test_a_slot_that_is_seldom_shown_is_not_decided_by_its_guess(create, fields):
    experiment = create(seasonal=True, id="x", seed=0, **SLOTS, **fields)
    means = {"x1": 0.9, "x2": 0.1, "x3": 0.1, "y1": 0.5, "y2": 0.5}
    rng = np.random.default_rng(0)
    for _ in range(10):
        reports = []
        for served in experiment.batch(200):
            rewards = {arm: float(rng.random() < means[arm]) for arm in served.action}
            unshown = {} if rng.random() < 0.05 else {served.action[1]: None}
            reports.append(Report(rewards | unshown, served.assignment_id))
        experiment.run_all(feedback.TAKE, reports)
        experiment.wait(600)
        assert experiment.record.decision is None
    view, counts = experiment.view(), experiment.record.state.counts
    assert view.evidence.guarantee == "conditional"
    assert [(slot.slot, slot.settled) for slot in view.slots] == [("x", True), ("y", False)]
    assert (view.rounds, counts.pending.sum(), counts.lost.sum()) == (2000, 0, 0)


@pytest.mark.parametrize("structure", [SLOTS, {"reward": CLICKS}], ids=["slots", "top_m"])
def test_the_randomised_rule_waits_for_the_whole_round(create, structure):
    experiment = create(assignment_ttl_seconds=600, **structure)
    slow, cut_off = experiment.batch(2)
    for served in (slow, cut_off):
        assert experiment.report({served.action[0]: 1}, served).accepted == 1
    assert experiment.counted() == {}
    experiment.report({slow.action[1]: 1}, slow)
    assert experiment.counted() == {(slow.assignment_id, arm): 1 for arm in slow.action}
    experiment.wait(600)
    assert (experiment.record.rounds, experiment.record.state.counts.lost.sum()) == (2, 1)
    experiment.report({cut_off.action[1]: 1}, cut_off)
    assert (experiment.record.rounds, len(experiment.counted())) == (2, 4)


def test_a_part_that_was_held_counts_once_outside_data_make_it_a_log(create):
    experiment = create(arms=[*"abcd"], structure={"kind": "top_m", "m": 3}, reward=CLICKS)
    served = experiment.next()
    first, second, _ = served.action
    experiment.report({first: 1}, served)
    experiment.report({"a": 1}, event_id="outside")
    experiment.report({second: None}, served)
    assert experiment.counted() == {(served.assignment_id, first): 1, ("outside", "a"): 1}
