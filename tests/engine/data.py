"""States with chosen statistics, and rounds played through the public loop."""

import numpy as np

from pfws_engine import Feedback, assign, observe, start
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.loop import absorb
from pfws_engine.stopping.contest import Contest
from pfws_engine.stopping.survey import leader_of


def by_name(problem, values):
    return dict(zip(problem.names, map(float, values), strict=True))


def state_with(problem, counts, means, variances=0.25):
    counts, means, variances = (
        np.zeros(problem.size) + values for values in (counts, means, variances)
    )
    tally = Tally(Moments(counts, means, counts * variances))
    return absorb(problem, start(problem), tally, int(counts.max()))


def contest_of(problem, state):
    fit = problem.model.fit(state.tally.plain)
    return Contest.of(problem, fit, leader_of(problem, state), state.rounds)


def random_contest(problem, rng):
    means = rng.uniform(0.05, 0.95, problem.size)
    counts = np.round(10 ** rng.uniform(2, 4, problem.size))
    return contest_of(problem, state_with(problem, counts, means, means * (1 - means)))


def played(problem, state, rng, reward, count=1):
    """The state after `count` more rounds, in which arm number k earns `reward(k)`."""
    assignments, state = assign(problem, state, rng, count)
    feedback = [
        Feedback({name: float(reward(problem.index[name])) for name in each.action}, each)
        for each in assignments
    ]
    return observe(problem, state, feedback)
