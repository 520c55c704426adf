import numpy as np
import pytest
from scipy.optimize import linprog

from pfws_engine.simulation.lower_bound import solve
from tests.engine.cases import CASES


def reference_bounds(actions, means, variances, epsilon):
    """Bounds on T*: the fewest plays of the actions that give every challenger Z ≥ 1.

    An arm's variance is 1/plays, and tangents below that curve make a linear programme. Its value
    is a lower bound, and its plays, scaled up until they suffice, give an upper one. So no solver
    has to say when it has converged: many mixtures of actions play the arms alike, and on such a
    flat optimum, rounding decides what a quasi-Newton method says.
    """
    leader = actions[(actions @ means).argmax()]
    others = actions[(actions != leader).any(axis=1)]
    gaps = means @ leader - others @ means + epsilon
    costs = 2 * (others ^ leader) * variances / gaps[:, None] ** 2
    scale, matters = costs.sum(axis=1).max(), costs.any(axis=0)
    costs, holds = costs[:, matters] / scale, 1.0 * actions[:, matters].T
    # The variables are each action's plays, and then a bound on each arm's 1/plays.
    objective = np.append(np.ones(len(actions)), np.zeros(len(holds)))
    rows, limits = [np.hstack([np.zeros((len(costs), len(actions))), costs])], [np.ones(len(costs))]
    plays = np.ones(len(holds))
    for _ in range(100):
        rows.append(-np.hstack([holds / plays[:, None], np.diag(plays)]))
        limits.append(np.full(len(holds), -2.0))
        found = linprog(objective, np.vstack(rows), np.concatenate(limits))
        plays = np.maximum(holds @ found.x[: len(actions)], plays / 10)
        shortfall = (costs @ (1 / np.maximum(holds @ found.x[: len(actions)], 1e-12))).max()
        if shortfall < 1 + 1e-5:
            return scale * found.fun, scale * found.fun * shortfall
    raise AssertionError("the bounds did not meet")


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_bounds_bracket_an_independent_solver_within_one_percent(kind, epsilon):
    problem, rng = CASES[kind].problem(epsilon=epsilon), np.random.default_rng(1)
    means, variances = rng.random(problem.size), rng.uniform(0.5, 2, problem.size)
    solution = solve(problem, means, variances)
    least, most = reference_bounds(CASES[kind].actions(), means, variances, epsilon)
    assert solution.lower <= most * (1 + 1e-6)
    assert solution.upper >= least * (1 - 1e-6)
    assert solution.upper <= 1.01 * solution.lower
