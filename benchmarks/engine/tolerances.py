"""An operator who wants one answer: at each look they try other tolerances, and accept any hold."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.outcomes import tally
from benchmarks.engine.runner import arguments, header, over_seeds, row, selected
from benchmarks.engine.ties import DELTA, EPSILON, RATE, coarse_looks, world_of
from pfws_engine import assess, start
from pfws_engine.loop.changing import carry_over
from pfws_engine.simulation.world import World

SEEDS = 200
GROWTH = 0.25
JUST_SHORT = 0.999  # of the true lift, so that keeping the baseline is wrong


@dataclass(frozen=True)
class Operator:
    """The `wanted` finding is wrong under all of the `changes`. They ignore any other stop."""

    world: World
    wanted: str
    changes: tuple[dict, ...]
    budget: int = 150_000


UNDERSTATED = instances.top(1, [0, 0]).but(baseline=["a0"], epsilon=0.1, delta=DELTA).spread(1.5)
OPERATORS = {
    "Ships an equal variant, from ε = 0.004": Operator(
        world_of(0), "better", ({"epsilon": 0}, {"epsilon": 4 * EPSILON})
    ),
    "Keeps the baseline against a better one, from ε = 0": Operator(
        world_of(1, epsilon=0),
        "keep_baseline",
        ({"epsilon": JUST_SHORT * EPSILON}, {"relative_epsilon": JUST_SHORT * EPSILON / RATE}),
    ),
    "Ships one of four equal variants, from ε = 0": Operator(
        world_of(0, 0, 0, 0, epsilon=0), "better", ({"epsilon": 4 * EPSILON},)
    ),
    "Ships an equal variant, with 1.5 times the declared σ": Operator(
        UNDERSTATED.world(), "better", ({"epsilon": 0.4},), budget=5_000
    ),
}


def run(operator, seed):
    """The guarantee of the wrong decision, if they get one."""
    first, rng = operator.world.problem, np.random.default_rng(seed)
    others = [first.with_change(change) for change in operator.changes]
    for own, state in coarse_looks(operator.world, first, start(first, patient=True), rng, GROWTH):
        for found in (own, *(assess(one, carry_over(first, one, state)) for one in others)):
            found = found.accepting(found.held_by)
            if found.stop and found.finding == operator.wanted:
                return [found.guarantee]
        if state.assigned >= operator.budget:
            break
    return []


def main():
    args = arguments(__doc__)
    header("Operator", "Budget", "Runs", "Wrong decisions")
    for name, operator in selected(OPERATORS, args):
        found = over_seeds(partial(run, operator), args.seeds or SEEDS)
        row(name, f"{operator.budget:,}", len(found), tally(found))


if __name__ == "__main__":
    main()
