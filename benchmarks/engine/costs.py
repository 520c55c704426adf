"""What an experiment spends when the sampler knows the arms' costs, and when it does not."""

from functools import partial

import numpy as np

from benchmarks.engine import instances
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

SEEDS = 100
CASES = {
    "gaussian": instances.top(1, [1, 0.8, 0.7, 0.5]),
    "bernoulli": instances.top(1, [0.75, 0.7, 0.65, 0.6]).but(reward=instances.BERNOULLI),
}
COSTS = (100, 1, 1, 3)


def run_and_spend(world, seed):
    run, state = play(world, seed, batch_share=COARSE)
    return run, state.counts.plays @ COSTS


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Rewards", "Costs", "Rounds", "Spend", "Wrong")
    for name, case in selected(CASES, args):
        for costs, variant in {"ignored": case, "declared": case.priced(COSTS)}.items():
            world = variant.but(delta=0.05).world()
            runs, spends = zip(*over_seeds(partial(run_and_spend, world), seeds), strict=True)
            spend = f"{np.mean(spends):,.0f} ± {np.std(spends, ddof=1) / np.sqrt(seeds):,.0f}"
            row(name, costs, rounds(runs), spend, errors(runs))


if __name__ == "__main__":
    main()
