"""How much could still be at stake, and each arm's lift."""

import numpy as np
import pytest

from pfws_engine import Problem, assess, difference, lifts, retire_arms, shortfall, start
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.calibration.errors import errs_too_often
from tests.engine.cases import CASES, CLICKS
from tests.engine.data import by_name, exact, simulated, state_with

THREE = {"arms": ["control", "up", "down"]}


@pytest.mark.parametrize("seasonal", [True, False])
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize("kind", ["top_m", "tree", "matching", "path"])
def test_it_closes_in_on_an_actions_regret_from_above(kind, goal, seasonal):
    problem = CASES[kind].problem(reward=CLICKS, goal=goal, seasonal=seasonal)
    means, actions = np.random.default_rng(0).uniform(0.2, 0.8, problem.size), CASES[kind].actions()
    state, values = exact(problem, means, 10**9), problem.direction * actions @ means
    assessment = assess(problem, state)
    for place in values.argsort()[[-1, -2, 0]]:
        regret = values.max() - values[place]
        found = shortfall(problem, state, problem.named(actions[place]), assessment)
        assert regret <= found <= 1.5 * regret + 0.002


@pytest.mark.parametrize("scale", [1, 0.1], ids=["as it is", "a tenth of it"])
def test_the_leaders_shortfall_covers_its_regret_at_every_look(scale):
    problem = Problem(THREE)
    means = by_name(problem, [0.5, 0.58, 0.5])

    def misses(seed):
        state, rng = start(problem), np.random.default_rng(seed)
        for count in (100, 50, 50):
            state = simulated(World(problem, means), state, rng, count)
            assessment = assess(problem, state)
            found = shortfall(problem, state, assessment.leader, assessment)
            if scale * found < 0.58 - means[assessment.leader[0]]:
                return True
        return False

    assert errs_too_often(misses, 30, 0.05) == (scale < 1)


@pytest.mark.parametrize("seasonal", [True, False])
def test_a_losing_arm_shows_how_far_it_lost(seasonal):
    problem = Problem(THREE | {"seasonal": seasonal})
    state = exact(problem, [0.2, 0.201, 0.1], 30_000)
    assessment = assess(problem, state)
    found = lifts(problem, state, assessment)
    assert list(found) == ["up", "down"]
    assert found["down"].lower < -0.1 < found["down"].upper < 0
    assert found["down"].relative == pytest.approx(-0.5)
    assert shortfall(problem, state, ["control"], assessment) == pytest.approx(found["up"].upper)


def test_a_kept_baseline_bounds_every_lift_by_epsilon():
    problem = Problem(THREE | {"epsilon": 0.02})
    state = next(
        state
        for rounds in range(10_000, 40_000, 2_000)
        if assess(problem, state := exact(problem, [0.2, 0.2, 0.1], rounds)).stop
    )
    assessment = assess(problem, state)
    assert lifts(problem, state, assessment)["up"].upper == 0.02
    assert shortfall(problem, state, ["control"], assessment) == 0.02


def test_a_stop_says_nothing_of_a_retired_arm():
    problem = Problem(THREE | {"epsilon": 0.02, "seasonal": False})
    state = state_with(problem, [10**6, 20, 10**6], [0.2, 0.2, 0.1], 0.16)
    problem, state = retire_arms(problem, state, ["up"])
    assert assess(problem, state).stop
    assert difference(problem, state, ["up"], ["control"]).upper > 0.2


def test_a_variants_lift_is_within_its_slot():
    problem = cases.slots("xxyyy").problem(reward=CLICKS, baseline=["a0", "a2"])
    state = exact(problem, [0.2, 0.3, 0.4, 0.35, 0.6])
    found = lifts(problem, state, assess(problem, state))
    values = {name: lift.value for name, lift in found.items()}
    assert values == pytest.approx({"a1": 0.1, "a3": -0.05, "a4": 0.2}, abs=0.002)


def test_there_is_nothing_to_say_without_data_or_for_several_picks():
    problem = Problem(THREE)
    assessment = assess(problem, start(problem))
    assert shortfall(problem, start(problem), ["up"], assessment) is None
    assert lifts(problem, start(problem), assessment) == {}
    problem = CASES["top_m"].problem(baseline=["a0", "a1"])
    state = state_with(problem, 100, 0.5)
    assert lifts(problem, state, assess(problem, state)) == {}
