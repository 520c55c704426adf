"""Metrics that are measured by arm, and have no say in the decision."""

import pytest

from service.errors import Conflict, Invalid
from tests.harness.experiment import CLICKS
from tests.harness.visitors import ENDED, HOUR, REVENUE, SHOP, visit, visit_until

BUYS = {"control": 0.2, "new": 0.26}
BASKET = {"control": 80, "new": 20}


def by_arm(metric, field):
    return {arm.name: getattr(arm, field) for arm in metric.arms}


def test_one_event_gives_conversion_and_revenue(create):
    view = visit_until(create(**SHOP, metrics=[REVENUE]), ENDED, BUYS, basket=BASKET)
    (revenue,), means = view.metrics, by_arm(view.metrics[0], "mean")
    assert (view.decision.action, revenue.guarantee) == (["new"], "proven")
    assert revenue.lift.lower < 0.26 * 20 - 0.2 * 80 < revenue.lift.upper < 0
    assert means["new"] - means["control"] == pytest.approx(revenue.lift.value)
    assert sum(by_arm(revenue, "count").values()) == view.rounds
    assert "'revenue' is worse with it" in view.conclusion.text
    assert view.conclusion.next_step == "Ship 'new' only if it is worth the harm to 'revenue'."


def test_a_sale_does_not_bias_the_arms_that_were_shown_most_in_it(create):
    arms = ["control", "new", "poor"]
    experiment = create(**SHOP | {"arms": arms, "delta": 1e-9}, metrics=[REVENUE])
    buys = {"control": 0.3, "new": 0.3, "poor": 0.1}
    for size in (10, 10, 10, 30, 30, 30):  # each arm earns alike at any one time
        visit(experiment, buys, basket={arm: size * 0.3 / buys[arm] for arm in arms}, count=2_000)
    lift = by_arm(experiment.view().metrics[0], "lift")["poor"]
    assert lift.lower < 0 < lift.upper


def test_several_events_make_one_value_in_a_window_of_its_own(create):
    net = REVENUE | {"event": ["purchase", "refund"], "window_seconds": 5 * HOUR}
    experiment = create(**SHOP, metrics=[net])
    (arm,) = experiment.next("u").action
    experiment.event("u", 60.0, event_id="order-1")
    experiment.wait(2 * HOUR)
    assert experiment.event("u", -45.0, "refund", event_id="order-1") == "counted"
    assert experiment.event("u", -45.0, "refund", event_id="order-1") == "duplicate"
    assert by_arm(experiment.view().metrics[0], "count")[arm] == 0
    experiment.wait(3 * HOUR)
    assert by_arm(experiment.view().metrics[0], "mean")[arm] == 15


def test_a_long_pause_voids_a_metrics_own_window_too(create):
    experiment = create(**SHOP, metrics=[REVENUE | {"window_seconds": 5 * HOUR}])
    visit(experiment, BUYS, count=50)
    experiment.pause()
    experiment.wait(HOUR)
    experiment.resume()
    experiment.wait(5 * HOUR)
    view = experiment.view()
    assert (view.rounds, sum(by_arm(view.metrics[0], "count").values())) == (50, 0)


def test_visits_from_while_the_clock_was_ahead_hold_up_no_own_window(create):
    experiment = create(**SHOP, metrics=[REVENUE | {"window_seconds": 5 * HOUR}])
    experiment.enrol(["before"])
    experiment.now += 48 * HOUR
    experiment.enrol(["misdated"])
    experiment.now -= 48 * HOUR - 4
    experiment.enrol(["after", "later"])
    experiment.wait(6 * HOUR)
    assert sum(by_arm(experiment.view().metrics[0], "count").values()) == 3


def test_one_that_is_added_counts_from_then(create):
    experiment = create(**SHOP)
    experiment.enrol(["early"])
    experiment.wait(1)
    for _ in range(2):
        experiment.amend(metrics=[REVENUE])
    experiment.wait(1)
    visit(experiment, BUYS, count=100)
    view = experiment.view()
    assert (view.rounds, sum(by_arm(view.metrics[0], "count").values())) == (101, 100)
    assert [spec.name for spec in view.definition.metrics] == ["revenue"]
    assert experiment.happened().count("amended") == 1
    with pytest.raises(Invalid, match="duplicate"):
        experiment.amend(metrics=[REVENUE | {"aggregate": "max"}])


def test_a_visit_whose_metric_has_counted_cannot_be_withdrawn(create):
    experiment = create(**SHOP, metrics=[REVENUE | {"window_seconds": 60}])
    served = experiment.next("u")
    experiment.wait(61)
    with pytest.raises(Conflict, match="already counted"):
        experiment.withdraw(served)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"metrics": [REVENUE, REVENUE]}, "duplicate"),
        ({"metrics": [REVENUE], "window": None, "metric": None}, "needs window_seconds"),
        ({"metrics": [{"name": "m", "reward": CLICKS, "default": 2}]}, r"metrics\[0\].default"),
    ],
)
def test_a_bad_one_names_its_cause(create, fields, cause):
    with pytest.raises(ValueError, match=cause):
        create(**SHOP | fields)
