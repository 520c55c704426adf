"""How often a healthy run is warned, held, or moved from the pooled rule to the randomised."""

from functools import partial

import numpy as np

from benchmarks.engine import deliveries, draws, instances, movements
from benchmarks.engine.deliveries import LATE
from benchmarks.engine.instances import (
    BERNOULLI,
    EIGHT_VARIANTS,
    RATINGS,
    UNKNOWN_SIGMA,
    best_of,
    random_means,
)
from benchmarks.engine.loops import SummedLoop
from benchmarks.engine.outcomes import Outcome, tally
from benchmarks.engine.runner import COARSE, arguments, header, over_seeds, rounds, row, selected
from benchmarks.engine.scenario import Scenario, Visitors, run
from pfws_engine.simulation.runs import looks

SEEDS = 100
LADDER = np.array([3, 2, 1, 0, -1, -3])
GAUSSIAN = instances.top(2, 0.1 * LADDER)
CLICKS = instances.top(2, 0.3 + 0.05 * LADDER).but(reward=BERNOULLI)
SKEWED = instances.top(2, 1 + 0.15 * LADDER).but(goal="minimize")
LATENCY = {"model": "bounded", "low": 0, "high": 100}
POOLED = {"seasonal": False}

short = partial(Scenario, batch_share=0.1, budget=20_000)
long = partial(short, EIGHT_VARIANTS, loop=SummedLoop, budget=10**6, smallest_batch=100)
late = partial(deliveries.after, 300)
some_lost = partial(deliveries.at_random, 0.3)
WATCHED = {
    "Pooled: top 2 of 6": short(GAUSSIAN, draws.normal),
    "Pooled: the same, late, 30% lost": short(GAUSSIAN, draws.normal, delay=late, lose=some_lost),
    "Pooled: the same, `correlated`": short(
        GAUSSIAN.but(reward=instances.GAUSSIAN | {"correlated": True}),
        partial(draws.correlated, 0.64),
    ),
    "Pooled: top 10 of 2,000": short(
        instances.top(10, random_means(2_000)), draws.normal, budget=3_000, smallest_batch=100
    ),
    "Pooled: clicks near 2%": short(
        instances.top(2, 0.02 + 0.004 * LADDER).but(reward=BERNOULLI, **POOLED)
    ),
    "Pooled: log-normal, `bounded`": short(SKEWED.but(reward=LATENCY, **POOLED), draws.latencies),
    "Default: log-normal, σ unknown": short(SKEWED.but(reward=UNKNOWN_SIGMA), draws.latencies),
    "Default: ratings near 4.6 of 5": short(
        instances.top(2, 4.6 + 0.07 * LADDER).but(reward=RATINGS), draws.ratings
    ),
    "Default: successes near 97%, late": short(
        instances.top(2, 0.97 + 0.009 * LADDER).but(reward=BERNOULLI), delay=late
    ),
    "Default: top 2 of 6 on a cycle, late, 30% lost": short(
        CLICKS, move=partial(movements.cycling, 0.1, 2_000), delay=late, lose=some_lost
    ),
    "Default: top 2 of 6, 5% strays": short(CLICKS, delay=partial(deliveries.strays, 0.05)),
    "Default: one of 3, exclusions, 10% lost": short(
        best_of(0.3, 0.25, 0.2),
        lose=partial(deliveries.at_random, 0.1),
        visitors=(Visitors(), Visitors(("a0",), shift=0.2), Visitors(("a2",))),
    ),
    "Default: eight variants, 0.1% strays": long(delay=partial(deliveries.strays, 0.001)),
    "Default: eight variants, 10% strays": long(delay=partial(deliveries.strays, 0.1)),
    "Default: eight variants, late, 30% lost": long(
        delay=partial(deliveries.after, LATE), lose=some_lost, patient=True
    ),
}
# Long pooled runs by sums, in which only drift can be seen. Each has its budget.
SUMMED = {
    "Pooled: A/A at 4%": (best_of(0.04, 0.04).but(**POOLED), 10**8),
    "Pooled: eight variants": (EIGHT_VARIANTS.but(**POOLED), 10**8),
    "Pooled: one of 1,000, clicks at 1 to 6%": (
        best_of(*0.01 + random_means(1_000) / 100).but(**POOLED),
        10**7,
    ),
    "Pooled: top 10 of 60": (instances.TOP_10_OF_60, 10**8),
    "Pooled: top 10 of 5,000": (instances.top(10, random_means(5_000)), 10**6),
}


def summed_run(world, budget, seed):
    outcome = Outcome()
    for assessment, state in looks(world, seed, max_rounds=budget, batch_share=COARSE):
        outcome.note(state, assessment)
        if assessment.stop:
            break
    return outcome


def cells(outcomes):
    return (
        len(outcomes),
        tally([one.guarantee] for one in outcomes if one.decided),
        tally(one.held_by for one in outcomes),
        tally(one.moved_by for one in outcomes),
        rounds(outcomes),
    )


def main():
    args = arguments(__doc__)
    seeds, columns = args.seeds or SEEDS, ("Runs", "Decided", "Held", "Moved", "Rounds")
    header("Healthy run", *columns, "Warned")
    for name, scenario in selected(WATCHED, args):
        outcomes = over_seeds(partial(run, scenario, watch_warnings=True), seeds)
        row(name, *cells(outcomes), tally(one.warned_at for one in outcomes))
    header("Healthy run, by sums", *columns)
    for name, (case, budget) in selected(SUMMED, args):
        row(name, *cells(over_seeds(partial(summed_run, case.world(), budget), seeds)))


if __name__ == "__main__":
    main()
