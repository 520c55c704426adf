"""Without a window, an unanswered assignment expires."""

import random
from contextlib import suppress

import pytest

from service.errors import Conflict

CORRELATED = {"model": "gaussian", "sigma": 1, "correlated": True}


def test_an_expired_assignment_still_takes_its_rewards(create):
    experiment = create(assignment_ttl_seconds=60)
    served = experiment.next()
    experiment.wait(59)
    assert experiment.record.pending == 1
    experiment.wait(1)
    assert (experiment.record.pending, experiment.record.rounds) == (0, 0)
    for arm in served.action:
        assert experiment.report({arm: 1.0}, served).accepted == 1
    assert experiment.record.rounds == 1


def test_a_held_reward_counts_when_its_round_expires(create):
    experiment = create(reward=CORRELATED, assignment_ttl_seconds=60)
    served = experiment.next()
    experiment.report({served.action[0]: 1.0}, served)
    experiment.wait(59)
    assert experiment.counted() == {}
    experiment.wait(1)
    assert experiment.counted() == {(served.assignment_id, served.action[0]): 1.0}


def test_expiry_gives_a_place_in_the_budget_back(create):
    experiment = create(max_rounds=2, assignment_ttl_seconds=60)
    assert [bool(one.assignment_id) for one in experiment.batch(3)] == [True, True, False]
    assert experiment.next().assignment_id is None
    experiment.wait(60)
    assert experiment.next().assignment_id


def test_a_spent_budget_waits_for_the_rest_of_a_round_until_it_expires(create):
    experiment = create(max_rounds=1, assignment_ttl_seconds=60)
    served = experiment.next()
    experiment.report({served.action[0]: 1.0}, served)
    experiment.wait(59)
    assert experiment.record.status == "running"
    experiment.wait(1)
    assert (experiment.record.status, experiment.record.ended_by) == ("inconclusive", "budget")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"reward": CORRELATED},
        {"seasonal": True},
        {"window": {"seconds": 10, "default_reward": 0}},
    ],
    ids=["plain", "correlated", "seasonal", "window"],
)
def test_the_state_equals_a_recount_after_every_call(create, fields):
    experiment = create(assignment_ttl_seconds=10, min_duration_seconds=10**6, **fields)
    assignments, rng = experiment.batch(3), random.Random(0)
    for _ in range(150):
        if (served := experiment.next(f"u{rng.randrange(100)}")).assignment_id:
            assignments.append(served)
        chosen, luck = rng.choice(assignments[-8:]), rng.random()
        with suppress(Conflict):
            if luck < 0.7:
                arms = rng.sample(chosen.action, rng.choice([1, 2]))
                experiment.report({arm: rng.choice([0, 1]) for arm in arms}, chosen)
            elif luck < 0.85:
                experiment.withdraw(chosen)
            elif luck < 0.87:
                experiment.pause()
            else:
                experiment.resume()
        experiment.wait(rng.uniform(0, 4))
        experiment.audit()
    experiment.wait(10)
    assert experiment.record.pending == 0
