"""Seeded runs of whole experiments: the stop errs in at most δ of them.

The means are nearly tied and the budget is far too small to tell them apart, so nearly every stop
would be a wrong one. docs/benchmarks.md has the long version.
"""

import numpy as np
import pytest

from pfws_engine import InvalidInput, simulate
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from pfws_engine.methods.pooled.boundaries import ProvenBoundary, Threshold
from tests.engine import cases
from tests.engine.cases import EVERY_CASE, REWARDS
from tests.engine.data import by_name

DELTA = 0.1
SETTINGS = [
    ({"goal": "maximize"}, {}),
    ({"goal": "minimize"}, {"delay": 30}),
    ({"epsilon": 1e-5}, {"loss": 0.3}),
]


def near_ties(problem, rng):
    """Where actions differ in size, only means near zero bring them close."""
    base = 0.3 if problem.question.reward.model == "bernoulli" else 0
    return by_name(problem, base + rng.uniform(0, 1e-3, problem.size))


def errs_too_often(model):
    """In more than δ of the runs, one of each structure. Each model gets other settings."""
    rng, wrong = np.random.default_rng(0), 0
    for seed, case in enumerate(EVERY_CASE.values(), start=list(REWARDS).index(model)):
        fields, faults = SETTINGS[seed % len(SETTINGS)]
        problem = case.problem(reward=REWARDS[model], delta=DELTA, **fields)
        world = World(problem, near_ties(problem, rng), sigmas=0.5)
        wrong += play(world, seed, max_rounds=10_000, batch_share=0.25, **faults)[0].wrong
        if wrong > DELTA * len(EVERY_CASE):
            return True
    return False


@pytest.mark.parametrize("model", REWARDS)
def test_errors_stay_within_delta(model):
    assert not errs_too_often(model)


@pytest.mark.parametrize("model", REWARDS)
def test_the_same_check_fails_when_the_threshold_is_sabotaged(model, monkeypatch):
    """The sabotage drops the union bound, δ, and the mixture's overhead."""
    monkeypatch.setattr(ProvenBoundary, "threshold", lambda *_: Threshold(-3.0))
    assert errs_too_often(model)


@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize("model", REWARDS)
def test_separated_means_are_decided_rightly(kind, model):
    problem = EVERY_CASE[kind].problem(reward=REWARDS[model], delta=DELTA)
    means = by_name(problem, np.random.default_rng(1).uniform(0.05, 0.95, problem.size))
    run, _ = play(World(problem, means, sigmas=0.5), 0, delay=10, loss=0.1, batch_share=0.25)
    assert run.decided
    assert not run.wrong


def test_a_simulation_is_reproducible_and_keeps_its_budget():
    problem, tied = cases.top(1, 2).problem(), {"a0": 0, "a1": 0}
    run = simulate(problem, tied, 0, max_rounds=101)
    assert (run.rounds, run.decided, run.wrong) == (101, False, False)
    assert run == simulate(problem, tied, 0, max_rounds=101)


def test_a_simulation_that_loses_all_feedback_is_refused():
    with pytest.raises(InvalidInput, match="loss"):
        simulate(cases.top(1, 2).problem(), {"a0": 1, "a1": 0}, 0, loss=1.0)
