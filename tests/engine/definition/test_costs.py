"""Arms with costs: the sampler minimises the spend, and a simulation keeps to a budget."""

import numpy as np
import pytest

from pfws_engine import InvalidInput, Problem, forecast, simulate
from pfws_engine.definition.costs import best_for_its_cost
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import NoiselessWorld
from tests.engine.cases import CASES, REWARDS
from tests.engine.data import hypotheses_of, state_with

MEANS = {"large": 1.0, "small": 0.8, "tiny": 0.7, "old": 0.5}
COSTS = [100.0, 1.0, 1.0, 3.0]
LISTED = {"kind": "explicit", "actions": [[name] for name in MEANS]}


def models(costs=COSTS, **fields):
    arms = [{"name": name, "cost": cost} for name, cost in zip(MEANS, costs, strict=True)]
    reward = {"model": "gaussian", "sigma": 1}
    return Problem(
        {"arms": arms, "structure": {"kind": "top_m", "m": 1}, "reward": reward, **fields}
    )


@pytest.mark.parametrize("name", [name for name in CASES if name != "oracle"])
def test_the_best_ratio_is_found(name):
    structure, actions, rng = (
        CASES[name].problem().structure,
        CASES[name].actions(),
        np.random.default_rng(0),
    )
    for _ in range(20):
        gains, costs = rng.random(structure.size), rng.lognormal(0, 2, structure.size)
        found = best_for_its_cost(structure, gains, costs)
        best = (actions @ gains / (actions @ costs)).max()
        assert gains @ found / (costs @ found) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(
    "fields",
    [{}, {"seasonal": True}, {"seasonal": True, "structure": LISTED}],
)
@pytest.mark.usefixtures("few_looks")
def test_knowing_the_costs_spends_less(fields):
    def spend(costs):
        world = NoiselessWorld(models(costs, **fields), MEANS)
        return play(world, 0, batch_share=0.05)[1].counts.plays @ COSTS

    assert spend(COSTS) < 0.85 * spend([None] * 4)


@pytest.mark.parametrize("reward", REWARDS.values(), ids=REWARDS)
@pytest.mark.usefixtures("few_looks")
def test_the_bets_suit_unlike_counts_under_every_reward_model(reward):
    means = dict(zip(MEANS, [0.75, 0.7, 0.65, 0.6], strict=True))

    def spend(costs):
        world = NoiselessWorld(models(costs, reward=reward, seasonal=False), means, 0.4)
        return play(world, 0, batch_share=0.1)[1].counts.plays @ COSTS

    assert spend(COSTS) < 0.8 * spend([None] * 4)


@pytest.mark.parametrize("reward", REWARDS.values(), ids=REWARDS)
def test_costs_take_at_most_half_the_evidence_and_its_linear_bound_stays_exact(reward):
    found = []
    for costs in (COSTS, [None] * 4):
        problem = models(costs, reward=reward, seasonal=False)
        state = state_with(problem, 5000, np.array([0.75, 0.7, 0.65, 0.6]), 0.2)
        tests = hypotheses_of(problem, state)
        sets = problem.structure.challengers(tests.leader)
        at = tests.mixture.evaluate(sets, 0.01)
        constants, duals = tests.mixture.linear_bounds(at, 0.01)
        assert constants + sets.total(duals).diagonal() == pytest.approx(at.log_evidence)
        found.append(at.log_evidence)
    assert (found[0] >= found[1] - np.log(2)).all()


def test_a_dearer_new_arm_leaves_the_bets_on_the_others_alone():
    problem = models()
    grown = problem.with_change({"add": [{"name": "huge", "cost": 1e4}]})
    before, after = (one.pooled.boundary("own", one.pooled.union) for one in (problem, grown))
    assert after.shrink.tolist() == [*before.shrink, 1]


def test_equal_costs_change_nothing():
    priced, free = (simulate(models([cost] * 4), MEANS, 0) for cost in (2.0, None))
    assert (priced.rounds, priced.spent, free.spent) == (free.rounds, 2 * free.rounds, None)


def test_a_plan_gives_rounds_and_spend():
    plan = forecast(models(), MEANS)
    assert plan.expected_cost < 0.85 * plan.uniform_cost
    assert plan.uniform_cost == pytest.approx(plan.uniform_rounds * np.mean(COSTS), rel=0.01)
    assert plan.allocation["small"] / plan.allocation["large"] == pytest.approx(10, rel=0.3)


@pytest.mark.parametrize("fields", [{}, {"seasonal": True}])
def test_a_run_keeps_within_max_cost(fields):
    run = simulate(models(**fields), MEANS, 0, max_cost=2000, loss=0.2, delay=5)
    assert not run.decided
    assert 1900 < run.spent <= 2000


def test_a_listed_action_costs_the_sum_of_its_arms():
    costs = models(structure={"kind": "top_m", "m": 2}, feedback="total").costs
    assert sorted(costs.measured) == [2, 4, 4, 101, 101, 103]
    assert costs.dearest == 103


@pytest.mark.parametrize(
    ("costs", "cause"), [([1.0, None, 1.0, 1.0], "or none.*small"), ([0.0, 1.0, 1.0, 1.0], "cost")]
)
def test_bad_costs_are_refused(costs, cause):
    with pytest.raises(InvalidInput, match=cause):
        models(costs)
