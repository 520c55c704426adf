"""What it costs when visitors cannot be shown some arms, through the public loop."""

from functools import partial

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI, best_of
from benchmarks.engine.runner import (
    arguments,
    errors,
    header,
    over_seeds,
    rounds,
    rounds_ratio,
    row,
    selected,
)
from benchmarks.engine.scenario import Scenario, Visitors, run

SEEDS = 100
BUDGET = 10**6
CASES = {
    "One of 4": best_of(0.3, 0.26, 0.24, 0.2),
    "2 slots of 3": instances.slots([[0.3, 0.26, 0.22]] * 2).but(reward=BERNOULLI),
}


def runs_with(case, visitors, seeds):
    scenario = Scenario(case, visitors=tuple(visitors), budget=BUDGET, smallest_batch=200)
    return over_seeds(partial(run, scenario), seeds)


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Instance", "Visitors who exclude an arm", "Rounds", "Over none", "Wrong")
    for name, case in selected(CASES, args):
        each_one = [Visitors((arm,)) for arm in case.means]
        unrestricted = runs_with(case, [Visitors()], seeds)
        row(name, "None", rounds(unrestricted), "", errors(unrestricted))
        for share, visitors in {
            "Half": each_one + [Visitors()] * len(each_one),
            "All": each_one,
        }.items():
            runs = runs_with(case, visitors, seeds)
            row(name, share, rounds(runs), rounds_ratio(runs, unrestricted), errors(runs))


if __name__ == "__main__":
    main()
