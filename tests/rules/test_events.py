"""Events that name only a unit and a metric."""

from itertools import permutations

import numpy as np
import pytest

from service import limits
from service.errors import Conflict, Invalid
from service.experiments.outcomes.events import TAKE, Event
from tests.harness.experiment import CLICKS, ONE

REVENUE = {"model": "bounded", "low": 0, "high": 100}


@pytest.fixture
def shop(create):
    """Creates an experiment in which the unit u has an open window."""

    def create_one(aggregate="first", reward=REVENUE, structure=ONE):
        window = {"seconds": 600, "default_reward": 0, "aggregate": aggregate}
        experiment = create(metric="purchase", window=window, reward=reward, structure=structure)
        experiment.served = experiment.next("u")
        experiment.wait(100)
        return experiment

    return create_one


def closed(experiment):
    experiment.wait(600)
    return {arm: reward for (_, arm), reward in experiment.counted().items()}


@pytest.mark.parametrize(("aggregate", "expected"), [("first", 10), ("sum", 60), ("max", 30)])
def test_events_make_one_value_in_any_order_and_however_often(shop, aggregate, expected):
    experiment = shop(aggregate)
    for _ in range(2):
        for value, ago in ((20, 2), (10, 3), (30, 1)):
            experiment.event("u", value, event_id=f"order{value}", at=experiment.now - ago)
    assert experiment.counted() == {}
    assert list(closed(experiment).values()) == [expected]


@pytest.mark.parametrize("aggregate", ["first", "sum", "max"])
def test_any_event_but_a_zero_is_one_conversion(shop, aggregate):
    experiment = shop(aggregate, CLICKS)
    for place, value in enumerate((0, 49.9, -3, 0)):
        experiment.event("u", value, event_id=str(place))
    assert list(closed(experiment).values()) == [1]


def test_the_result_is_clipped_and_not_each_event(shop):
    experiment = shop("sum", REVENUE | {"clip": True})
    for place, value in enumerate((150, -70, 15)):
        experiment.event("u", value, event_id=str(place))
    assert list(closed(experiment).values()) == [95]


@pytest.mark.parametrize(
    ("values", "expected"), [((30, -30), 0), ((80, 70, -60), 90), ((60, 70), 100), ((-30,), 0)]
)
def test_a_sum_does_not_depend_on_the_order_of_arrival(shop, values, expected):
    for order in permutations(values):
        experiment = shop("sum")
        assert {experiment.event("u", value, event_id=str(value)) for value in order} == {"counted"}
        assert list(closed(experiment).values()) == [expected]
        assert experiment.record.intake.clipped_sums == (sum(values) != expected)


def test_nor_does_the_first_of_two_with_one_time(shop):
    for order in permutations((10, 20)):
        experiment = shop()
        for value in order:
            experiment.event("u", value, at=experiment.now - 1)
        assert list(closed(experiment).values()) == [20]


def test_an_event_out_of_range_is_refused_and_leaves_a_trace(shop):
    experiment = shop("sum")
    experiment.event("u", 60, event_id="1")
    for value in (120, -120):
        with pytest.raises(Invalid, match="120 is outside"):
            experiment.event("u", value, event_id="2")
    with pytest.raises(Invalid, match="event_id"):
        experiment.event("u", 1)
    assert experiment.record.intake.ignored == {"refused_event": 3}
    assert list(closed(experiment).values()) == [60]


def test_what_is_ignored(shop):
    experiment = shop()
    assert experiment.event("stranger") is None
    assert experiment.event("u", at=experiment.now - 131) == "outside_window"
    assert experiment.event("u", age=101) == "outside_window"
    assert list(closed(experiment).values()) == [0]
    assert experiment.event("u") == experiment.event("u", at=experiment.now - 600) == "late"
    assert experiment.event("u", at=experiment.now) == "outside_window"
    assert experiment.record.state.assigned == 1


@pytest.mark.parametrize("skew", [-29, -3, -0.9, 3, 29])
@pytest.mark.parametrize("seconds", [0, 599])
def test_ordinary_skew_loses_no_event(shop, skew, seconds):
    experiment = shop()
    experiment.next("quick")
    experiment.wait(seconds)
    assert experiment.event("quick", at=experiment.now + skew) == "counted"


