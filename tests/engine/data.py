"""States with chosen statistics, and rounds played through the public loop."""

import json
from dataclasses import replace

import numpy as np

from pfws_engine import Feedback, State, assess, assign, diagnose, observe, start
from pfws_engine.core.moments import Moments
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.stepping import step
from pfws_engine.methods.base import Claim
from pfws_engine.simulation.batches import play_batch
from pfws_engine.simulation.world import NoiselessWorld

MOST_ROUNDS = 10**9


def by_name(problem, values):
    return dict(zip(problem.names, map(float, values), strict=True))


def with_rewards(state, rewards):
    """A pooled state with these moments added, as if its own rounds had earned them."""
    assert state.randomised is None
    rounds = state.rounds + int(rewards.count.max())
    counts = replace(state.counts, rounds=rounds, rewards=state.counts.rewards + rewards)
    return replace(state, counts=counts)


def state_with(problem, counts, means, variances=0.25):
    counts, means, variances = (
        np.zeros(problem.size) + values for values in (counts, means, variances)
    )
    return with_rewards(start(problem), Moments(counts, means, counts * variances))


def hypotheses_of(problem, state):
    """What the pooled rule's leader must disprove."""
    analysis = analysis_of(problem, state)
    return analysis.hypotheses(state.counts.rewards, problem.pooled.union, Claim(analysis.leader))


def random_hypotheses(problem, rng):
    means = rng.uniform(0.05, 0.95, problem.size)
    counts = np.round(10 ** rng.uniform(2, 4, problem.size))
    return hypotheses_of(problem, state_with(problem, counts, means, means * (1 - means)))


def reloaded(state):
    return State.from_dict(json.loads(json.dumps(state.to_dict(), allow_nan=False)))


def codes(problem, state):
    """Those of its warnings."""
    return {concern.code for concern in diagnose(problem, state, assess(problem, state))}


def played(problem, state, rng, reward, count=1):
    """The state after `count` more rounds, in which arm number k earns `reward(k)`."""
    assignments, state = assign(problem, state, rng, count)
    feedback = [
        Feedback({name: float(reward(problem.index[name])) for name in each.action}, each)
        for each in assignments
    ]
    return observe(problem, state, feedback)


def answers(problem, assignments, means, rng):
    """A click or none for each arm, or for each action with `feedback: total`."""
    if problem.question.feedback == "total":
        rates = [sum(means[arm] for arm in one.action) for one in assignments]
        clicks = (rng.random(len(rates)) < rates).tolist()
        return [
            Feedback({}, one, reward=1.0 * c) for one, c in zip(assignments, clicks, strict=True)
        ]
    return [
        Feedback({arm: 1.0 * (rng.random() < means[arm]) for arm in one.action}, one)
        for one in assignments
    ]


def clicked(problem, state, means, rng, count, exclude=()):
    """The state after `count` more rounds of clicks."""
    assignments, state = assign(problem, state, rng, count, exclude=exclude)
    return observe(problem, state, answers(problem, assignments, means, rng))


def decided(problem, means, seed=0, batch=100):
    """The first assessment of a run of clicks that says stop, and its state."""
    state, rng = start(problem), np.random.default_rng(seed)
    while not (assessment := assess(problem, state)).stop:
        assert state.assigned < 100_000
        state = clicked(problem, state, means, rng, batch)
    return assessment, state


def simulated(world, state, rng, count):
    """The state after `count` more rounds, whose rewards are drawn as sums."""
    problem, until = world.problem, state.assigned + count
    while (room := until - state.assigned) > 0:
        if state.needs_step:
            state = step(problem, state, rng, room, budget=0).applied_to(problem, state)
        batch, state = play_batch(world, state, room, room, 0.0, rng)
        state = batch.arrived(problem, state)
    return state


def exact(problem, means, rounds=10**7):
    """A state in which every estimate is right. Its epochs are few, and evenly split."""
    means = np.array(means, dtype=float)
    if problem.first_method == "pooled":
        return state_with(problem, rounds // problem.size, means, means * (1 - means))
    world, rule = NoiselessWorld(problem, by_name(problem, means)), problem.randomised
    state, rng = start(problem, patient=True), np.random.default_rng(0)
    for count in (1_000, rounds):
        even = rule.with_lottery(state.randomised, state.counts, state.randomised.lottery, count)
        state = simulated(world, replace(state, randomised=even), rng, count)
    return state


def finished(world, state, rng):
    """The first assessment from this state on that says stop, and its state."""
    problem, first = world.problem, state.assigned
    while not (assessment := assess(problem, state)).stop:
        assert state.assigned < MOST_ROUNDS
        assert not assessment.hold_is_final
        state = simulated(world, state, rng, max((state.assigned - first) // 2, 8))
    return assessment, state
