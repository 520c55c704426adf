"""What assignments cost, and a budget for it."""

import numpy as np
import pytest

from pfws_engine import InvalidInput
from service.errors import Invalid
from service.experiments.model.definition import ExperimentDefinition, prepare
from service.planning import PlanRequest, estimate
from tests.harness.experiment import ONE, definition

COSTS = {"a": 100.0, "b": 1.0, "c": 3.0}
PRICED = {"structure": ONE, "arms": [{"name": a, "cost": c} for a, c in COSTS.items()], "seed": 1}


def assigned(batch):
    return [one for one in batch if one.assignment_id]


def cost_of(batch):
    return sum(COSTS[arm] for one in assigned(batch) for arm in one.action)


def test_spent_is_all_that_was_handed_out(create):
    experiment = create(holdout=0.5, baseline=["a"], **PRICED)
    batch = [*experiment.batch(40), experiment.next("known")]
    experiment.next("known")
    experiment.withdraw(batch[0])
    experiment.upload([(1, "a", 0.0)])
    experiment.wait(10_000)
    assert experiment.view().spent == cost_of(batch) > 2_000
    assert create().view().spent is None


@pytest.mark.parametrize("fields", [{}, {"holdout": 0.5, "baseline": ["a"]}, {"seasonal": True}])
def test_one_batch_takes_the_budget_as_far_as_is_safe(create, fields):
    experiment = create(max_cost=1_000, **PRICED, **fields)
    batch = experiment.batch(2_000)
    assert 900 < cost_of(batch) == experiment.view().spent <= 1_000
    assert experiment.view().places_left == 0
    assert experiment.next().assignment_id is None
    experiment.audit()


def test_a_spent_budget_ends_the_test_once_its_rewards_are_in_and_can_be_raised(create):
    experiment = create(max_cost=500, **PRICED)
    *early, last = assigned(experiment.batch(1_000))
    experiment.answer(early, lambda arm: 0.0)
    assert experiment.record.status == "running"
    experiment.answer([last], lambda arm: 0.0)
    assert (experiment.record.status, experiment.record.ended_by) == ("inconclusive", "budget")
    assert "budget of 500 in cost" in experiment.activity[-1].summary
    experiment.amend(max_rounds=10_000)
    assert experiment.record.status == "inconclusive"
    experiment.amend(max_cost=2_000)
    assert experiment.next().assignment_id
    assert experiment.view().definition.max_cost == 2_000


def test_it_also_ends_if_the_last_rewards_never_come(create):
    experiment = create(max_cost=500, **PRICED)
    experiment.batch(1_000)
    experiment.wait(10_000)
    assert experiment.record.ended_by == "budget"


def test_a_budget_that_pays_for_no_round_is_refused():
    with pytest.raises(InvalidInput, match="max_cost must pay for the dearest action, at 100"):
        prepare(ExperimentDefinition(**definition(max_cost=99, **PRICED)))


def test_a_budget_needs_costs(create):
    with pytest.raises(InvalidInput, match="cost on every arm"):
        prepare(ExperimentDefinition(**definition(max_cost=10)))
    with pytest.raises(Invalid, match="cost on every arm"):
        create().amend(max_cost=10)


def test_the_view_and_the_plan_say_when_it_is_too_little(create):
    means, rng = {"a": 0.2, "b": 0.0, "c": -1.0}, np.random.default_rng(0)
    experiment = create(max_cost=20_000, **PRICED)
    for _ in range(20):
        experiment.answer(experiment.batch(20), lambda arm: rng.normal(means[arm], 0.01))
    assert experiment.view().outlook.budget_warning.endswith("Raise it.")
    experiment.amend(max_cost=1e9)
    assert experiment.view().outlook.budget_warning is None

    plan = estimate(PlanRequest(definition=definition(max_cost=20_000, **PRICED), means=means))
    assert 20_000 < plan.expected_cost < plan.uniform_cost
    assert "20,000 in cost is unlikely to be enough" in plan.budget_warning
