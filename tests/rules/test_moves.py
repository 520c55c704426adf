"""An experiment that changes its rule while the service holds an assessment by the other."""

import numpy as np
import pytest

MEANS = {"a": 2.0, "b": 0.0, "c": 2.0}


def answer_together(experiment, rounds, rng):
    """Each round's rewards share their noise."""
    for served in experiment.batch(rounds):
        shared = rng.normal()
        experiment.report({arm: MEANS[arm] + shared for arm in served.action}, served)


@pytest.mark.parametrize("is_applied_first", [False, True])
def test_a_pooled_stop_does_not_decide_after_the_move(create, is_applied_first):
    experiment = create(id="x", seed=0)
    experiment.experiment.is_light = False
    experiment.answer(experiment.batch(100), MEANS.get)
    analysis, open_rounds = experiment.analysis(), experiment.batch(200)
    assert analysis.snapshot.assessment.stop
    experiment.pause()
    if is_applied_first:
        experiment.apply(analysis)
    for served, shared in zip(open_rounds, np.random.default_rng(0).normal(size=200), strict=True):
        experiment.report({arm: MEANS[arm] + shared for arm in served.action}, served)
    experiment.resume()
    experiment.apply(analysis)
    view = experiment.view()
    assert (view.status, view.method, view.evidence.progress) == ("running", "randomised", 0)


def test_a_move_is_announced_though_its_cause_was_known(create):
    experiment, rng = create(id="x", seed=0), np.random.default_rng(0)
    for event, shared in enumerate(rng.normal(size=200)):
        experiment.report({"a": 2 + shared, "c": 3 + shared}, event_id=f"e{event}")
    assert (experiment.view().method, [*experiment.warnings()]) == ("pooled", ["correlation"])
    answer_together(experiment, 300, rng)
    experiment.wait(60)
    said = [one.summary for one in experiment.activity if one.details.get("code") == "correlation"]
    assert ["moved to the randomised rule" in summary for summary in said] == [False, True]


def test_an_ended_experiment_keeps_its_method(create):
    experiment = create(id="x", seed=0, reward={"model": "bernoulli"})
    late = experiment.batch(150)
    experiment.upload([(f"{arm}{n}", arm, int(arm != "b")) for arm in "abc" for n in range(99)])
    experiment.accept("import_overlap")
    decision = experiment.view().decision
    experiment.answer(late, lambda arm: arm != "b")
    view = experiment.view()
    assert (view.method, view.decision, decision.guarantee) == ("pooled", decision, "conditional")
    assert "judged as a log" in view.notes[0]
