"""One reward for a whole action, and arms that were not shown."""

import numpy as np
import pytest

from service.errors import Conflict, Invalid
from service.experiments.model.metric import WHOLE
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from tests.harness.experiment import CLICKS
from tests.harness.in_process import START

EFFECTS = {"x1": 0.0, "x2": 0.25, "y1": 0.0, "y2": 0.2}
PAGE = {
    "structure": {"kind": "slots"},
    "arms": [{"name": name, "slot": name[0]} for name in EFFECTS],
    "reward": CLICKS,
    "feedback": "total",
    "baseline": ["x1", "y1"],
}
WINDOW = {"window": {"seconds": 600, "default_reward": 0}}


def run(experiment, steps=100):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        batch = [one for one in experiment.batch(100) if one.assignment_id]
        rates = [0.2 + sum(map(EFFECTS.get, one.action)) for one in batch]
        reports = [
            Report({WHOLE: float(rng.random() < rate)}, one.assignment_id)
            for one, rate in zip(batch, rates, strict=True)
        ]
        experiment.run_all(TAKE, reports)
        experiment.wait(300)
        if experiment.record.decision:
            break
    return experiment.view()


@pytest.mark.parametrize("window", [{}, WINDOW], ids=["at once", "windowed"])
@pytest.mark.parametrize(("interactions", "guarantee"), [(False, "conditional"), (True, "proven")])
def test_a_page_is_decided_with_a_lift_that_can_be_quoted(create, window, interactions, guarantee):
    view = run(create(id="x", seed=0, interactions=interactions, **PAGE, **window))
    decision = view.decision
    assert (decision.action, decision.guarantee) == (["x2", "y2"], guarantee)
    assert 0 <= decision.lift.lower < 0.45 < decision.lift.upper
    assert [(one.slot, one.settled) for one in view.slots] == [("x", True), ("y", True)]


def test_the_decision_keeps_its_lift(create):
    experiment = create(id="x", seed=0, interactions=True, seasonal=False, **PAGE)
    stragglers = experiment.batch(100)
    decided = run(experiment).decision
    for one in stragglers:
        experiment.report(float(one.action == ("x1", "y1")), one)
    assert experiment.view().decision == decided
    assert experiment.view().lift.value < decided.lift.value


def test_lost_rounds_that_could_matter_make_the_guarantee_conditional(create):
    experiment = create(id="x", seed=0, assignment_ttl_seconds=300, **PAGE)
    run(experiment, steps=1)
    experiment.batch(100)
    assert run(experiment).decision.guarantee == "conditional"


def test_a_reward_in_the_wrong_form_is_shown_the_right_one(create):
    total, per_arm = create(**PAGE), create()
    served = total.next()
    with pytest.raises(Invalid, match='"reward": 1'):
        total.report({served.action[0]: 1}, served)
    with pytest.raises(Invalid, match='"rewards": '):
        per_arm.report(1, per_arm.next())


@pytest.mark.parametrize("interactions", [False, True])
def test_an_outside_event_names_its_action(create, interactions):
    page = create(interactions=interactions, **PAGE)
    assert page.report(1, event_id="e", action=("y2", "x1")).accepted == 1
    assert [arm.count for arm in page.view().arms] == [1, 0, 0, 1]
    with pytest.raises(Conflict, match="has the action"):
        page.report(1, event_id="e", action=("x1", "y1"))
    for action in (None, ("x1", "x2")):
        with pytest.raises(Invalid, match="action"):
            page.report(1, event_id="f", action=action)


def test_a_null_total_withdraws_the_round_with_what_its_window_holds(create):
    experiment = create(**PAGE, **WINDOW)
    served = experiment.next("u")
    experiment.report(1, served)
    assert (
        experiment.report(None, served).accepted == experiment.report(None, served).duplicates == 1
    )
    assert experiment.next("u").assignment_id != served.assignment_id
    experiment.wait(600)
    assert list(experiment.counted().values()) == [0]


@pytest.mark.parametrize(
    "fields", [{}, WINDOW, {"seasonal": True}, {"reward": CLICKS | {"correlated": True}}], ids=str
)
def test_an_arm_that_was_not_shown_gets_nothing(create, fields):
    experiment = create(**{"reward": CLICKS} | fields)
    served = experiment.next()
    hidden, shown = served.action
    assert experiment.report({hidden: None}, served).accepted == 1
    assert experiment.report({hidden: None, shown: 1}, served).duplicates == 1
    with pytest.raises(Conflict, match="was not shown"):
        experiment.report({hidden: 1}, served)
    experiment.wait(600)
    assert experiment.counted() == {(served.assignment_id, shown): 1}
    assert (experiment.record.pending, experiment.record.rounds) == (0, 1)


def test_an_arm_that_is_often_not_shown_is_not_missing(create):
    experiment = create(min_duration_seconds=10**6)
    for place, served in enumerate(experiment.batch(600)):
        rewards = {arm: None if arm == "a" and place % 2 else place % 3 for arm in served.action}
        experiment.report(rewards, served)
    assert "uneven_feedback" not in experiment.warnings()


def test_the_outlook_turns_rounds_into_time(create):
    means = {"a": 0.1, "b": 0.0, "c": 1.0}
    experiment = create(max_rounds=2_000, min_duration_seconds=60)
    assert experiment.view().outlook.ends_at is None
    for _ in range(10):
        experiment.wait(3_600)
        experiment.answer(experiment.batch(100), means.get)
    view = experiment.view()
    assert view.outlook.rounds_per_day == pytest.approx(2_400)
    hours_left = (view.outlook.ends_at.timestamp() - experiment.now) / 3_600
    assert hours_left == pytest.approx(view.evidence.rounds_left / 100)
    assert view.outlook.earliest_at.timestamp() == START + 60
    assert "2,000 rounds is unlikely to be enough" in view.outlook.budget_warning
    experiment.amend(max_rounds=None)
    experiment.wait(7 * 86_400)
    assert set(dict(experiment.view().outlook, earliest_at=None).values()) == {None}
