"""The counted rounds must themselves span the minimum duration."""

import numpy as np

from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import START

HOUR = 3_600
WINDOW = {"seconds": 600, "default_reward": 0}
AB = {"id": "x", "seed": 0, "structure": ONE, "arms": ["a", "b"], "reward": CLICKS}
MEANS = {"a": 2.0, "b": 0.0, "c": 2.0}


def play(experiment, rounds):
    for _ in range(rounds // 50):
        experiment.answer(experiment.batch(50), lambda arm: arm == "a")


def test_no_decision_comes_before_it(create):
    experiment = create(min_duration_seconds=HOUR)
    experiment.answer(experiment.batch(200), MEANS.get)
    experiment.wait(HOUR - 1)
    assert experiment.record.decision is None
    experiment.wait(1)  # with no further traffic
    assert experiment.record.decision.decided_at == START + HOUR


def test_a_windows_length_is_added(create):
    experiment = create(min_duration_seconds=HOUR, reward=CLICKS, window=WINDOW)
    experiment.answer(experiment.batch(200), lambda arm: int(arm != "b"))
    experiment.wait(10_000)
    assert experiment.record.decision.decided_at == START + HOUR + 600


def test_the_first_rounds_do_not_decide_while_its_last_are_open(create):
    experiment = create(min_duration_seconds=HOUR, assignment_ttl_seconds=10 * HOUR, **AB)
    play(experiment, 500)
    experiment.wait(HOUR - 1)
    slow = experiment.batch(500)
    experiment.wait(HOUR)
    assert experiment.record.assessment.stop
    assert experiment.record.decision is None
    experiment.answer(slow, lambda arm: arm == "a")
    assert experiment.record.decision.rounds == 1_000


def test_rounds_from_after_it_are_not_waited_for(create):
    experiment = create(min_duration_seconds=HOUR, assignment_ttl_seconds=10 * HOUR, **AB)
    early = experiment.batch(500)
    experiment.wait(HOUR)
    later = experiment.batch(500)
    experiment.answer(early + later[:200], lambda arm: arm == "a")
    assert (experiment.record.status, experiment.record.pending) == ("decided", 300)


def test_a_withdrawal_of_its_last_rounds_ends_the_wait(create):
    experiment = create(min_duration_seconds=60, **AB)
    play(experiment, 500)
    unshown = experiment.batch(30)
    experiment.wait(60)
    assert experiment.record.decision is None
    for served in unshown:
        experiment.withdraw(served)
    experiment.wait(1)
    assert experiment.record.decision.action == ("a",)


def test_it_starts_again_at_a_move(create):
    experiment, rng = create(id="x", seed=0, min_duration_seconds=HOUR), np.random.default_rng(0)
    experiment.wait(HOUR / 2)
    while experiment.view().method == "pooled":
        served, shared = experiment.next(), rng.normal()
        experiment.report({arm: MEANS[arm] + shared for arm in served.action}, served)
    for _ in range(10):
        experiment.answer(experiment.batch(100), lambda arm: rng.normal(MEANS[arm]))
    assert experiment.record.assessment.stop
    assert experiment.view().outlook.earliest_at.timestamp() == START + 1.5 * HOUR
    experiment.wait(2 * HOUR)
    assert experiment.record.decision.decided_at == START + 1.5 * HOUR
