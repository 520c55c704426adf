"""Runs by sums that the caller steers, where `simulate` would go straight to the stop."""

import numpy as np

from pfws_engine import start
from pfws_engine.loop.stepping import step
from pfws_engine.simulation.batches import play_batch


def played(world, state, count, rng):
    """The state after `count` more rounds, with all their rewards."""
    problem, until = world.problem, state.assigned + count
    while (room := until - state.assigned) > 0:
        if state.needs_step:
            state = step(problem, state, rng, room, budget=0).applied_to(problem, state)
        batch, state = play_batch(world, state, room, room, 0.0, rng)
        state = batch.arrived(problem, state)
    return state


def states_with_a_step_due(world, growth):
    """Those of an endless run, whose rounds grow by about this share from each to the next."""
    problem, rng = world.problem, np.random.default_rng(0)
    state = start(problem, patient=True)
    while True:
        state = played(world, state, state.remaining, rng)
        yield state
        demand = int(growth * state.assigned)
        state = step(problem, state, rng, demand, budget=0).applied_to(problem, state)
