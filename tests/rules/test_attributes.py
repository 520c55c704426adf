"""Attributes, and the rounds that they save."""

import numpy as np
import pytest

from service.experiments.model.metric import REWARD
from service.experiments.outcomes import feedback
from service.experiments.outcomes.events import TAKE, Event
from service.experiments.outcomes.reports import Report
from tests.engine.calibration.errors import errs_too_often
from tests.harness import audience
from tests.harness.audience import KINDS, Audience
from tests.harness.experiment import CLICKS, ONE
from tests.harness.visitors import HOUR, REVENUE, SHOP

AB = {"arms": ["control", "new"], "structure": ONE, "reward": CLICKS, "attributes": KINDS}


def stored(experiment, served):
    return experiment.visit(served.assignment_id).attributes


def width(lift):
    return lift.upper - lift.lower


def width_after(rounds, **world):
    experiment = Audience((0, 0), **world).play(0, rounds, delta=0.01)
    experiment.audit()
    return width(experiment.view().arms[1].lift)


@pytest.mark.parametrize("clicks", [False, True], ids=["amounts", "clicks"])
def test_half_of_the_variance_narrows_the_limits_and_a_useless_attribute_changes_nothing(clicks):
    plain, told, useless = (
        width_after(3_000, clicks=clicks, describe=describe)
        for describe in (None, audience.telling, audience.useless)
    )
    assert (told / plain) ** 2 < 0.62
    assert useless == pytest.approx(plain, rel=0.01)


@pytest.mark.parametrize(
    "describe", [audience.drifting, audience.partly_missing, audience.misleading]
)
def test_bad_attributes_do_not_ship_an_equal_variant(describe):
    def ships(seed):
        decision = Audience((0, 0), True, describe).play(seed, 300, delta=0.2).record.decision
        return decision is not None and decision.action != ("control",)

    assert not errs_too_often(ships, 15, 0.2)


def test_they_narrow_another_metrics_limits_too(create):
    def revenue_width(kinds):
        experiment = create(**SHOP | {"delta": 1e-6}, metrics=[REVENUE], attributes=kinds)
        rng = np.random.default_rng(0)
        for hour in range(12):
            spent = {f"u{hour}-{place}": rng.uniform(0, 90) for place in range(300)}
            experiment.enrol(spent, [{"past": value} for value in spent.values()])
            orders = [
                Event(u, "purchase", past + rng.uniform(0, 10), u) for u, past in spent.items()
            ]
            experiment.run_all(TAKE, orders)
            experiment.wait(HOUR)
        return width(experiment.view().metrics[0].arms[1].lift)

    assert revenue_width({"past": "number"}) < 0.7 * revenue_width({})


def test_a_shifting_audience_does_not_bias_a_holdout_whose_action_is_smaller(create):
    actions = {"kind": "explicit", "actions": [["a"], ["b", "c"]]}
    reward = {"model": "bounded", "low": -1, "high": 1}
    fields = {"structure": actions, "reward": reward, "baseline": ["a"], "holdout": 0.5}
    experiment = create(**fields, attributes=KINDS, delta=1e-4, seed=0)
    for step in range(30):
        scores = np.random.default_rng(step).uniform(-1, 0, 100) + step / 30
        served = experiment.enrol([None] * 100, [{"score": score} for score in scores])
        reports = [
            Report(dict.fromkeys(one.action, score / len(one.action)), one.assignment_id)
            for one, score in zip(served, scores.tolist(), strict=True)
        ]
        experiment.run_all(feedback.TAKE, reports)
    assert experiment.view().holdout.during.difference.value == pytest.approx(0, abs=0.02)


def test_the_first_visits_values_stand(create):
    experiment = create(**AB)
    first = experiment.next("u", attributes={"tier": "gold"})
    assert experiment.next("u", attributes={"tier": "tin", "score": 3}) == first
    assert stored(experiment, first) == {"tier": "gold"}


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ({"score": " 2.5", "tier": 7}, {"score": 2.5, "tier": "7"}),
        ({"score": True, "tier": False}, {"score": 1.0, "tier": "false"}),
        ({"score": "1e300", "tier": 7.0}, {"score": 1e15, "tier": "7"}),
        ({"score": "", "tier": None}, {}),
    ],
)
def test_a_value_is_the_same_in_any_form(create, sent, kept):
    experiment = create(**AB)
    assert stored(experiment, experiment.next("u", attributes=sent)) == kept
    assert experiment.view().notes == []


@pytest.mark.parametrize(
    "unfit",
    [{"score": "many"}, {"score": "nan"}, {"score": 10**400}, {"score": [1]}, {"colour": "red"}],
    ids=["text", "nan", "huge", "list", "undeclared"],
)
def test_an_unfit_attribute_is_left_out_and_noted(create, unfit):
    experiment = create(**AB)
    served = experiment.next("u", attributes={"tier": "gold"} | unfit)
    assert stored(experiment, served) == {"tier": "gold"}
    (note,) = experiment.view().notes
    assert note.startswith("1 visit had ")


def test_thousands_of_values_and_huge_numbers_keep_the_state_small_and_the_fit_good():
    def crowded(levels, rng, elapsed):
        scores = np.where(rng.random(len(levels)) < 0.005, 1e300, levels).tolist()
        return [{"score": score, "tier": f"t{rng.integers(10**6)}"} for score in scores]

    experiment = Audience((0, 0), describe=crowded).play(0, 3_000, delta=0.01)
    assert len(experiment.record.measures.categories["tier"].segments) <= 51
    assert experiment.record.measuring.predictors[REWARD].terms["tier"].values == {}
    assert (width(experiment.view().arms[1].lift) / width_after(3_000, describe=None)) ** 2 < 0.65
    (rest,) = experiment.view().segments
    assert (rest.value, rest.visitors) == (None, experiment.view().visitors)
