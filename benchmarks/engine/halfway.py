"""The rounds still needed after an arm is added or retired halfway, beside starting again.

Halfway is half of the rounds that the experiment was forecast to take with its first arms.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.batched import played
from benchmarks.engine.instances import BERNOULLI, EIGHT_VARIANTS, best_of
from benchmarks.engine.runner import (
    arguments,
    header,
    over_seeds,
    rounds,
    rounds_ratio,
    row,
    selected,
)
from pfws_engine import add_arms, assess, forecast, retire_arms, start
from pfws_engine.simulation.runs import Run
from pfws_engine.simulation.world import World

SEEDS = 100
SMALLEST_BATCH = 8
LOOKS = 10  # up to halfway. Later ones are as far apart, or else a share GROWTH of the rounds.
GROWTH = 0.1
EIGHT = list(EIGHT_VARIANTS.means.values())


def finish(world, state, rng, growth, shortest=SMALLEST_BATCH):
    """The run from this state to its decision, and the state then."""
    problem, first = world.problem, state.assigned
    while not (assessment := assess(problem, state)).stop:
        state = played(world, state, max(round(growth * (state.assigned - first)), shortest), rng)
    wrong = world.truth.is_wrong(problem.measured_mask(assessment.leader, "leader"))
    return Run(state.assigned - first, True, assessment.leader, wrong), state


def halfway_of(before):
    return round(forecast(before.problem(), before.means).expected_rounds / 2)


def from_the_start(after, halfway, seed):
    world, rng = after.world(), np.random.default_rng(seed)
    return finish(world, start(world.problem, patient=True), rng, GROWTH, halfway // LOOKS)[0]


def from_halfway(before, after, halfway, seed):
    """The two instances differ in one last arm."""
    world, rng = before.world(), np.random.default_rng(seed)
    state = start(world.problem, patient=True)
    for _ in range(LOOKS):
        state = played(world, state, halfway // LOOKS, rng)
    if len(after.means) > len(before.means):
        problem, state = add_arms(world.problem, state, after.definition["arms"][-1:])
    else:
        problem, state = retire_arms(world.problem, state, world.problem.names[-1:])
    world = World(problem, before.means | after.means)
    return finish(world, state, rng, GROWTH, halfway // LOOKS)[0]


def without_last(instance):
    *arms, last = instance.definition["arms"]
    means = {name: mean for name, mean in instance.means.items() if name != last["name"]}
    return replace(instance.but(arms=arms), means=means)


def adding_last(instance):
    return without_last(instance), instance


def retiring_last(instance):
    return instance, without_last(instance)


def page(last):
    """Three slots, and one conversion for the page."""
    effects = [[0.02, 0.016, 0.012], [0.02, 0.015], [0.02, 0.016, 0.014, last]]
    return instances.slots(effects).but(reward=BERNOULLI, feedback="total")


def routes(last):
    edges = [*instances.layered_edges([3, 3]), ("0.0", "t")]
    return instances.path(edges, [*instances.random_means(len(edges) - 1) / 5, last])


CASES = {
    "Two arms at 4.4% and 4%; a third at 3.6%": adding_last(best_of(0.044, 0.04, 0.036)),
    "The same; a third at 4.8%": adding_last(best_of(0.044, 0.04, 0.048)),
    "Eight variants; a ninth at 4.2%": adding_last(best_of(*EIGHT, 0.042)),
    "The same; a ninth at 5.4%": adding_last(best_of(*EIGHT, 0.054)),
    "The same; the worst is retired": retiring_last(EIGHT_VARIANTS),
    "Three arms at 4.4, 4 and 3.6%; the worst is retired": retiring_last(
        best_of(0.044, 0.04, 0.036)
    ),
    "A factorial test of 8 variants; a weak ninth": adding_last(page(0.014)),
    "Top 10 of 60; one more of middle rank": adding_last(
        instances.top(10, [*np.linspace(0, 9, 60), 4.5])
    ),
    "Nine routes; a poor shortcut": adding_last(routes(0.5)),
}


def main():
    args = arguments(__doc__)
    seeds = args.seeds or SEEDS
    header("Arms, and the change", "Halfway", "Data kept", "Starting again", "Ratio", "Wrong")
    for name, (before, after) in selected(CASES, args):
        halfway = halfway_of(before)
        kept = over_seeds(partial(from_halfway, before, after, halfway), seeds)
        again = over_seeds(partial(from_the_start, after, halfway), seeds)
        wrong = sum(run.wrong for run in kept)
        row(name, f"{halfway:,}", rounds(kept), rounds(again), rounds_ratio(kept, again), wrong)


if __name__ == "__main__":
    main()