def test_a_time_further_ahead_is_refused(shop):
    experiment = shop()
    with pytest.raises(Invalid, match=r"32,400 s ahead.*offset"):
        experiment.event("u", at=experiment.now + 9 * 3_600)
    assert list(closed(experiment).values()) == [0]


@pytest.fixture
def sell(create):
    """`a` converts at 60% and `b` at 20%. A share of the orders have `fault` for their time."""

    def sell_until_the_evidence_is_in(fault, share):
        window, rng = {"seconds": 600, "default_reward": 0}, np.random.default_rng(0)
        fields = {"structure": ONE, "arms": ["a", "b"], "reward": CLICKS, "id": "x", "seed": 0}
        experiment = create(metric="purchase", window=window, **fields)
        for batch in range(20):
            units, orders = [f"{batch}-{place}" for place in range(1_000)], []
            for unit, served in zip(units, experiment.enrol(units), strict=True):
                if rng.random() < {"a": 0.6, "b": 0.2}[served.action[0]]:
                    at = experiment.now + fault * (rng.random() < share)
                    orders.append(Event(unit, "purchase", 1.0, at=at))
            experiment.run_all(TAKE, orders)
            experiment.wait(600)
            if experiment.record.status != "running" or experiment.record.assessment.held_by:
                return experiment
        raise AssertionError(experiment.view())

    return sell_until_the_evidence_is_in


@pytest.mark.parametrize(("fault", "share"), [(-3_600, 0.3), (3_600, 0.1)], ids=["early", "ahead"])
def test_many_missed_events_hold_the_decision(sell, fault, share):
    experiment = sell(fault, share)
    assert (experiment.view().held_by, experiment.view().decision) == (["ignored_feedback"], None)
    assert "ignored_feedback" in experiment.warnings()
    experiment.accept("ignored_feedback")
    decision = experiment.record.decision
    assert (decision.action, decision.guarantee) == (("a",), "conditional")


def test_a_few_hold_nothing(sell):
    assert sell(-3_600, 0.03).record.decision.guarantee == "proven"


def test_a_buyers_later_orders_are_not_missed(shop):
    experiment = shop(reward=CLICKS)
    experiment.event("u")
    closed(experiment)
    for _ in range(50):
        assert experiment.event("u") == "late"
    assert (experiment.warnings(), experiment.record.intake.ignored_signals) == ({}, {})


def test_a_retry_after_the_close_is_a_duplicate(shop):
    experiment = shop()
    assert experiment.event("u", 5, event_id="e") == "counted"
    closed(experiment)
    assert experiment.event("u", 5, event_id="e") == "duplicate"


def test_arms_with_rewards_of_their_own_must_be_named(shop):
    experiment = shop(structure={"kind": "top_m", "m": 2})
    first, second = experiment.served.action
    with pytest.raises(Invalid, match="arm"):
        experiment.event("u")
    assert experiment.event("u", 7, arm=first) == "counted"
    assert experiment.event("u", 7, arm="elsewhere") == "not_enrolled"
    assert closed(experiment) == {first: 7, second: 0}


def test_a_window_holds_a_limited_number_of_events(shop, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EVENTS_IN_WINDOW", 2)
    summed, largest = shop("sum"), shop("max")
    for place in range(2):
        summed.event("u", event_id=str(place))
    with pytest.raises(Conflict, match="at most 2"):
        summed.event("u", event_id="2")
    assert [largest.event("u", value) for value in (1, 2, 3, 3)][2:] == ["counted", "superseded"]


@pytest.mark.parametrize("aggregate", ["first", "sum", "max"])
@pytest.mark.parametrize("earlier", [[], [0]], ids=["alone", "after a default"])
@pytest.mark.parametrize(("sent", "expected"), [(30, 30), (0, 5)])
def test_events_replace_only_a_default_from_feedback(shop, aggregate, earlier, sent, expected):
    experiment = shop(aggregate)
    for value in earlier:
        experiment.event("u", value, event_id="first")
    experiment.report({experiment.served.action[0]: sent}, unit="u")
    fate = experiment.event("u", 5, event_id="second", at=experiment.now - 1)
    assert fate == ("superseded" if sent else "counted")
    assert list(closed(experiment).values()) == [expected]


def test_events_with_a_wrong_clock_bring_a_warning(shop):
    experiment = shop()
    for _ in range(20):
        experiment.event("u", at=experiment.now - 3_600)
    assert "time zone" in experiment.warnings()["ignored_feedback"]
