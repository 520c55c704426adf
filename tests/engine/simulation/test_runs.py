"""Whole simulated experiments."""

import numpy as np
import pytest

from pfws_engine import InvalidInput, simulate
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CLICKS, EVERY_CASE, REWARDS
from tests.engine.data import by_name

TIED = {"a0": 0.5, "a1": 0.5}


@pytest.mark.usefixtures("few_looks")
@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize("model", REWARDS)
def test_the_pooled_rule_decides_separated_means_rightly(kind, model):
    problem = EVERY_CASE[kind].pooled(reward=REWARDS[model], delta=0.1)
    means = by_name(problem, np.random.default_rng(1).uniform(0.05, 0.95, problem.size))
    run, _ = play(World(problem, means, sigmas=0.5), 0, delay=10, loss=0.1, batch_share=0.25)
    assert (run.decided, run.wrong) == (True, False)


@pytest.mark.parametrize("budget", [0, 1, 101])
@pytest.mark.parametrize("seasonal", [False, True])
def test_a_simulation_is_reproducible_and_keeps_its_budget(seasonal, budget):
    problem = cases.top(1, 2).problem(seasonal=seasonal)
    run = simulate(problem, TIED, 0, max_rounds=budget)
    assert (run.rounds, run.decided, run.wrong) == (budget, False, False)
    assert run == simulate(problem, TIED, 0, max_rounds=budget)


def test_a_simulation_that_loses_all_feedback_is_refused():
    with pytest.raises(InvalidInput, match="loss"):
        simulate(cases.top(1, 2).problem(), TIED, 0, loss=1.0)


@pytest.mark.usefixtures("few_looks")
@pytest.mark.parametrize(
    ("loss", "guarantee", "held_by"),
    [(0, "proven", ()), (0.3, "conditional", ()), (0.7, "conditional", ("missing_feedback",))],
)
def test_a_run_says_how_well_founded_its_end_was(loss, guarantee, held_by):
    run = simulate(cases.top(1, 2).problem(reward=CLICKS), {"a0": 0.6, "a1": 0.3}, 0, loss=loss)
    assert (run.decided, run.guarantee, run.held_by) == (not held_by, guarantee, held_by)
