"""Rounds and errors beside GrowthBook, Thompson sampling, a stratified test and CombGame.

gbstats pins NumPy 1, so pip cannot resolve it beside pfws. Its sequential test runs on NumPy 2 all
the same: `pip install --no-deps gbstats==0.8.0`.
"""

from dataclasses import replace
from functools import partial

from benchmarks.engine import instances, moving, rivals
from benchmarks.engine.instances import A_B, EIGHT_VARIANTS, FIVE_VARIANTS, UNKNOWN_SIGMA, best_of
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
BUDGET = 10**8
A_A_BUDGET = 500_000
RIVALS_SEEDS = 200
TREE_SEEDS = 100
FOR_ANY_REWARD = {
    "GrowthBook": rivals.growthbook,
    "GrowthBook, tuned": partial(rivals.growthbook, tuning=100_000),
}
FOR_CLICKS = {"Thompson": rivals.thompson, "Stratified": rivals.stratified}


def cases():
    """Each world, and the seeds that pfws gets in it."""
    gaussian = instances.top(1, [1.02, 1]).but(reward=UNKNOWN_SIGMA).spread(1)
    sale = {"growth": 0.5, "shape": moving.step, "span": 60_000}
    return {
        "Clicks at 4.4% and 4.0%": (A_B.but(delta=DELTA).world(), 1000),
        "Clicks at 6% and 4%": (best_of(0.06, 0.04).but(delta=DELTA).world(), 200),
        "Eight variants": (EIGHT_VARIANTS.but(delta=DELTA).world(), 300),
        "Five variants and a sale": (
            FIVE_VARIANTS.but(delta=DELTA).world(moving.MovingWorld, **sale),
            200,
        ),
        "Two Gaussian arms 0.02σ apart": (gaussian.but(delta=DELTA).world(), 1000),
        "A/A at 4%": (best_of(0.04, 0.04).but(delta=DELTA).world(), 200),
    }


def compare(world, seeds, rivals_seeds):
    is_tied = world.truth.tied_action() is not None
    budget = A_A_BUDGET if is_tied else BUDGET
    methods = FOR_ANY_REWARD | (FOR_CLICKS if world.problem.model.has_range else {})
    results = [runs_of(world, seeds, batch_share=COARSE, max_rounds=budget)]
    results += [
        over_seeds(partial(method, world, max_rounds=budget), rivals_seeds)
        for method in methods.values()
    ]
    if is_tied:  # no arm is the best, so every decision is an error
        return [
            errors([replace(r, wrong=r.decided, decided=True) for r in runs]) for runs in results
        ]
    return [f"{rounds(runs)}; {errors(runs)}" for runs in results]


def main():
    args = arguments(__doc__, data=True)
    header("Case", "pfws", *FOR_ANY_REWARD, *FOR_CLICKS)
    for name, (world, seeds) in selected(cases(), args):
        row(name, *compare(world, args.seeds or seeds, args.seeds or RIVALS_SEEDS))
    tree = instances.load(args.data, "paper_tree_20", kind="spanning_tree")
    stops = {f"Tree, {stop} stop": tree.but(threshold=stop) for stop in ("proven", "heuristic")}
    header("Case", "pfws", "CombGame")
    for name, case in selected(stops, args):
        world, seeds = case.world(), args.seeds or TREE_SEEDS
        results = runs_of(world, seeds), over_seeds(partial(rivals.combgame, world), seeds)
        row(name, *(f"{rounds(runs)}; {errors(runs)}" for runs in results))


if __name__ == "__main__":
    main()
