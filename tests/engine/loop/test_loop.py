import numpy as np
import pytest

from pfws_engine import Feedback, InvalidInput, assess, assign, observe, release, start
from pfws_engine.core.arrays import as_mask
from pfws_engine.loop.stepping import outdate_choice
from tests.engine import cases
from tests.engine.cases import EVERY_CASE
from tests.engine.data import played, state_with

SAMPLERS = ["pfws", "pfws_paper", "uniform"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_thousand_assignments_without_feedback_cover_every_arm(kind, sampler, rng):
    problem = EVERY_CASE[kind].problem(sampler=sampler)
    assignments, state = assign(problem, start(problem), rng, 1000)
    actions = {problem.positions(each.action, "action") for each in assignments}
    assert len(assignments) == state.assigned == 1000
    assert all(problem.structure.contains(as_mask(action, problem.size)) for action in actions)
    assert ((state.counts.pending >= 10) == problem.structure.used).all()


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_outstanding_assignments_count_in_the_allocation(sampler, rng):
    """An arm that lags is caught up, and not flooded while its feedback is on the way."""
    problem = cases.top(1, 2).problem(sampler=sampler)
    state = state_with(problem, [100, 300], [0.2, 0])
    for _ in range(600):
        _, state = assign(problem, state, rng)
    assert state.counts.pending == pytest.approx([400, 200], abs=15)


def test_feedback_may_come_in_parts_late_or_never(rng):
    problem = cases.top(3, 4).problem()
    [assignment], state = assign(problem, start(problem), rng)
    first, second, third = assignment.action
    state = observe(problem, state, [Feedback({first: 1}, assignment)])
    assert (state.rounds, state.counts.pending.sum()) == (1, 2)
    state = release(problem, state, [second, third])
    assert (state.counts.pending.sum(), state.counts.lost.sum()) == (0, 2)
    state = observe(problem, state, [Feedback({second: 1}, assignment, continued=True, late=True)])
    assert (state.rounds, state.counts.lost.sum(), state.counts.rewards.count.sum()) == (1, 1, 2)


def test_outside_events_and_withdrawals_lose_nothing(rng):
    problem = cases.top(1, 2).problem()
    [assignment], state = assign(problem, start(problem), rng)
    state = observe(problem, state, [Feedback({"a0": 1, "a1": 0})])
    assert (state.rounds, state.counts.pending.sum()) == (1, 1)
    state = release(problem, state, assignment.action, lost=False)
    assert (state.counts.pending.sum(), state.counts.lost.sum()) == (0, 0)


def test_no_function_changes_the_state_it_is_given(rng):
    problem = EVERY_CASE["searched_path"].problem()
    state = played(problem, start(problem), rng, lambda arm: rng.normal(), 20)
    before = state.to_dict()
    played(problem, state, rng, lambda arm: rng.normal(), 20)
    assert assess(problem, state) == assess(problem, state)
    with pytest.raises(InvalidInput, match="unknown arm 'z'"):
        observe(problem, state, [Feedback({"a0": 1}), Feedback({"z": 1})])
    assert state.to_dict() == before


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samples_come_from_the_exploration_set_and_the_answer_from_the_structure(sampler, rng):
    problem = cases.top(2, 4).problem(exploration={"kind": "top_m", "m": 1}, sampler=sampler)
    state = start(problem)
    while not (assessment := assess(problem, state)).stop:
        state = played(problem, state, rng, lambda arm: rng.normal(arm, 0.5), 5)
    assert state.counts.rewards.count.sum() == state.rounds
    assert assessment.leader == ("a2", "a3")


def test_pfws_spends_its_rounds_on_the_close_arms(rng):
    problem = cases.top(1, 6).problem()
    state = outdate_choice(state_with(problem, 200, [1, 0.95, 0, 0, 0, 0]))
    assignments, _ = assign(problem, state, rng, 200)
    assert {each.action for each in assignments} == {("a0",), ("a1",)}


def test_pfws_returns_to_a_starved_arm_however_bad_it_looks(rng):
    problem = cases.top(1, 3).problem()
    state = outdate_choice(state_with(problem, [1e5, 1e5, 2], [1, 1, -1e6]))
    assignments, _ = assign(problem, state, rng, 1000)
    assert ("a2",) in {each.action for each in assignments}
