import numpy as np
import pytest
from scipy.optimize import minimize

from pfws_engine.simulation.lower_bound import solve
from tests.engine.cases import CASES


def reference_time(actions, means, variances, epsilon):
    """T* by a general solver: the fewest plays of the actions that give every challenger Z ≥ 1."""
    leader = actions[(actions @ means).argmax()]
    others = actions[(actions != leader).any(axis=1)]
    costs = (
        2
        * (others ^ leader)
        * variances
        / (means @ leader - others @ means + epsilon)[:, None] ** 2
    )
    scale = costs.sum(axis=1).max()
    result = minimize(
        np.sum,
        np.ones(len(actions)),
        jac=np.ones_like,
        method="SLSQP",
        bounds=[(1e-9, None)] * len(actions),
        constraints={
            "type": "ineq",
            "fun": lambda plays: 1 / (costs @ (1 / (plays @ actions + 1e-12)) / scale) - 1,
        },
        options={"maxiter": 500, "ftol": 1e-9},
    )
    assert result.success
    return scale * result.fun


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_bounds_bracket_an_independent_solver_within_one_percent(kind, epsilon):
    problem, rng = CASES[kind].problem(epsilon=epsilon), np.random.default_rng(1)
    means, variances = rng.random(problem.size), rng.uniform(0.5, 2, problem.size)
    solution = solve(problem, means, variances)
    expected = reference_time(CASES[kind].actions(), means, variances, epsilon)
    assert solution.lower * (1 - 1e-5) <= expected <= solution.upper * (1 + 1e-5)
    assert solution.upper <= 1.01 * solution.lower
