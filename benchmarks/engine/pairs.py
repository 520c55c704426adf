"""Many experiments on two arms at once, on an even split: far quicker than one run at a time."""

import numpy as np

from pfws_engine.core.moments import Moments
from pfws_engine.simulation.runs import Run
from pfws_engine.core.challengers import Challengers

GROWTH = 0.01  # of the rounds so far, from one look to the next


def runs_of_pairs(world, seeds, max_rounds=np.inf):
    """`seeds` runs of a world of two click rates, of which the first is no worse."""
    problem, rng = world.problem, np.random.default_rng(0)
    threshold = problem.rule.boundary.threshold(0).base
    clicks, count, runs = np.zeros((seeds, 2)), 0, []
    while len(clicks) and 2 * count < max_rounds:
        more = max(int(GROWTH * count), 1)
        clicks, count = clicks + rng.binomial(more, world.means, clicks.shape), count + more
        rates = clicks.ravel() / count
        fit = problem.model.fit(Moments(np.full(len(rates), 1.0 * count), rates, 0 * rates))
        leaders = clicks.argmax(axis=1)
        signs = np.where(np.eye(2)[leaders], 1.0, -1.0).ravel()
        # No mixture reaches the threshold while the likelihood ratio is far below it.
        pairs = Challengers.pairs(np.arange(len(rates)))
        ratio = pairs.total(signs * rates) ** 2 / (2 * pairs.total(fit.variance_of_mean))
        close, stop = (ratio > threshold / 2).nonzero()[0], np.zeros(len(clicks), dtype=bool)
        if len(close):
            evidence = fit.mixture(signs).log_evidence(pairs.take(close), np.zeros(len(close)))
            stop[close] = evidence >= threshold
        runs += [Run(2 * count, True, (problem.names[k],), k == 1) for k in leaders[stop].tolist()]
        clicks = clicks[~stop]
    return runs + [Run(2 * count, False, (), False)] * len(clicks)
