"""Lift and margin, and the standing of each slot."""

import math

import numpy as np
import pytest

from pfws_engine import InvalidInput, assess, difference, estimates, standings, start
from pfws_engine.bets.bernstein import BernsteinTest, Spread
from pfws_engine.simulation.runs import looks, play
from pfws_engine.simulation.world import NoiselessWorld, World
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import by_name, clicked, simulated, state_with
from tests.engine.reference import gaussian_gap_needed

RULES = {
    "pooled": {"seasonal": False},
    "correlated": {"reward": REWARDS["bernoulli"] | {"correlated": True}, "seasonal": False},
    "seasonal": {"seasonal": True},
    "factorial": {"feedback": "total", "interactions": False},
    "listed": {"feedback": "total", "seasonal": False},
    "listed, seasonal": {"feedback": "total", "seasonal": True},
}


def test_delta_is_shared_among_the_possible_leaders_and_both_sides():
    problem = cases.top(1, 4).problem(baseline=["a0"], delta=0.1)
    state = state_with(problem, 500, [2, 3, 2.5, 1])
    lift = difference(problem, state, ["a1"], ["a0"])
    radius = gaussian_gap_needed(math.log(2 * 3 / 0.09), 2, 500)
    assert (lift.value, lift.lower, lift.upper) == pytest.approx((1, 1 - radius, 1 + radius))
    level = gaussian_gap_needed(math.log(2 / 0.01), 1, 500)
    assert (lift.relative, lift.relative_lower, lift.relative_upper) == pytest.approx(
        (0.5, (1 - radius) / (2 + level), (1 + radius) / (2 - level))
    )
    margin = difference(problem, state, ["a1"], ["a2"])
    assert margin.upper == pytest.approx(0.5 + gaussian_gap_needed(math.log(4 * 3 / 0.09), 2, 500))


def test_shared_arms_add_no_doubt_and_need_no_reward():
    problem = cases.top(2, 3).problem()
    known, unknown = (
        difference(
            problem, state_with(problem, [100, 100, n], [3, 2, 2]), ["a0", "a2"], ["a1", "a2"]
        )
        for n in (100, 0)
    )
    assert (known.value, known.relative, unknown.relative) == (1, 0.25, None)
    assert (known.lower, known.upper) == (unknown.lower, unknown.upper)
    assert difference(problem, start(problem), ["a0", "a2"], ["a1", "a2"]) is None


def test_a_direct_test_is_tighter_than_the_arms_own_limits():
    problem = cases.top(3, 6).pooled(reward=REWARDS["bernoulli"], baseline=cases.names(3))
    state = state_with(problem, 5_000, [0.1] * 3 + [0.12] * 3)
    lift, arms = (
        difference(problem, state, ["a3", "a4", "a5"], cases.names(3)),
        estimates(problem, state),
    )
    assert lift.upper - lift.lower < 0.6 * sum(arm.upper - arm.lower for arm in arms)


@pytest.mark.parametrize("mean", [0.01, -5])
def test_a_ratio_needs_a_value_that_is_surely_positive(mean):
    problem = cases.top(1, 2).problem()
    lift = difference(problem, state_with(problem, 100, [1, mean]), ["a0"], ["a1"])
    assert (lift.relative, lift.relative_lower, lift.relative_upper) == (None, None, None)


def test_an_action_differs_from_itself_by_nothing_and_others_are_refused():
    problem = cases.top(1, 2).problem()
    same = difference(problem, state_with(problem, 100, 1), ["a0"], ["a0"])
    assert (same.value, same.lower, same.upper, same.relative_upper) == (0, 0, 0, 0)
    with pytest.raises(InvalidInput, match=r"other: .* is not an action"):
        difference(problem, start(problem), ["a0"], ["a0", "a1"])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("goal", "epsilon"), [("maximize", 0.0), ("minimize", 0.01)])
@pytest.mark.usefixtures("few_looks")
def test_limits_cover_the_truth_and_a_winner_is_within_epsilon(rule, goal, epsilon):
    fields = {"reward": REWARDS["bernoulli"], "goal": goal, "epsilon": epsilon} | RULES[rule]
    problem = cases.slots("xxxyy").problem(baseline=["a0", "a3"], **fields)
    means = by_name(problem, [0.10, 0.13, 0.09, 0.1, 0.05 if goal == "maximize" else 0.15])
    for assessment, state in looks(World(problem, means), 0, batch_share=0.25):
        lift = difference(problem, state, assessment.leader, problem.baseline)
        real = sum(means[arm] for arm in assessment.leader) - 0.2
        assert lift is None or lift.lower - 1e-12 <= real <= lift.upper + 1e-12
        if assessment.stop:
            break
    assert lift.relative_lower - 1e-12 <= real / 0.2 <= lift.relative_upper + 1e-12
    assert lift.lower >= 0 if goal == "maximize" else lift.upper <= epsilon
    assert all(slot.settled for slot in standings(problem, state, assessment))


