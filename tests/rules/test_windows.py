"""Rewards are held until their window closes."""

import numpy as np
import pytest

from service.errors import Conflict
from service.experiments.model.interruptions import Downtime, Interruption
from service.experiments.outcomes import closing
from tests.harness.experiment import CLICKS, ONE

DAY = 86_400
WINDOWED = {"reward": CLICKS, "window": {"seconds": 600, "default_reward": 0}}


def standing(experiment):
    record = experiment.record
    return record.rounds, record.pending, record.void


def test_a_window_closes_on_time_with_defaults_for_silent_arms(create):
    experiment = create(**WINDOWED)
    served = experiment.next()
    clicked, silent = served.action
    experiment.wait(599)
    assert experiment.report({clicked: 1}, served).accepted == 1
    experiment.attend()
    assert experiment.counted() == {}
    experiment.wait(1)
    assert experiment.counted() == {
        (served.assignment_id, clicked): 1,
        (served.assignment_id, silent): 0,
    }
    assert experiment.report({silent: 1}, served).ignored == 1
    assert experiment.report({clicked: 1}, served).duplicates == 1


def test_a_complete_round_still_waits_for_its_window(create):
    experiment = create(**WINDOWED)
    experiment.answer(experiment.batch(3), lambda _: 1)
    assert standing(experiment) == (0, 3, 0)


def test_a_reward_after_the_window_is_ignored_even_if_upkeep_is_late(create):
    experiment = create(**WINDOWED)
    served = experiment.next()
    experiment.now += 600
    assert experiment.report({served.action[0]: 1}, served).ignored == 1
    experiment.wait(0)
    assert set(experiment.counted().values()) == {0}


def test_a_fast_converter_does_not_beat_a_better_slow_one(create):
    rates, rng = {"fast": 0.10, "slow": 0.15}, np.random.default_rng(0)
    experiment = create(structure=ONE, arms=[*rates], seed=0, **WINDOWED)
    clicks = [one for one in experiment.batch(8000) if rng.random() < rates[one.action[0]]]
    experiment.answer([one for one in clicks if one.action == ("fast",)], lambda _: 1)
    experiment.wait(590)
    assert experiment.record.snapshot.assessment.rounds == 0
    experiment.answer([one for one in clicks if one.action == ("slow",)], lambda _: 1)
    experiment.wait(10)
    assert experiment.record.decision.action == ("slow",)


def test_windows_close_in_parts_and_in_order(create, monkeypatch):
    monkeypatch.setattr(closing, "MOST_REWARDS", 8)
    experiment = create(**WINDOWED)
    for _ in range(3):
        experiment.batch(5)
        experiment.wait(100)
    for closed in (5, 10, 15):
        experiment.wait(100 if closed > 5 else 300)
        assert standing(experiment) == (closed, 15 - closed, 0)


def test_an_admin_can_void_open_windows_whatever_they_hold(create):
    experiment = create(**WINDOWED)
    assignments = experiment.batch(5)
    experiment.answer(assignments[:2], lambda _: 1)
    experiment.pause(void_open_windows=True)
    assert standing(experiment) == (0, 0, 5)
    experiment.resume()
    assert experiment.answer(assignments[2:3], lambda _: 1)[0].ignored == 2
    experiment.wait(1)
    experiment.next()
    experiment.wait(600)
    assert standing(experiment) == (1, 0, 5)


def test_an_outage_voids_only_the_windows_that_it_overlaps(create):
    experiment = create(**WINDOWED)
    experiment.batch(3)
    experiment.wait(300)
    experiment.answer(experiment.batch(4), lambda _: 1)
    experiment.wait(301)
    experiment.go_down(60)
    experiment.back_up()
    experiment.wait(1)
    experiment.batch(2)
    experiment.wait(600)
    assert standing(experiment) == (5, 0, 4)


def test_no_window_closes_past_the_last_heartbeat(create):
    """A request can come first after an outage, before the heartbeat has put it on record."""
    experiment = create(**WINDOWED)
    experiment.batch(4)
    experiment.go_down(700)
    experiment.attend()
    assert standing(experiment) == (0, 4, 0)
    experiment.back_up()
    assert standing(experiment) == (0, 0, 4)


def test_windows_that_span_a_spent_budget_are_void(create):
    experiment = create(**WINDOWED)
    experiment.batch(4)
    experiment.report({"a": 1}, event_id="e")
    for budget, status in ((1, "inconclusive"), (None, "running")):
        experiment.amend(max_rounds=budget)
        assert experiment.record.status == status
        experiment.wait(7)
    experiment.wait(600)
    assert experiment.record.void == 4


@pytest.mark.parametrize("interrupt", ["pause", "outage"])
def test_a_unit_may_report_what_an_interruption_showed_it(create, interrupt):
    experiment = create()
    (other,) = {"a", "b", "c"} - set(experiment.next("u").action)
    if interrupt == "pause":
        experiment.pause()
        experiment.resume()
    else:
        experiment.go_down(10)
        experiment.back_up()
    assert experiment.report({other: 1.0}, unit="u").ignored == 1


def test_a_window_that_opens_before_an_outage_has_ended_is_void(create):
    experiment = create(**WINDOWED)
    experiment.go_down(60)
    experiment.next()
    experiment.go_down(60)
    experiment.back_up()
    experiment.wait(600)
    assert standing(experiment) == (0, 0, 1)


