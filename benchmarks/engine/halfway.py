"""The rounds still needed after an arm is added halfway, beside those of starting again.

Halfway is half of the rounds that the experiment was forecast to take without that arm.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.meddling import played
from benchmarks.engine.runner import (
    arguments,
    header,
    over_seeds,
    rounds,
    rounds_ratio,
    row,
    selected,
)
from pfws_engine import add_arms, assess, forecast, start
from pfws_engine.simulation.runs import Run
from pfws_engine.simulation.world import World

SEEDS = 50
SMALLEST_BATCH = 8
LOOKS = 5  # up to halfway. Later ones are as far apart, or else a share GROWTH of the rounds.
GROWTH = 0.1
CLICKS = [0.050, 0.046, 0.044, 0.042, 0.040, 0.040, 0.036, 0.032]


def finish(world, state, rng, growth, shortest=SMALLEST_BATCH):
    """The run from this state to its decision, and the state then."""
    problem, first = world.problem, state.issued
    while not (assessment := assess(problem, state)).stop:
        state = played(world, state, max(round(growth * (state.issued - first)), shortest), rng)
    wrong = world.truth.is_wrong(problem.measured_mask(assessment.leader, "leader"))
    return Run(state.issued - first, True, assessment.leader, wrong), state


def halfway_of(instance):
    earlier = without_last(instance)
    return round(forecast(earlier.problem(), earlier.means).expected_rounds / 2)


def from_the_start(instance, halfway, seed):
    world, rng = instance.world(), np.random.default_rng(seed)
    return finish(world, start(world.problem, patient=True), rng, GROWTH, halfway // LOOKS)[0]


def from_halfway(instance, halfway, seed):
    world, rng = without_last(instance).world(), np.random.default_rng(seed)
    state = start(world.problem, patient=True)
    for _ in range(LOOKS):
        state = played(world, state, halfway // LOOKS, rng)
    problem, state = add_arms(world.problem, state, instance.definition["arms"][-1:])
    return finish(World(problem, instance.means), state, rng, GROWTH, halfway // LOOKS)[0]


def without_last(instance):
    *arms, last = instance.definition["arms"]
    means = {name: mean for name, mean in instance.means.items() if name != last["name"]}
    return replace(instance.but(arms=arms), means=means)


def clicks(*rates, **fields):
    return instances.top(1, rates).but(reward=BERNOULLI, **fields)


def page(last):
    """Three slots, and one conversion for the page."""
    effects = [[0.02, 0.016, 0.012], [0.02, 0.015], [0.02, 0.016, 0.014, last]]
    return instances.slots(effects).but(reward=BERNOULLI, feedback="total")


def routes(last):
    edges = [*instances.layered_edges([3, 3]), ("0.0", "t")]
    return instances.path(edges, [*instances.random_means(len(edges) - 1) / 5, last])


CASES = {
    "Two arms at 4.4% and 4%; a third at 3.6%": clicks(0.044, 0.04, 0.036),
    "The same; a third at 4.8%": clicks(0.044, 0.04, 0.048),
    "Eight arms from 5% to 3.2%; a ninth at 4.2%": clicks(*CLICKS, 0.042),
    "The same; a ninth at 5.4%": clicks(*CLICKS, 0.054),
    "The same; a ninth at 4.2%, `seasonal`": clicks(*CLICKS, 0.042, seasonal=True),
    "The same; a ninth at 5.4%, `seasonal`": clicks(*CLICKS, 0.054, seasonal=True),
    "Top 10 of 60; one more of middle rank": instances.top(10, [*np.linspace(0, 9, 60), 4.5]),
    "A tree of 20 edges; one more": instances.complete_tree(7, instances.random_means(21)),
    "A factorial test of 8 variants; a weak ninth": page(0.014),
    "The same; a winning ninth": page(0.026),
    "Nine routes; a poor shortcut": routes(0.5),
}


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Arms, and the one added", "Halfway", "Data kept", "Starting again", "Ratio", "Wrong")
    for name, instance in selected(CASES, args):
        halfway = halfway_of(instance)
        kept = over_seeds(partial(from_halfway, instance, halfway), seeds)
        again = over_seeds(partial(from_the_start, instance, halfway), seeds)
        wrong = sum(run.wrong for run in kept)
        row(name, f"{halfway:,}", rounds(kept), rounds(again), rounds_ratio(kept, again), wrong)


if __name__ == "__main__":
    main()