def test_a_heuristic_stop_tightens_no_limit():
    problem = cases.top(1, 2).problem(threshold="heuristic", baseline=["a1"])
    state = state_with(problem, 100, [0.23, 0])
    assert assess(problem, state).stop
    assert difference(problem, state, ["a0"], ["a1"]).lower < 0


@pytest.mark.parametrize("rule", ["pooled", "seasonal", "factorial"])
@pytest.mark.parametrize("sign", [1, -1])
def test_each_slot_says_what_leads_and_whether_that_is_settled(rule, sign):
    goal = "maximize" if sign > 0 else "minimize"
    problem = cases.slots("xxxyyz").problem(goal=goal, **RULES[rule])
    world = NoiselessWorld(problem, by_name(problem, sign * np.array([0, 1, 0.5, 0.001, 0, 0])))
    _, state = play(world, 0, max_rounds=5_000, batch_share=0.25)
    clear, close = standings(problem, state, assess(problem, state))
    assert (clear.slot, clear.leader, clear.runner_up, clear.settled) == ("x", ("a1",), "a2", True)
    assert (close.slot, close.leader, close.runner_up, close.settled) == ("y", ("a3",), "a4", False)
    assert (clear.lead, close.lead) == pytest.approx((sign * 0.5, sign * 0.001))
    assert clear.lower < clear.lead < clear.upper
    assert close.lower < 0 < close.upper
    first, _ = standings(problem, start(problem), assess(problem, start(problem)))
    assert (first.lead, first.settled) == (None, False)


def test_with_several_picks_the_lead_is_the_weakest_chosen_variants():
    problem = cases.slots("xxxx", x=2).problem()
    state = state_with(problem, 100, [3, 0, 2, 1.5])
    [slot] = standings(problem, state, assess(problem, state))
    assert (slot.leader, slot.runner_up, slot.lead) == (("a0", "a2"), "a3", 0.5)


def test_there_are_no_standings_without_slots():
    problem = cases.top(1, 3).problem()
    assert standings(problem, start(problem), assess(problem, start(problem))) == []


def test_a_rate_cannot_fall_by_more_than_all_of_it():
    problem = cases.top(1, 2).pooled(reward=REWARDS["bernoulli"], baseline=["a0"])
    lift = difference(problem, state_with(problem, 40, [0.3, 0.2]), ["a1"], ["a0"])
    assert lift.lower / 0.3 < -1 == lift.relative_lower


def test_the_randomised_rules_limits_share_delta_in_the_same_way():
    """Even shares of clicks at 1/2, which is the guess too: each round's square is 1/4 or 0."""
    fields = {"reward": REWARDS["bernoulli"], "sampler": "uniform"}
    problem = cases.top(1, 4).randomised(baseline=["a0"], delta=0.1, **fields)
    world = NoiselessWorld(problem, by_name(problem, [0.5] * 4))
    state = simulated(world, start(problem), np.random.default_rng(0), 4_032)
    bets = BernsteinTest(state.randomised.aim.weights)

    def radius(ways, delta, rewards):
        spread = Spread(*np.array([[rewards / 4], [rewards / 8], [0.5]]), scale=1.0)
        return bets.deviation(spread, np.array([math.log(ways / delta)]))[0] / 1_000

    lift = difference(problem, state, ["a1"], ["a0"])
    assert (-lift.lower, lift.upper) == pytest.approx([radius(6, 0.09, 2_000)] * 2)
    assert lift.relative_upper == pytest.approx(lift.upper / (0.5 - radius(24, 0.01, 1_000)))
    assert difference(problem, state, ["a1"], ["a2"]).upper == pytest.approx(
        radius(12, 0.09, 2_000)
    )


def test_its_lift_covers_a_steady_gap_while_the_level_and_the_shares_move():
    problem = cases.top(1, 3).problem(reward=REWARDS["bernoulli"], baseline=["a2"])
    state, rng = start(problem), np.random.default_rng(0)
    for level in [0.1] * 5 + [0.6] * 15:
        means = {"a0": level + 0.21, "a1": level + 0.2, "a2": level}
        state = clicked(problem, state, means, rng, 400)
        lift = difference(problem, state, ["a0"], ["a2"])
        assert lift.lower < 0.21 < lift.upper
    assert lift.upper - lift.lower < 0.15
