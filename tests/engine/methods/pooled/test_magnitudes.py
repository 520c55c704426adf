"""One huge mean must neither block the stop nor hide a challenger."""

import numpy as np
import pytest

from pfws_engine import Problem, assess
from tests.engine.data import state_with

NOISE = {"model": "gaussian", "sigma": 0.1}
STAGES = 30


def edge(name, source, target):
    return {"name": name, "source": str(source), "target": str(target)}


def after_a_shared_edge(first_mean, count, gap, **fields):
    arms = [edge(f"{kind}{at}", at, at + 1) for at in range(STAGES) for kind in "ab"]
    structure = {"kind": "path", "source": "in", "target": str(STAGES)}
    problem = Problem({"arms": [edge("s", "in", 0), *arms], "structure": structure, **fields})
    return assess(problem, state_with(problem, count, [first_mean, *[0, gap] * STAGES], 0.01))


def test_a_shared_arm_does_not_change_the_leader():
    huge = after_a_shared_edge(1e15, 1e6, 0.05, reward=NOISE)
    assert huge.stop
    assert huge.leader == after_a_shared_edge(1, 1e6, 0.05, reward=NOISE).leader


def test_a_shared_arm_does_not_weaken_the_box():
    fields = {"reward": NOISE | {"correlated": True}, "epsilon": 1}
    plain, huge = (after_a_shared_edge(mean, 300, 0.001, **fields) for mean in (1, 1e15))
    assert huge.statistic == pytest.approx(plain.statistic)


def test_a_prohibitive_edge_does_not_stall_the_search():
    arms = [edge(f"{i}-{j}", f"r{i}", f"c{j}") for i in range(8) for j in range(8)]
    problem = Problem(
        {"arms": arms, "structure": {"kind": "matching"}, "goal": "minimize", "reward": NOISE}
    )
    costs = 0.11 - 0.01 * np.eye(8)
    costs[0, 7] = 1e13
    assert assess(problem, state_with(problem, 1e5, costs.ravel(), 0.01)).stop
