"""Algorithm 1 and Lemma 2."""

import numpy as np
import pytest

from pfws_engine import InvalidInput, most_confusing_action, second_best
from tests.engine import cases
from tests.engine.cases import CASES
from tests.engine.data import by_name


@pytest.mark.parametrize("kind", CASES)
def test_second_best_matches_brute_force(kind):
    problem, actions, rng = CASES[kind].problem(), CASES[kind].actions(), np.random.default_rng(0)
    for _ in range(10):
        weights = rng.integers(-3, 4, problem.size)
        values = actions @ weights
        for excluded in (values.argmax(), values.argmin()):
            action = problem.named(actions[excluded])
            other = second_best(problem, by_name(problem, weights), action)
            assert set(other) != set(action)
            value = weights[list(problem.positions(other, "action"))].sum()
            assert value == np.delete(values, excluded).max()


@pytest.mark.parametrize("kind", CASES)
def test_algorithm_1_gives_its_actions_value_which_is_never_below_the_minimum(kind):
    problem, actions, rng = CASES[kind].problem(), CASES[kind].actions(), np.random.default_rng(0)
    means, shares = rng.normal(size=problem.size), rng.uniform(0.1, 1, problem.size)
    leader = actions[(actions @ means).argmax()]
    values = {
        frozenset(problem.named(x)): (means @ leader - means @ x) ** 2
        / (2 * (1 / shares)[x ^ leader].sum())
        for x in actions
        if (x != leader).any()
    }
    result = most_confusing_action(
        problem, by_name(problem, means), by_name(problem, shares), rng, max_iterations=200
    )
    assert result.value == pytest.approx(values[frozenset(result.action)])
    assert (result.iterations, result.finished) == (200, False)


def test_algorithm_1_does_not_claim_to_have_finished_even_on_two_arms():
    problem, rng = cases.top(1, 2).problem(), np.random.default_rng(0)
    means, shares = {"a0": 1, "a1": -1}, {"a0": 0.5, "a1": 0.5}
    unfinished = most_confusing_action(problem, means, shares, rng, precision=0.99, risk=0.99)
    assert (unfinished.value, unfinished.action) == (pytest.approx(0.5), ("a1",))
    assert not unfinished.finished


def test_a_missing_mean_is_named():
    with pytest.raises(InvalidInput, match="weights: no finite value for 'a1'"):
        second_best(cases.top(1, 2).problem(), {"a0": 1}, ["a0"])
