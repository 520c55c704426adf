"""What an experiment spends when the sampler knows the arms' costs, and when it does not."""

from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.runner import COARSE, arguments, errors, header, over_seeds, rounds, row
from pfws_engine.simulation.runs import play, plays_in

SEEDS = 200
MEANS = (1, 0.8, 0.7, 0.5)
COSTS = (100, 1, 1, 3)


def run_and_spend(world, seed):
    run, state = play(world, seed, batch_share=COARSE)
    return run, plays_in(state) @ COSTS


def main():
    seeds = arguments(__doc__).seeds or SEEDS
    blind = instances.top(1, MEANS).but(delta=0.05)
    arms = [arm | {"cost": cost} for arm, cost in zip(blind.definition["arms"], COSTS, strict=True)]
    header("Costs", "Rounds", "Spend", "Wrong")
    for name, case in {"ignored": blind, "declared": blind.but(arms=arms)}.items():
        runs, spends = zip(*over_seeds(partial(run_and_spend, case.world()), seeds), strict=True)
        spend = f"{np.mean(spends):,.0f} ± {np.std(spends, ddof=1) / np.sqrt(seeds):,.0f}"
        row(name, rounds(runs), spend, errors(runs))


if __name__ == "__main__":
    main()
