"""Both rules err in at most δ of their runs, and do not once their threshold is weakened.

A union bound is only needed where there are many ways to be wrong, and each takes just one piece of
luck. So a crowd of arms is a hair more than ε behind the best: any may be named if it beats that.
docs/internals/benchmarks.md has longer runs of ordinary experiments.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from pfws_engine import assess, start
from pfws_engine.core.moments import Moments
from pfws_engine.error_budget.stops import RankTest
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import Comparisons
from pfws_engine.simulation.batches import play_batch
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.calibration.errors import errs_too_often
from tests.engine.cases import EVERY_CASE, REWARDS
from tests.engine.data import by_name, with_rewards

DELTA = 0.05
RUNS = 80
SIGMA = 0.5
# Waiting for tails would keep runs from ending, and so from being wrong.
MODELS = REWARDS | {"unknown_sigma": {"model": "gaussian", "min_rewards": 0}}
THRESHOLDS = {
    "sound": None,
    "no union bound": lambda delta: -math.log(delta),
    "0.01": lambda delta: 0.01,
}


def replace_threshold(monkeypatch, threshold):
    monkeypatch.setattr(UnionBound, "at", lambda self, delta: UnionBound(threshold(delta)))
    monkeypatch.setattr(
        RankTest, "thresholds", lambda self, arms, _, delta: np.full(len(arms), threshold(delta))
    )


@cache
def crowd(model, size, epsilon, seasonal):
    fields = {"reward": MODELS[model], "epsilon": epsilon, "sampler": "uniform"}
    problem = cases.top(1, size).problem(delta=DELTA, seasonal=seasonal, **fields)
    return World(problem, by_name(problem, [0.5 + 1.001 * epsilon] + [0.5] * (size - 1)), SIGMA)


def is_wrong(assessment):
    return assessment.stop and assessment.leader != ("a0",)


def randomised_run(model, seed):
    """It looks as the errors shrink to ε, which is when luck can last decide."""
    world, rng = crowd(model, 400, 0.02, seasonal=True), np.random.default_rng(seed)
    problem, state = world.problem, start(world.problem, patient=True)
    for squared_z in (0.1, 4, 6, 8, 11, 15, 20, 27):
        count = round(problem.size * 2 * (SIGMA / 0.02) ** 2 * squared_z) - state.assigned
        lottery = state.randomised.lottery
        opened = problem.randomised.with_lottery(state.randomised, state.counts, lottery, count)
        batch, state = play_batch(world, replace(state, randomised=opened), count, count, 0, rng)
        if (assessment := assess(problem, state := batch.arrived(problem, state))).stop:
            break
    return is_wrong(assessment)


def pooled_run(model, seed):
    """Any sampler is allowed. This one knows the truth, and rests an arm once it is lucky."""
    more, errors = (1, 3.0) if "sigma" not in model else (3, 2.0)  # what suits each model's bets
    world = crowd(model, 10_000, errors * SIGMA / math.sqrt(1_000), seasonal=False)
    problem, rng = world.problem, np.random.default_rng(seed)
    draw = partial(problem.model.simulate, mean=world.means, variance=world.variances, rng=rng)
    rewards = Moments.empty(problem.size)
    for count in (1_000, 500, 750):
        rewards += draw(np.full(problem.size, float(count)))
        luck = (rewards.mean - world.means) * np.sqrt(rewards.count / world.variances)
        if luck[1:].max() > 4.1:
            break
    rewards += draw(more * rewards.count * (luck != luck[1:].max()))
    return is_wrong(assess(problem, with_rewards(start(problem), rewards)))


@pytest.mark.parametrize("threshold", THRESHOLDS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("run", [pooled_run, randomised_run])
def test_errors_stay_within_delta_only_at_the_sound_threshold(run, model, threshold, monkeypatch):
    if THRESHOLDS[threshold]:
        replace_threshold(monkeypatch, THRESHOLDS[threshold])
    assert errs_too_often(partial(run, model), RUNS, DELTA) == (threshold != "sound")


SETTINGS = [
    ({"goal": "maximize"}, {}),
    ({"goal": "minimize"}, {"delay": 30}),
    ({"epsilon": 1e-5}, {"loss": 0.3}),
]


def near_tie_run(model, seasonal, seed):
    """A whole run on one structure, with a budget far too small to tell its actions apart."""
    fields, faults = SETTINGS[(seed + list(MODELS).index(model)) % len(SETTINGS)]
    case = list(EVERY_CASE.values())[seed]
    problem = case.problem(reward=MODELS[model], delta=DELTA, seasonal=seasonal, **fields)
    # Where actions differ in size, only means near zero bring them close.
    means = 0.3 * (model == "bernoulli") + np.random.default_rng(seed).uniform(
        0, 1e-3, problem.size
    )
    world = World(problem, by_name(problem, means), SIGMA)
    return play(world, seed, max_rounds=1_000, batch_share=0.25, **faults)[0].wrong


@pytest.mark.usefixtures("few_looks")
@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_near_ties_on_every_structure_mislead_only_a_sabotaged_rule(model, seasonal, monkeypatch):
    """The sabotage drops the union bound, δ, and the bets' overhead."""
    assert not any(near_tie_run(model, seasonal, seed) for seed in range(len(EVERY_CASE)))
    least = -0.8 if seasonal else -3.0
    monkeypatch.setattr(Comparisons, "all_beaten", property(lambda self: self.statistic >= least))
    assert errs_too_often(partial(near_tie_run, model, seasonal), len(EVERY_CASE), DELTA)


@pytest.mark.parametrize(("wrong", "expected"), [(9, False), (10, True)])
def test_the_binomial_bound_by_hand(wrong, expected):
    """At 5%, 80 runs have 9 errors or more with the chance 0.018, and 10 or more with 0.007."""
    assert errs_too_often(lambda seed: seed >= 80 - wrong, 80, 0.05) == expected