def test_a_click_replaces_the_zero_of_its_impression(create):
    experiment = create(structure=ONE, **WINDOWED)
    for unit in (None, "u"):
        served = experiment.next(unit)
        round = {"unit": unit} if unit else {"served": served}
        receipts = [experiment.report({served.action[0]: value}, **round) for value in (0, 1, 0)]
        assert [(one.accepted, one.ignored) for one in receipts] == [(1, 0), (1, 0), (0, 1)]
    experiment.wait(600)
    assert list(experiment.counted().values()) == [1, 1]
    assert experiment.record.intake.ignored == {"default": 2}


def test_the_first_value_other_than_the_default_stands(create):
    experiment = create(structure=ONE, window={"seconds": 600, "default_reward": 5})
    served = experiment.next("u")
    (arm,) = served.action
    assert [experiment.report({arm: value}, served).accepted for value in (5, 0)] == [1, 1]
    with pytest.raises(Conflict):
        experiment.report({arm: 2}, served)
    assert experiment.report({arm: 2}, unit="u").ignored == 1
    experiment.wait(600)
    assert list(experiment.counted().values()) == [0]


@pytest.mark.parametrize(
    ("window", "outages", "void"),
    [
        ({}, [6], 0),
        ({}, [6.1], 3),
        ({}, [4, 1.9], 0),
        ({}, [4, 2.1], 3),
        ({"max_interrupted": 0}, [0.1], 3),
        ({"max_interrupted": 0.5}, [299], 0),
    ],
)
def test_outages_void_a_window_at_once_when_they_pass_its_share(create, window, outages, void):
    experiment = create(reward=CLICKS, window=WINDOWED["window"] | window)
    experiment.batch(3)
    for seconds in outages:
        experiment.wait(10)
        experiment.go_down(seconds)
        experiment.back_up()
    assert standing(experiment) == (0, 3 - void, void)
    assert ("void_windows" in experiment.warnings()) == bool(void)
    experiment.wait(600)
    assert standing(experiment) == (3 - void, 0, void)


def test_only_the_part_of_an_outage_within_a_window_counts_against_it(create):
    experiment = create(**WINDOWED)
    experiment.batch(2)
    experiment.wait(100)
    experiment.batch(3)
    experiment.wait(495)
    experiment.go_down(60)
    experiment.back_up()
    assert standing(experiment) == (2, 0, 3)


@pytest.mark.parametrize(("pauses", "void"), [([0], 0), ([6], 0), ([6.1], 3), ([4, 2.1], 3)])
def test_pauses_void_a_window_as_outages_do(create, pauses, void):
    experiment = create(**WINDOWED)
    experiment.answer(experiment.batch(3), lambda _: 1)
    for seconds in pauses:
        experiment.wait(10)
        experiment.pause()
        experiment.wait(seconds)
        experiment.resume()
    experiment.wait(0)
    assert standing(experiment) == (0, 3 - void, void)
    experiment.wait(600)
    assert standing(experiment) == (3 - void, 0, void)


def test_a_window_that_ends_early_in_a_pause_counts(create):
    experiment = create(**WINDOWED)
    experiment.batch(2)
    experiment.wait(595)
    experiment.batch(3)
    experiment.pause()
    experiment.wait(7)
    assert standing(experiment) == (2, 0, 3)


def test_a_pause_goes_on_through_a_stop(create):
    experiment = create(**WINDOWED)
    experiment.batch(3)
    experiment.pause()
    experiment.stop()
    experiment.wait(600)
    assert standing(experiment) == (0, 0, 3)


def test_an_admin_can_void_however_much_interruption_is_allowed(create):
    experiment = create(reward=CLICKS, window=WINDOWED["window"] | {"max_interrupted": 1})
    experiment.batch(3)
    experiment.pause()
    experiment.pause(void_open_windows=True)
    assert standing(experiment) == (0, 0, 3)


def test_closing_a_window_writes_no_visit(create):
    experiment = create(**WINDOWED)
    experiment.batch(30)
    experiment.wait(600)
    found = {(visit.status, visit.version) for visit in experiment.visits.values()}
    assert found == {("counted", 1)}


@pytest.mark.parametrize("window", [WINDOWED, {"assignment_ttl_seconds": 600}])
def test_visits_from_while_the_clock_was_ahead_hold_up_no_others(create, window):
    experiment = create(**window)
    experiment.batch(2)
    experiment.now += DAY
    experiment.batch(3)
    experiment.now -= DAY - 4
    experiment.batch(4)
    experiment.wait(601)
    assert standing(experiment) == ((6, 0, 3) if window is WINDOWED else (0, 0, 0))
    experiment.wait(DAY - 1_000)
    experiment.batch(5)
    experiment.wait(1_000)
    assert standing(experiment) == ((11, 0, 3) if window is WINDOWED else (0, 0, 0))


def test_an_outage_that_two_replicas_record_counts_once():
    downtime = Downtime([Interruption(10, 14), Interruption(10, 15)], tolerated=6)
    assert not downtime.voids(0, 600)
    assert Downtime([Interruption(10, 14), Interruption(20, 25)], 6).voids(0, 600)


def test_one_transaction_closes_a_bounded_number_of_rewards(create):
    arms = [f"arm{place}" for place in range(1_000)]
    experiment = create(arms=arms, structure={"kind": "top_m", "m": 990}, **WINDOWED)
    experiment.batch(25)
    experiment.now = experiment.heartbeat = experiment.now + 600
    assert experiment.attend()
    assert len(experiment.counted()) == 4_950
