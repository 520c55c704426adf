"""The `uniform` sampler: the least-sampled arms first."""

import numpy as np

from pfws_engine.arrays import Action, Floats, as_action
from pfws_engine.problem import Problem


def uniform_steps(
    problem: Problem, counts: Floats, steps: int, stride: int, rng: np.random.Generator
) -> list[Action]:
    wanted = problem.structure.used
    counts = counts + rng.random(problem.size) / 2  # breaks ties at random
    actions = []
    for _ in range(steps):
        ahead = np.maximum(counts - counts[wanted].min(), 0) / stride
        # Steep, so that one lagging arm outweighs a long action of well-sampled ones.
        action = problem.exploration.best(wanted / (1 + ahead) ** 4)
        counts += stride * action
        actions.append(as_action(action))
    return actions
