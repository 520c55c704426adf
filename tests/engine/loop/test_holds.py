"""Signs of a broken assumption hold a stop back, and an operator can accept them."""

from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import Feedback, Problem, assess, assign, observe, start
from pfws_engine.methods.randomised.interactions import InteractionMonitor
from tests.engine import cases
from tests.engine.cases import CLICKS
from tests.engine.data import exact, played, state_with

PAGE = cases.slots("xxyy").problem(reward=CLICKS, feedback="total", interactions=False)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def first_hold_or_stop(problem, respond, count):
    """`respond(assignment, rng)` gives its feedback, or None."""
    state, rng = start(problem), np.random.default_rng(0)
    while not ((result := assess(problem, state)).stop or result.held_by):
        assert state.assigned < 50 * count
        assignments, state = assign(problem, state, rng, count)
        feedback = (respond(one, rng) for one in assignments)
        state = observe(problem, state, [one for one in feedback if one is not None])
    return result


def test_one_made_up_reward_settles_nothing():
    reward = {"model": "gaussian", "sigma": 5}
    problem = Problem({"arms": ["fast", "slow"], "reward": reward, "goal": "minimize"})
    assert not assess(problem, state_with(problem, 1, [195, 1], 0)).stop
    pasted = iter([1.0])

    def respond(one, rng):
        real = rng.normal(195 if one.action == ("fast",) else 205, 5)
        return Feedback({one.action[0]: next(pasted, real) if "slow" in one.action else real}, one)

    result = first_hold_or_stop(problem, respond, 1)
    assert (result.stop, result.held_by) == (False, ("spread_above_sigma",))


def test_variants_that_clash_hold_a_factorial_test():
    def respond(one, rng):
        rate = {("a0", "a2"): 0.05, ("a1", "a3"): 0.7}.get(one.action, 0.8)
        return Feedback({}, one, reward=1.0 * (rng.random() < rate))

    assert first_hold_or_stop(PAGE, respond, 200).held_by == ("interaction",)


@pytest.mark.parametrize(
    ("z_score", "is_held", "is_final"), [(2, False, False), (2.5, True, False), (5, True, True)]
)
def test_a_slight_interaction_only_delays_even_an_overwhelming_stop(z_score, is_held, is_final):
    state = exact(PAGE, [0.1, 0.2, 0.1, 0.2])
    sums = np.zeros((4, 4))
    sums[0, 2] = sums[2, 0] = 2 * z_score
    monitor = InteractionMonitor(sums, np.ones((4, 4)))
    result = assess(
        PAGE, replace(state, randomised=replace(state.randomised, interactions=monitor))
    )
    assert (bool(result.held_by), result.hold_is_final) == (is_held, is_final)


def test_one_outcome_that_is_copied_to_every_arm_holds(rng):
    problem = cases.top(2, 3).problem(reward=CLICKS, epsilon=0.2)

    def respond(one, rng):
        return Feedback(dict.fromkeys(one.action, 1.0 * (rng.random() < 0.5)), one)

    assert first_hold_or_stop(problem, respond, 100).held_by == ("copied_outcome",)
    state = played(problem, start(problem), rng, lambda arm: rng.random() < 0.5, 2_000)
    assert assess(problem, state).stop


@pytest.mark.parametrize("seasonal", [True, False])
def test_reporting_only_orders_holds(seasonal):
    reward = {"model": "bounded", "low": 0, "high": 100}
    problem = Problem({"arms": ["often", "large"], "reward": reward, "seasonal": seasonal})

    def respond(one, rng):
        chance, size = (0.2, 30) if one.action == ("often",) else (0.05, 80)
        return Feedback({one.action[0]: size}, one) if rng.random() < chance else None

    result = first_hold_or_stop(problem, respond, 500)
    assert not result.stop
    assert {"missing_feedback", "uneven_feedback"} & {*result.held_by}


def test_accepting_every_hold_gives_a_conditional_stop():
    problem = cases.top(1, 2).problem()
    held = assess(problem, state_with(problem, 1_000, [0, 1], variances=4)).held_back_by(["own"])
    assert (held.held_by, held.hold_is_final) == (("spread_above_sigma", "own"), True)
    assert not held.accepting(["own"]).stop
    freed = held.accepting(held.held_by)
    assert (freed.stop, freed.guarantee, freed.finding) == (True, "conditional", "best")


def test_accepting_brings_no_stop_forward():
    problem = cases.top(1, 2).problem()
    result = assess(problem, state_with(problem, 1_000, [0, 0.001], variances=4))
    assert not result.held_back_by(["own"]).accepting(["own", "spread_above_sigma"]).stop
