"""The joint test of many swaps, against trying every action."""

import numpy as np
import pytest

from pfws_engine import assess
from pfws_engine.core.challengers import Challengers
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import hypotheses_of, state_with

SLOTS = cases.slots("xxxyyyzzwww")
EPSILON = 0.1


@pytest.mark.parametrize("model", REWARDS)
def test_at_a_stop_every_action_is_beaten_whole_or_needs_a_beaten_swap(model):
    problem = SLOTS.pooled(reward=REWARDS[model], epsilon=EPSILON)
    rng, far = np.random.default_rng(0), np.isin(np.arange(problem.size), [2, 10])
    for _ in range(3):
        means, shares = (
            0.5 + rng.uniform(0, 0.01, len(far)) - 0.3 * far,
            rng.uniform(1, 2, len(far)),
        )
        states = (state_with(problem, 1000 * 1.05**n * shares, means) for n in range(80))
        hypotheses = hypotheses_of(problem, next(s for s in states if assess(problem, s).stop))
        leader, mixture, threshold = hypotheses.leader, hypotheses.mixture, hypotheses.threshold
        swaps = problem.structure.challengers(leader)
        gains = mixture.slack_to_reach(swaps, threshold.base, np.zeros(len(swaps)), 12)
        assert -swaps.least(-gains, problem.size)[leader].sum() > EPSILON  # splitting would not do
        actions = SLOTS.actions()
        sets = Challengers.against(leader, actions[~actions[:, swaps.arms[1::2][gains < 0]].any(1)])
        needed = threshold.second.base + threshold.second.per_arm * sets.sizes
        assert (mixture.evaluate(sets, EPSILON).log_evidence >= needed).all()


def test_a_swap_that_the_joint_test_leaves_out_must_be_beaten_with_no_slack():
    problem = cases.slots("uvwxyz" * 2 + "z").pooled(epsilon=EPSILON)
    means = [0] * 12 + [-0.2]
    assert assess(problem, state_with(problem, [12_000] * 12 + [160], means)).stop
    assert not assess(problem, state_with(problem, [12_000] * 12 + [100], means)).stop
