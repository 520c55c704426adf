"""Rounds for visitors who cannot be shown some arms."""

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    State,
    abandon,
    assess,
    assign,
    diagnose,
    estimates,
    observe,
    retire_arms,
    start,
)
from tests.engine import cases
from tests.engine.cases import CASES, REWARDS
from tests.engine.data import answers, clicked

CLICKS = REWARDS["bernoulli"]


def codes(problem, state):
    return {one.code for one in diagnose(problem, state, assess(problem, state))}


@pytest.mark.parametrize("fields", [{}, {"seasonal": True}, {"feedback": "total"}])
@pytest.mark.parametrize("kind", CASES)
def test_only_actions_without_the_excluded_and_the_retired_are_played(kind, fields):
    problem, rng = CASES[kind].problem(**fields), np.random.default_rng(0)
    actions = [set(problem.named(action)) for action in CASES[kind].actions()]
    retired = problem.named(problem.structure.contested)[0]
    problem, state = retire_arms(problem, start(problem), [retired])
    for excluded in problem.names:
        if allowed := [action for action in actions if not action & {excluded, retired}]:
            assignments, state = assign(problem, state, rng, 10, exclude=[excluded])
            assert all(set(one.action) in allowed for one in assignments)
            state = abandon(problem, state, assignments, lost=False)
        else:
            with pytest.raises(InvalidInput, match="every action holds an excluded arm"):
                assign(problem, state, rng, exclude=[excluded])
    assert not state.pending.any()
    with pytest.raises(InvalidInput, match="unknown arm"):
        assign(problem, state, rng, exclude=["z"])


def test_the_pooled_rule_counts_restricted_rounds():
    problem, rng = cases.top(1, 3).problem(reward=CLICKS), np.random.default_rng(0)
    state, means = start(problem), {"a0": 0.8, "a1": 0.2, "a2": 0.2}
    for excluded in ["a1", "a2"] * 3:
        assignments, state = assign(problem, state, rng, 50, exclude=[excluded])
        state = observe(problem, state, answers(problem, assignments, means, rng))
    assessment = assess(problem, State.from_dict(state.to_dict()))
    assert (assessment.stop, assessment.leader, codes(problem, state)) == (True, ("a0",), set())


@pytest.mark.parametrize("seasonal", [False, True])
def test_keen_visitors_who_cannot_see_the_best_arm_mislead_only_the_pooled_rule(seasonal):
    problem = cases.top(1, 2).problem(reward=CLICKS, seasonal=seasonal)
    state, rng = start(problem), np.random.default_rng(0)
    for _ in range(10):
        assignments, state = assign(problem, state, rng, 300, exclude=["a0"])
        state = observe(problem, state, [Feedback({"a1": 1.0}, one) for one in assignments])
        state = clicked(problem, state, {"a0": 0.4, "a1": 0.1}, rng, 200)
    assessment = assess(problem, state)
    assert sum(arm.count for arm in estimates(problem, state)) == 5_000
    if seasonal:
        assert (assessment.stop, assessment.leader) == (True, ("a0",))
        assert (assessment.guarantee, codes(problem, state)) == ("proven", {"few_unrestricted"})
    else:
        assert "restricted_disagrees" in codes(problem, state)


def test_a_restricted_round_that_is_open_or_lost_costs_the_randomised_rule_nothing():
    problem, rng = cases.top(1, 2).problem(reward=CLICKS, seasonal=True), np.random.default_rng(0)
    restricted, state = assign(problem, start(problem, patient=True), rng, 9, exclude=["a0"])
    state = abandon(problem, state, restricted[:4])
    for _ in range(5):
        state = clicked(problem, state, {"a0": 0.8, "a1": 0.1}, rng, 200)
    assert (assess(problem, state).stop, assess(problem, state).guarantee) == (True, "proven")


def test_an_arm_that_everyone_excludes_is_warned_of():
    problem, rng = cases.top(1, 3).problem(reward=CLICKS), np.random.default_rng(0)
    assignments, state = assign(problem, start(problem), rng, 400, exclude=["a2"])
    state = observe(problem, state, answers(problem, assignments, {"a0": 0.9, "a1": 0.1}, rng))
    assert not assess(problem, state).stop
    assert codes(problem, state) == {"few_unrestricted"}
    assert assess(*retire_arms(problem, state, ["a2"])).stop
