"""Rounds on everyday experiments: one for each kind of bound."""

from functools import partial

import numpy as np

from benchmarks.engine import instances, worlds
from benchmarks.engine.instances import BERNOULLI, UNKNOWN_SIGMA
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
PAIRED = {"reward": BERNOULLI | {"correlated": True}, "delta": DELTA}


def simulated(case, *kind):
    return partial(runs_of, case.but(delta=DELTA).world(*kind), batch_share=COARSE)


def cases(data):
    """For each row, a function of the number of seeds that gives its runs, and its seeds."""
    models = instances.load(data, "topm_mmlupro_models", kind="top_m", m=5)
    models = models.but(reward=BERNOULLI, epsilon=0.01)
    tied = instances.slots(np.zeros((6, 2))).but(epsilon=0.3)
    revenue = instances.top(1, worlds.MEAN_ORDER * np.array([0.03, 0.04]))
    spread = instances.top(1, [1, 0.5, 0.5, 0, 0]).but(reward=UNKNOWN_SIGMA).spread(1.0)
    top_5 = worlds.per_question(data, structure={"kind": "top_m", "m": 5}, epsilon=0.01, **PAIRED)
    two_models = worlds.two_models(0.72, 0.7, 0.7, **PAIRED)
    return {
        "top 5 models, δ = 0.1": (partial(runs_of, models.world(), batch_share=COARSE), 200),
        "revenue": (simulated(revenue.but(reward=worlds.REVENUE), worlds.RevenueWorld), 600),
        "six slots of two tied arms": (simulated(tied), 100),
        "unknown σ": (simulated(spread), 100),
        "shared questions: top 5 of 12 models": (partial(over_seeds, top_5.run), 50),
        "shared questions: two models": (partial(over_seeds, two_models.run), 100),
    }


def main():
    args = arguments(__doc__, data=True)
    header("Case", "Rounds", "Wrong")
    for name, (run, seeds) in selected(cases(args.data), args):
        runs = run(args.seeds or seeds)
        row(name, rounds(runs), errors(runs))


if __name__ == "__main__":
    main()
