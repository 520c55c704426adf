"""How often a decision is wrong at δ = 0.1, on instances made to invite errors."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, RATINGS, UNKNOWN_SIGMA, Instance
from benchmarks.engine.runner import COARSE, arguments, header, row, runs_of, selected, upper_limit
from pfws_engine.core.moments import Moments
from pfws_engine.simulation.world import World

SEEDS = 100
BUDGET = 500_000
CLOSE = 0.03  # in standard deviations: most runs decide within the budget
TIED = 0.001  # no honest run decides within the budget, and nearly half of all guesses are wrong
UNRELIABLE = {"delay": 200, "loss": 0.3}


class OpposedWorld(World):
    """Within a round, the noise of the odd arms is minus that of the even arms."""

    def rewards(self, deck, times, issued, rng):
        size = self.problem.size
        loadings = np.sqrt(self.variances) * (-1) ** np.arange(size)
        total = Moments.empty(size)
        for action, count in zip(deck.actions, times.tolist(), strict=True):
            if count:
                played = np.bincount(action, minlength=size)
                error = rng.standard_normal() / np.sqrt(count)
                squares = 2 * rng.standard_gamma((count - 1) / 2) * self.variances
                total += Moments(
                    1.0 * count * played, self.means + loadings * error, squares * played
                )
        return total


@dataclass(frozen=True)
class Case:
    instance: Instance
    feedback: dict = field(default_factory=dict)
    world: type = World
    unfounded: bool = False  # no action is the best, so every decision counts as an error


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


def reward_models():
    models = {  # the reward, its mean and its standard deviation
        "gaussian, σ known": (instances.GAUSSIAN, 0.0, 1.0),
        "gaussian, σ estimated": (UNKNOWN_SIGMA, 100.0, 5.0),
        "bernoulli at 2%": (BERNOULLI, 0.02, 0.14),
        "bernoulli at 50%": (BERNOULLI, 0.5, 0.5),
        "bounded, skewed": (RATINGS, 4.5, 0.8),
    }
    cases = {}
    for name, (reward, mean, sigma) in models.items():
        for goal, sign in (("maximize", 1), ("minimize", -1)):
            top = instances.top(2, mean + sign * CLOSE * sigma * np.array([0, 1, 0, 1, 0]))
            cases[f"{name}; {goal}"] = Case(top.but(reward=reward, goal=goal).spread(sigma))
    return cases


def hard_cases():
    shortest = instances.unequal_paths(per_hop=1.0, shortfall=-CLOSE).but(goal="minimize")
    longest = instances.unequal_paths(per_hop=1.1, shortfall=CLOSE).but(reward=RATINGS).spread(0.5)
    opposed = instances.top(2, [1, TIED, 0])
    # Each slot's gap is far below ε, and any five of the twenty exceed it.
    small_gaps = instances.slots(np.tile([0, 0.024], (20, 1))).but(epsilon=0.1)
    small_edges = lifted(instances.matching(np.zeros((5, 5))), 0.04).but(epsilon=0.1)
    identical = instances.top(1, np.zeros(2))
    tied = instances.top(7, [TIED] * 7 + [0])
    return {
        "paths of 1 to 4 edges; gaussian, minimize": Case(shortest),
        "paths of 1 to 4 edges; bounded, maximize": Case(longest),
        "ε = 0.1, 20 slots with gaps of 0.024": Case(small_gaps),
        "ε = 0.1, 5 × 5 matching with gaps of 0.04 an edge": Case(small_edges),
        "two identical arms, ε = 0": Case(identical, unfounded=True),
        "two identical arms, ε = 0.05": Case(identical.but(epsilon=0.05)),
        "correlation −1, with `correlated`": Case(
            opposed.but(reward=instances.GAUSSIAN | {"correlated": True}), world=OpposedWorld
        ),
        "correlation −1, without (no guarantee)": Case(opposed, world=OpposedWorld),
        "top 7 of 8, nearly tied": Case(tied),
        "top 7 of 8, nearly tied; heuristic (no guarantee)": Case(tied.but(threshold="heuristic")),
    }


def main():
    args = arguments(__doc__)
    header("Case", "Runs", "Decided", "Wrong", "Upper limit")
    for name, case in selected(structures() | reward_models() | hard_cases(), args):
        world = case.instance.world(case.world)
        runs = runs_of(
            world, args.seeds or SEEDS, max_rounds=BUDGET, batch_share=COARSE, **case.feedback
        )
        wrong = [run.decided if case.unfounded else run.wrong for run in runs]
        decided = np.mean([run.decided for run in runs])
        row(name, len(runs), f"{decided:.0%}", f"{np.mean(wrong):.1%}", upper_limit(wrong))


if __name__ == "__main__":
    main()
