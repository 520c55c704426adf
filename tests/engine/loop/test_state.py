import json

import numpy as np
import pytest

from pfws_engine import InvalidInput, State, assess, start
from pfws_engine.simulation.runs import looks
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE
from tests.engine.data import by_name, played, reloaded, simulated


def run(problem, between_steps):
    state, rng = start(problem), np.random.default_rng(0)
    for _ in range(25):
        state = played(problem, state, rng, lambda arm: rng.normal(arm % 3, 0.5), count=5)
        state = between_steps(state)
    return state.to_dict(), assess(problem, state)


@pytest.mark.parametrize("kind", ["tree", "oracle", "searched_path"])
@pytest.mark.parametrize(
    "fields",
    [{"sampler": "pfws"}, {"sampler": "pfws_paper"}, {"sampler": "uniform"}, {"seasonal": True}],
    ids=str,
)
def test_a_run_reloaded_at_every_step_equals_an_unbroken_one(kind, fields):
    problem = EVERY_CASE[kind].problem(**fields)
    assert run(problem, reloaded) == run(problem, lambda state: state)


@pytest.mark.parametrize("kind", ["top_m", "searched_matching"])
@pytest.mark.parametrize("seasonal", [False, True])
def test_size_does_not_grow_with_the_rounds(kind, seasonal):
    problem = EVERY_CASE[kind].problem(seasonal=seasonal, delta=1e-12)
    world = World(problem, by_name(problem, np.zeros(problem.size)))
    states = [state for _, state in looks(world, 0, max_rounds=10**9, batch_share=0.25)]
    early, late = [state for state in states if state.rounds <= 10**4][-1], states[-1]
    assert late.rounds == 10**9
    assert len(json.dumps(late.to_dict())) < 1.5 * len(json.dumps(early.to_dict()))


def test_a_newer_format_is_refused():
    data = start(CASES["top_m"].problem()).to_dict() | {"format": 99}
    with pytest.raises(InvalidInput, match="format 99"):
        State.from_dict(data)


@pytest.mark.parametrize("m", [1, 3])
def test_ten_thousand_arms_are_decided_in_a_bounded_state(m):
    problem, rng = cases.top(m, 10_000).problem(reward=cases.CLICKS), np.random.default_rng(0)
    world = World(problem, by_name(problem, [0.9] * m + [0.1] * (10_000 - m)))
    state = simulated(world, start(problem), rng, 2_000_000 // m)
    assessment = assess(problem, reloaded(state))
    assert (assessment.stop, assessment.leader) == (True, tuple(cases.names(m)))
    assert state.randomised.ledger.cells <= 2_000_000 + 7 * 10_000
