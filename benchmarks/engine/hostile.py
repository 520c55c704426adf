"""The randomised rule in worlds that are built to hurt it, round by round through the public loop.

The actions are tied or nearly so, on average over the run, so almost any decision would be wrong.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import deliveries, draws, instances, movements, safeguards
from benchmarks.engine.deliveries import LATE
from benchmarks.engine.instances import BERNOULLI, best_of, two_routes
from benchmarks.engine.runner import arguments, selected
from benchmarks.engine.safeguards import NO_CROSS_TERMS, NO_RANGE, PEEKING, POOLED_UNWATCHED
from benchmarks.engine.scenario import Scenario, Visitors, print_table
from pfws_engine.methods.randomised.lottery import ActionLottery
from pfws_engine.methods.randomised.sampler import EvenSampler

SEEDS = 100
UNIT_RANGE = {"model": "bounded", "low": 0, "high": 1}


class Lopsided(EvenSampler):
    """After the pilot, it plays the second of two arms once in 2,000 rounds."""

    def next_lottery(self, last, look, lead_time):
        if look.counted == 0:
            return self.first_lottery
        return ActionLottery(((0,), (1,)), np.array([1_999, 1]))


def page(gap, slots=2, **fields):
    """Slots of two variants, with one reward for the page."""
    effects = [[0.3 / slots, 0.3 / slots + gap]] * slots
    return instances.slots(effects).but(reward=BERNOULLI, feedback="total", **fields)


SHARED_COIN = Scenario(
    two_routes(8, 0.5, 0.5).but(reward=BERNOULLI),
    draws.one_coin,
    budget=5_000,
    variants=(NO_CROSS_TERMS,),
)
STARVED = Scenario(
    best_of(0.6, 0.05),
    move=partial(movements.stepping, 40, [0, 0.9]),
    sampler=Lopsided,
    budget=3_000,
)
CASES = {
    "A fast cycle on two routes, Gaussian": Scenario(
        two_routes(8, 0, 0).but(reward={"model": "gaussian", "sigma": 1.75}, seasonal=True),
        draws.normal,
        partial(movements.cycling, 2, 24),
        budget=5_000,
        variants=(NO_CROSS_TERMS,),
    ),
    "Two routes whose edges share one coin": SHARED_COIN,
    "The same, with each reward sent apart": replace(
        SHARED_COIN, delay=deliveries.each_apart, budget=3_000
    ),
    "A trend, top 2 of 4": Scenario(
        instances.top(2, [0.6] * 4).but(reward=BERNOULLI),
        move=movements.falling,
        variants=(POOLED_UNWATCHED,),
    ),
    "A step": Scenario(
        best_of(0.1, 0.1),
        move=partial(movements.stepping, 1_000, 0.7),
        variants=(POOLED_UNWATCHED,),
    ),
    "A best arm that keeps changing": Scenario(
        best_of(0.3, 0.3, 0.3), move=movements.taking_turns, variants=(PEEKING,)
    ),
    "Means that turn against the leader": Scenario(
        best_of(0.5, 0.5), move=movements.against_the_leader, variants=(PEEKING,)
    ),
    "A trend, with one arm 2,000 rounds late": Scenario(
        best_of(0.8, 0.8),
        move=movements.falling,
        delay=partial(deliveries.last_arm_after, LATE),
        variants=(safeguards.NO_CHARGE,),
    ),
    "One arm's clicks 2,000 rounds late": Scenario(
        best_of(0.3, 0.3),
        delay=partial(deliveries.last_arms_clicks_after, LATE),
        variants=(safeguards.NO_CHARGE,),
    ),
    "Visitors who exclude one arm click more": Scenario(
        best_of(0.2, 0.1, 0.2),
        visitors=(Visitors(), Visitors(("a2",), shift=0.3)),
        variants=(POOLED_UNWATCHED,),
    ),
    "Two tied arms": Scenario(best_of(0.5, 0.5), budget=50_000, variants=(PEEKING,)),
    "Clicks at 0.1%": Scenario(best_of(0.001, 0.001), budget=50_000, variants=(PEEKING,)),
    "A steady 0.01 against a rare 1": Scenario(
        best_of(0.01, 0.0101).but(reward=UNIT_RANGE), draws.steady_or_jackpot, variants=(NO_RANGE,)
    ),
    "A page on a fast cycle, tied": Scenario(
        page(0), move=partial(movements.cycling, 0.12, 24), variants=(PEEKING,)
    ),
    "A page whose gaps add up to just over ε": Scenario(
        page(0.021, epsilon=0.04), variants=(PEEKING,)
    ),
    "A factorial test of 30 slots, of which any 7 wrong exceed ε": Scenario(
        page(0.0058, slots=30, epsilon=0.04),
        budget=20_000,
        smallest_batch=500,
        variants=(safeguards.WHOLE_EPSILON,),
    ),
    "A sampler that starves an arm as it improves": STARVED,
    "The same, as explicit actions, whose rounds all weigh alike": replace(
        STARVED,
        instance=STARVED.instance.but(structure={"kind": "explicit", "actions": [["a0"], ["a1"]]}),
        variants=(NO_RANGE,),
    ),
}


def main():
    args = arguments(__doc__)
    print_table("World", selected(CASES, args), args.seeds or SEEDS)


if __name__ == "__main__":
    main()
