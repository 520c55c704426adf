"""States with chosen statistics, and rounds played through the public loop."""

from dataclasses import replace

import numpy as np

from pfws_engine import Feedback, assess, assign, observe, start
from pfws_engine.core.moments import Moments
from pfws_engine.estimation.tally import WeightedTally
from pfws_engine.loop import absorb


def by_name(problem, values):
    return dict(zip(problem.names, map(float, values), strict=True))


def state_with(problem, counts, means, variances=0.25):
    counts, means, variances = (
        np.zeros(problem.size) + values for values in (counts, means, variances)
    )
    tally = problem.rule.tally_type.of_moments(Moments(counts, means, counts * variances))
    return absorb(problem, start(problem), tally, int(counts.max()))


def random_hypotheses(problem, rng):
    means = rng.uniform(0.05, 0.95, problem.size)
    counts = np.round(10 ** rng.uniform(2, 4, problem.size))
    return problem.rule.hypotheses(state_with(problem, counts, means, means * (1 - means)))


def played(problem, state, rng, reward, count=1):
    """The state after `count` more rounds, in which arm number k earns `reward(k)`."""
    assignments, state = assign(problem, state, rng, count)
    feedback = [
        Feedback({name: float(reward(problem.index[name])) for name in each.action}, each)
        for each in assignments
    ]
    return observe(problem, state, feedback)


def weighted_start(problem):
    """A seasonal state as format 1 began it."""
    return replace(start(problem), tally=WeightedTally(*[Moments.empty(problem.size)] * 3))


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


def clicked(problem, state, means, rng, count):
    """The state after `count` more rounds of clicks."""
    assignments, state = assign(problem, state, rng, count)
    return observe(problem, state, answers(problem, assignments, means, rng))


def decided(problem, means, seed=0, batch=100):
    """The first assessment of a run of clicks that says stop, and its state."""
    state, rng = start(problem), np.random.default_rng(seed)
    while not (assessment := assess(problem, state)).stop:
        assert state.issued < 100_000
        state = clicked(problem, state, means, rng, batch)
    return assessment, state
