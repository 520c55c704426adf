"""Means that move over time: pooled estimates, an even split, and `seasonal`."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.moving import MovingWorld, cycle, step, trend
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    over_seeds,
    rounds,
    row,
    selected,
)
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.truth import Truth

SEEDS = 100
DELTA = 0.05
DAY = 2_000_000
CLICK_RATES = np.array([0.030, 0.028, 0.026, 0.0245, 0.024, *np.linspace(0.022, 0.01, 25)])
BUDGET = 500_000


def judged_run(world, options, seed):
    """A run that is wrong unless its answer is the best on average over its own rounds."""
    run, _ = play(world, seed, **options)
    truth = Truth(world.problem, world.means_between(0, run.rounds))
    leader = world.problem.measured_mask(run.leader, "leader")
    return replace(run, wrong=run.decided and truth.is_wrong(leader))


def runs_in(case, movement, seeds, **options):
    world = case.but(delta=DELTA).world(MovingWorld, **movement)
    return over_seeds(partial(judged_run, world, options), seeds)


def daily_cycle(args):
    case = instances.top(4, CLICK_RATES).but(reward=instances.BERNOULLI)
    movement = {"swing": 0.3 * CLICK_RATES, "shape": cycle, "span": DAY}
    variants = {
        "daily cycle, `seasonal`": (case.but(seasonal=True), {}),
        "daily cycle, pooled": (case, {}),
        "daily cycle, `uniform`": (case.but(sampler="uniform"), {"batch_share": COARSE}),
    }
    header("Movement", "Rounds", "Wrong")
    for name, (variant, options) in selected(variants, args):
        runs = runs_in(variant, movement, args.seeds or SEEDS, **options)
        row(name, rounds(runs), errors(runs))


def other_movements():
    top = instances.top(3, [0.6, 0.4, 0.3, 0.25, 0.2, 0.1, 0.0, -0.2, -0.4, -0.6])
    overtaking = np.eye(10)[3] * 0.15
    paths = instances.unequal_paths(per_hop=1.0, shortfall=0.04)
    return {
        "trend": (top, {"swing": -1.0, "shape": trend, "span": 20_000}),
        "step": (top, {"swing": -0.5, "shape": step, "span": 3_000}),
        "step that changes the best": (
            top,
            {"swing": overtaking - 0.5, "shape": step, "span": 3_000},
        ),
        "cycle on paths of unequal length": (paths, {"swing": 0.3, "shape": cycle, "span": 2_000}),
    }


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    daily_cycle(args)
    header("Movement", "`seasonal`", "Wrong", "Pooled", "Wrong")
    for name, (case, movement) in selected(other_movements(), args):
        weighted = runs_in(case.but(seasonal=True), movement, seeds, max_rounds=BUDGET)
        pooled = runs_in(case, movement, seeds, max_rounds=BUDGET, batch_share=COARSE)
        row(name, rounds(weighted), errors(weighted), rounds(pooled), errors(pooled))


if __name__ == "__main__":
    main()
