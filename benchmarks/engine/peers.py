"""Rounds and errors beside GrowthBook, Thompson sampling and CombGame, on the same seeds.

gbstats pins NumPy 1, so pip cannot resolve it beside pfws. Its sequential test runs on NumPy 2 all
the same: `pip install --no-deps gbstats==0.8.0`.
"""

from dataclasses import replace
from functools import partial

from benchmarks.engine import instances, rivals
from benchmarks.engine.instances import A_B, BERNOULLI, EIGHT_VARIANTS, UNKNOWN_SIGMA
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    over_seeds,
    rounds,
    row,
    runs_of,
    selected,
)

DELTA = 0.05
UNLIMITED = 10**9
A_A_BUDGET = 500_000
TREE_SEEDS = 100
GUESS = {"expected_rates": [0.04, 0.044]}  # as good a hint as GrowthBook's tuning gets
# Each case, and its seeds.
CASES = {
    "clicks at 4.4% and 4.0%": (A_B, 1000),
    "the same, with `expected_rates`": (A_B.but(reward=BERNOULLI | GUESS), 1000),
    "clicks at 6% and 4%": (instances.top(1, [0.06, 0.04]).but(reward=BERNOULLI), 400),
    "eight variants": (EIGHT_VARIANTS, 400),
    "gaussian, 0.02σ apart": (instances.top(1, [1.02, 1]).but(reward=UNKNOWN_SIGMA).spread(1), 400),
    "A/A at 4%": (instances.top(1, [0.04, 0.04]).but(reward=BERNOULLI), 400),
}


def compare(case, seeds):
    world = case.but(delta=DELTA).world()
    is_tied = world.truth.tied_action() is not None
    budget = A_A_BUDGET if is_tied else UNLIMITED
    methods = [rivals.growthbook, partial(rivals.growthbook, tuning=100_000)]
    if case.definition["reward"] == BERNOULLI:
        methods.append(rivals.thompson)
    results = [runs_of(world, seeds, batch_share=COARSE, max_rounds=budget)]
    results += [over_seeds(partial(method, world, max_rounds=budget), seeds) for method in methods]
    if is_tied:  # no arm is the best, so every decision is an error
        return [
            errors([replace(r, wrong=r.decided, decided=True) for r in runs]) for runs in results
        ]
    return [f"{rounds(runs)}; {errors(runs)}" for runs in results]


def main():
    args = arguments(__doc__, data=True)
    header("Case", "pfws", "GrowthBook", "GrowthBook, tuned to 100,000", "Thompson")
    for name, (case, seeds) in selected(CASES, args):
        row(name, *compare(case, args.seeds or seeds))
    tree = instances.load(args.data, "paper_tree_20", kind="spanning_tree")
    stops = {f"tree, {stop} stop": tree.but(threshold=stop) for stop in ("proven", "heuristic")}
    header("Case", "pfws", "CombGame")
    for name, case in selected(stops, args):
        world, seeds = case.world(), args.seeds or TREE_SEEDS
        results = runs_of(world, seeds), over_seeds(partial(rivals.combgame, world), seeds)
        row(name, *(f"{rounds(runs)}; {errors(runs)}" for runs in results))


if __name__ == "__main__":
    main()
