"""Ville's inequality on many tied pairs at once: a sharper check than whole experiments allow."""

import math

import numpy as np
import pytest

from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from tests.engine import cases
from tests.engine.cases import REWARDS

PAIRS = 200
DELTA = 0.1
SIGMA_THRESHOLD = math.log(2 * PAIRS / 0.005)


def highest_evidence(model, truth):
    """Each pair's record, under a sampler that knows the truth and chases a false gap."""
    rng, pairs = np.random.default_rng(0), Challengers.pairs(np.arange(2 * PAIRS))
    means, signs = np.full(2 * PAIRS, truth), np.tile([1.0, -1.0], PAIRS)
    variances = model.simulated_variance(means, np.full(2 * PAIRS, 0.5))
    moments, highest = Moments.empty(2 * PAIRS), np.full(PAIRS, -np.inf)
    count = np.full(2 * PAIRS, 10.0)
    for _ in range(50):
        moments += model.simulate(count, means, variances, rng)
        evidence = (
            model.fit(moments, SIGMA_THRESHOLD).mixture(signs).evaluate(pairs, 0.0).log_evidence
        )
        highest = np.maximum(highest, evidence)
        is_low = pairs.total(moments.count * (moments.mean - truth)) < 0
        count = np.ceil(moments.count / 2) * np.column_stack([is_low, ~is_low]).ravel()
    return highest


@pytest.mark.parametrize(
    ("model", "truth"), [*((model, 0.5) for model in REWARDS), ("bernoulli", 0.01)]
)
def test_a_tie_seldom_reaches_the_threshold_but_often_a_sabotaged_one(model, truth):
    highest = highest_evidence(cases.top(1, 2 * PAIRS).problem(reward=REWARDS[model]).model, truth)
    assert (highest >= -math.log(DELTA)).mean() <= DELTA
    assert (highest >= -math.log(DELTA) - 4).mean() > DELTA
