"""The rounds still needed after an arm is added halfway, beside those of starting again.

Halfway is half of the mean rounds that the experiment would have taken without that arm.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.meddling import played
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    header,
    over_seeds,
    rounds,
    rounds_ratio,
    row,
    selected,
)
from pfws_engine import add_arms, assess, start
from pfws_engine.simulation.runs import Run
from pfws_engine.simulation.world import World

SEEDS = 100
SMALLEST_BATCH = 8
CLICKS = [0.050, 0.046, 0.044, 0.042, 0.040, 0.040, 0.036, 0.032]


def finish(world, state, rng):
    """The run from this state to its decision."""
    problem, first = world.problem, state.issued
    while not (assessment := assess(problem, state)).stop:
        count = max(round(COARSE * (state.issued - first)), SMALLEST_BATCH)
        state = played(world, state, count, rng)
    wrong = world.truth.is_wrong(problem.measured_mask(assessment.leader, "leader"))
    return Run(state.issued - first, True, assessment.leader, wrong)


def from_the_start(instance, seed):
    world = instance.world()
    return finish(world, start(world.problem, patient=True), np.random.default_rng(seed))


def from_halfway(instance, halfway, seed):
    world, rng = without_last(instance).world(), np.random.default_rng(seed)
    state = start(world.problem, patient=True)
    while (left := halfway - state.issued) > 0:
        count = max(round(COARSE * state.issued), SMALLEST_BATCH)
        state = played(world, state, min(count, left), rng)
    problem, state = add_arms(world.problem, state, instance.definition["arms"][-1:])
    return finish(World(problem, instance.means), state, rng)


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
        before = over_seeds(partial(from_the_start, without_last(instance)), seeds)
        halfway = round(np.mean([run.rounds for run in before]) / 2)
        kept = over_seeds(partial(from_halfway, instance, halfway), seeds)
        again = over_seeds(partial(from_the_start, instance), seeds)
        wrong = sum(run.wrong for run in kept)
        row(name, f"{halfway:,}", rounds(kept), rounds(again), rounds_ratio(kept, again), wrong)


if __name__ == "__main__":
    main()
