"""States with chosen statistics, and rounds played through the public loop."""

import numpy as np

from pfws_engine import Feedback, assign, observe, start
from pfws_engine.estimation.moments import Moments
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
