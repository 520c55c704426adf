"""How often each rule decides wrongly at δ = 0.5, on instances made to invite errors.

At the usual δ errors are too rare to count, so a bound that was ten times too loose would not show.
"""

from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from benchmarks.engine import instances, worlds
from benchmarks.engine.instances import BERNOULLI, GAUSSIAN, RATINGS, UNKNOWN_SIGMA, Instance
from benchmarks.engine.runner import arguments, header, over_seeds, row, runs_of, selected
from pfws_engine.simulation.world import World

SEEDS = 100
DELTA = 0.5
BUDGET = 500_000
PAIRED_BUDGET = 3_000
ROUGH = 0.2  # a batch_share; many of these runs last their whole budget
CLOSE = 0.03  # in standard deviations: most runs decide within the budget
UNRELIABLE = {"delay": 200, "loss": 0.3}


@dataclass(frozen=True)
class Case:
    instance: Instance
    feedback: dict = field(default_factory=dict)
    world: type = World

    def runs(self, seasonal, seeds):
        world = self.instance.but(delta=DELTA, seasonal=seasonal).world(self.world)
        return runs_of(world, seeds, max_rounds=BUDGET, batch_share=ROUGH, **self.feedback)


@dataclass(frozen=True)
class PairedTie:
    """Two models that are right half the time, and are both asked each question."""

    correlation: float

    def runs(self, seasonal, seeds):
        fields = {"reward": BERNOULLI | {"correlated": True}, "delta": DELTA, "seasonal": seasonal}
        table = worlds.two_models(0.5, 0.5, self.correlation, **fields)
        return over_seeds(partial(table.run, max_rounds=PAIRED_BUDGET), seeds)


def lifted(case, gap):
    """Equal means, but for one action whose arms are all better by `gap`."""
    problem = case.problem()
    best = problem.structure.best(np.random.default_rng(0).random(problem.size))
    return Instance(case.definition, dict(zip(problem.names, gap * best, strict=True)))


def structures():
    def layered(widths):
        edges = instances.layered_edges(widths)
        return instances.path(edges, np.zeros(len(edges)))

    arms = instances.plain_arms(6)
    names = [arm["name"] for arm in arms]
    actions = [list(action) for size in (1, 2) for action in combinations(names, size)]
    flat = {
        "top 3 of 8": instances.top(3, np.zeros(8)),
        "3 slots of 3": instances.slots(np.zeros((3, 3))),
        "spanning tree, 10 edges": instances.complete_tree(5, np.zeros(10)),
        "3 × 3 matching (listed)": instances.matching(np.zeros((3, 3))),
        "7 × 7 matching (searched)": instances.matching(np.zeros((7, 7))),
        "path, 15 edges (listed)": layered([3, 3]),
        "path, 60 edges (searched)": layered([3] * 7),
        "explicit, 21 actions": instances.instance(
            arms, np.zeros(6), kind="explicit", actions=actions
        ),
        "top 3 of 6, explored one arm at a time": instances.top(3, np.zeros(6)).but(
            exploration={"kind": "top_m", "m": 1}
        ),
    }
    return {
        f"{name}; late and lost": Case(lifted(case, CLOSE), UNRELIABLE)
        for name, case in flat.items()
    }


def small_gaps():
    shortest = instances.unequal_paths(per_hop=1.0, shortfall=-CLOSE).but(goal="minimize")
    longest = instances.unequal_paths(per_hop=1.1, shortfall=CLOSE).but(reward=RATINGS).spread(0.5)
    just_over = 0.3001
    within_epsilon = {
        "6 slots, of which any 2 wrong exceed ε": instances.slots([[0, just_over / 2]] * 6),
        "20 slots, of which any 6 wrong exceed ε": instances.slots([[0, just_over / 6]] * 20),
        "top 3 of 14, one rival just over ε": instances.top(3, [just_over] * 3 + [0] + [-2] * 10),
        "top 3 of 14, all rivals just over ε": instances.top(3, [just_over] * 3 + [0] * 11),
    }
    return {
        "paths of 1 to 4 edges; gaussian, minimize": Case(shortest),
        "paths of 1 to 4 edges; bounded, maximize": Case(longest),
    } | {name: Case(case.but(epsilon=0.3)) for name, case in within_epsilon.items()}


def ties():
    def pair(reward, mean, sigma=None):
        return instances.top(1, [mean, mean]).but(reward=reward).spread(sigma)

    return {
        "A/A, clicks at 4%": Case(pair(BERNOULLI, 0.04)),
        "A/A, clicks at 50%, costs of 100 and 1": Case(pair(BERNOULLI, 0.5).priced((100, 1))),
        "A/A, skewed ratings": Case(pair(RATINGS, 4.5, 0.8)),
        "A/A, revenue": Case(
            pair(worlds.REVENUE, 0.03 * worlds.MEAN_ORDER), world=worlds.RevenueWorld
        ),
        "A/A, σ declared": Case(pair(GAUSSIAN, 0)),
        "A/A, σ unknown": Case(pair(UNKNOWN_SIGMA, 100, 5)),
        "A/A, paired, correlation 0.7": PairedTie(0.7),
        "A/A, paired, correlation −0.9": PairedTie(-0.9),
    }


def main():
    args, tied = arguments(__doc__), ties()
    header("Case", "Runs", "Randomised: decided", "Wrong", "Pooled: decided", "Wrong")
    for name, case in selected(structures() | small_gaps() | tied, args):
        cells = []
        for seasonal in (True, False):
            runs = case.runs(seasonal, args.seeds or SEEDS)
            decided = sum(run.decided for run in runs)
            cells += decided, decided if name in tied else sum(run.wrong for run in runs)
        row(name, len(runs), *cells)


if __name__ == "__main__":
    main()
