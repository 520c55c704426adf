"""Rewards that a mean and a variance do not describe: skewed orders, and rows of a table."""

import csv
import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import lognorm

from pfws_engine import Feedback, Problem, assign, observe, start
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.stepping import step
from pfws_engine.simulation.runs import Run
from pfws_engine.simulation.truth import Truth
from pfws_engine.simulation.world import World

ORDER, LARGEST_ORDER = lognorm(0.8, scale=50), 500
MEAN_ORDER = ORDER.expect(ub=LARGEST_ORDER) + LARGEST_ORDER * ORDER.sf(LARGEST_ORDER)
REVENUE = {"model": "bounded", "low": 0, "high": LARGEST_ORDER}
BATCH_SHARE = 0.02


class RevenueWorld(World):
    """Most visitors spend nothing, and the others place a lognormal order, which is capped."""

    def answer(self, rounds, first, count, rng):
        """Each order is a row of its own, and so are all the visitors of an arm with none."""
        buyers = rng.binomial(rounds.times.astype(int), self.means[rounds.arms] / MEAN_ORDER)
        orders = np.minimum(ORDER.rvs(buyers.sum(), random_state=rng), LARGEST_ORDER)
        times = np.concatenate([rounds.times - buyers, np.ones(len(orders))])
        arms = np.concatenate([rounds.arms, rounds.arms.repeat(buyers)])
        rewards, ones = np.concatenate([np.zeros(len(rounds)), orders]), np.ones(len(arms), int)
        return Rounds(times, ones, ones > 0, arms, rewards, 0 * rewards).only(times > 0)


@dataclass(frozen=True)
class Table:
    """Each round draws one of the `rows`, which has a reward for every arm, with its `chance`."""

    problem: Problem
    rows: np.ndarray
    chances: np.ndarray

    def run(self, seed, max_rounds=math.inf):
        """One experiment, round by round through the public loop."""
        problem, rng = self.problem, np.random.default_rng(seed)
        state, rows = start(problem), self.rows.tolist()
        while True:
            batch = max(int(BATCH_SHARE * state.assigned), 8)
            result = step(problem, state, rng, batch)
            if result.assessment.stop or state.assigned >= max_rounds:
                break
            assignments, state = assign(problem, result.applied_to(problem, state), rng, batch)
            drawn = rng.choice(len(rows), batch, p=self.chances)
            feedback = [
                Feedback({name: rows[row][problem.index[name]] for name in each.action}, each)
                for each, row in zip(assignments, drawn, strict=True)
            ]
            state = observe(problem, state, feedback)
        leader, decided = result.assessment.leader, result.assessment.stop
        is_wrong = Truth(problem, self.chances @ self.rows).is_wrong(problem.mask(leader, "leader"))
        return Run(state.assigned, decided, leader, decided and is_wrong)


def per_question(folder, **definition):
    """The models' marks on each question of MMLU-Pro."""
    with (folder / "mmlupro_per_question.csv").open(newline="") as file:
        names, *lines = csv.reader(file)
    rows = np.array([line[2:] for line in lines], dtype=float)
    return Table(
        Problem({"arms": names[2:], **definition}), rows, np.full(len(rows), 1 / len(rows))
    )


def two_models(first, second, correlation, **definition):
    """Two models with these accuracies, which are both asked each question."""
    spread = math.sqrt(first * (1 - first) * second * (1 - second))
    both = first * second + correlation * spread
    structures = {"structure": {"kind": "top_m", "m": 1}, "exploration": {"kind": "top_m", "m": 2}}
    return Table(
        Problem({"arms": ["a", "b"], **structures, **definition}),
        np.array([[1.0, 1], [1, 0], [0, 1], [0, 0]]),
        np.array([both, first - both, second - both, 1 - first - second + both]),
    )
