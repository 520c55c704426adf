"""Seeded runs keep their length. Change a figure only with a change to the statistics."""

import numpy as np
import pytest

from pfws_engine.hosting import World, play
from tests.engine.cases import CASES, GAUSSIAN, REWARDS
from tests.engine.data import by_name

MODELS = REWARDS | {"correlated": GAUSSIAN | {"correlated": True}}


@pytest.mark.parametrize(
    ("kind", "model", "fields", "low", "rounds"),
    [
        ("top_m", "known_sigma", {}, 0.05, 33),
        ("slots", "bernoulli", {"epsilon": 0.2}, 0.05, 82),
        ("slots", "bernoulli", {"epsilon": 0.2, "seasonal": False}, 0.05, 30),
        ("tree", "known_sigma", {"sampler": "pfws_paper"}, 0.05, 39),
        ("forest", "unknown_sigma", {"sampler": "uniform"}, 0.05, 1004),
        ("matching", "bounded", {"seasonal": True}, 0.05, 128),
        ("path", "known_sigma", {"seasonal": True, "sampler": "uniform"}, 0.05, 176),
        ("explicit", "correlated", {}, -0.9, 9),
        ("oracle", "known_sigma", {"threshold": "heuristic", "goal": "minimize"}, -0.9, 13),
    ],
)
def test_a_seeded_run_takes_its_known_rounds(kind, model, fields, low, rounds):
    problem = CASES[kind].problem(reward=MODELS[model], **fields)
    best = problem.structure.best(np.cos(np.arange(problem.size)))
    means = np.where(best == (problem.direction > 0), 0.95, low)
    run, _ = play(World(problem, by_name(problem, means), 0.5), 0)
    assert (run.rounds, run.wrong) == (rounds, False)
