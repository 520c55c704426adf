"""Rounds for visitors who cannot be shown some arms."""

import numpy as np
import pytest

from pfws_engine import (
    InvalidInput,
    State,
    abandon,
    assess,
    assign,
    estimates,
    observe,
    retire_arms,
    start,
)
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS
from tests.engine.data import answers, clicked, codes


@pytest.mark.parametrize(
    "fields",
    [{}, {"seasonal": True}, {"feedback": "total"}, {"feedback": "total", "seasonal": True}],
)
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
    assert not state.counts.pending.any()
    with pytest.raises(InvalidInput, match="unknown arm"):
        assign(problem, state, rng, exclude=["z"])


@pytest.mark.parametrize("seasonal", [False, True])
def test_a_shop_that_always_has_something_sold_out_decides_on_restricted_rounds(seasonal):
    problem, rng = (
        cases.top(1, 3).problem(reward=CLICKS, seasonal=seasonal),
        np.random.default_rng(0),
    )
    state, means = start(problem), {"a0": 0.8, "a1": 0.2, "a2": 0.2}
    for excluded in ["a1", "a2"] * 3:
        assignments, state = assign(problem, state, rng, 50, exclude=[excluded])
        state = observe(problem, state, answers(problem, assignments, means, rng))
    assessment = assess(problem, State.from_dict(state.to_dict()))
    assert (assessment.stop, assessment.leader, codes(problem, state)) == (True, ("a0",), set())


def after_visitors(problem, kinds, turns=6, count=100):
    """Each kind of visitor excludes some arms, and has its own means for the others."""
    state, rng = start(problem), np.random.default_rng(0)
    for exclude, means in kinds * turns:
        state = clicked(problem, state, means, rng, count, exclude)
    return state


def test_keen_visitors_who_cannot_see_the_best_arm_do_not_mislead_the_randomised_rule():
    problem = cases.top(1, 2).problem(reward=CLICKS)
    state = after_visitors(problem, [(["a0"], {"a1": 1}), ([], {"a0": 0.4, "a1": 0.1})])
    assessment = assess(problem, state)
    assert sum(arm.count for arm in estimates(problem, state)) == 1_200
    assert (assessment.stop, assessment.leader) == (True, ("a0",))
    assert (assessment.guarantee, codes(problem, state)) == ("proven", set())


def test_the_pooled_rule_warns_of_keen_visitors_with_exclusions():
    problem = cases.top(1, 3).pooled(reward=CLICKS, sampler="uniform")
    kinds = [(["a2"], {"a0": 0.8, "a1": 0.8}), *[([], dict.fromkeys(problem.names, 0.2))] * 3]
    assert "restricted_disagrees" in codes(problem, after_visitors(problem, kinds, 30, 6))


def test_an_open_or_lost_round_that_could_draw_only_one_arm_is_charged_nothing():
    problem, rng = cases.top(1, 2).problem(reward=CLICKS, seasonal=True), np.random.default_rng(0)
    state = clicked(problem, start(problem, patient=True), {"a0": 0.8, "a1": 0.1}, rng, 50)
    restricted, state = assign(problem, state, rng, 90, exclude=["a0"])
    state = abandon(problem, state, restricted[:85])
    for _ in range(5):
        state = clicked(problem, state, {"a0": 0.8, "a1": 0.1}, rng, 200)
    assert (assess(problem, state).stop, assess(problem, state).guarantee) == (True, "proven")


@pytest.mark.parametrize("seasonal", [False, True])
def test_an_arm_that_everyone_excludes_is_warned_of(seasonal):
    problem, rng = (
        cases.top(1, 3).problem(reward=CLICKS, seasonal=seasonal),
        np.random.default_rng(0),
    )
    assignments, state = assign(problem, start(problem), rng, 400, exclude=["a2"])
    state = observe(problem, state, answers(problem, assignments, {"a0": 0.9, "a1": 0.1}, rng))
    assert not assess(problem, state).stop
    assert codes(problem, state) == {"few_unrestricted"}
    assert assess(*retire_arms(problem, state, ["a2"])).stop


def test_two_arms_that_no_visitor_can_both_see_are_never_compared():
    problem, means = cases.top(1, 3).problem(reward=CLICKS), {"a0": 0.9, "a1": 0.6, "a2": 0.1}
    state = after_visitors(problem, [(["a0"], means), (["a1"], means)], turns=15)
    assert (assess(problem, state).stop, codes(problem, state)) == (False, {"never_compared"})


def test_comparisons_that_form_a_cycle_are_explained():
    problem = cases.top(1, 3).problem(reward=CLICKS)
    kinds = [([f"a{k}"], {f"a{(k + 1) % 3}": 0.8, f"a{(k + 2) % 3}": 0.2}) for k in range(3)]
    state = after_visitors(problem, kinds)
    assert (assess(problem, state).stop, codes(problem, state)) == (False, {"comparisons_disagree"})


def test_other_tests_than_swaps_go_by_the_visitors_who_exclude_nothing():
    problem = cases.explicit([(0,), (1,), (2,)], 3).problem(reward=CLICKS)
    keen = (["a2"], {"a0": 0.0, "a1": 1.0})
    state = after_visitors(problem, [keen, keen, ([], {"a0": 0.9, "a1": 0.1, "a2": 0.1})])
    assessment = assess(problem, state)
    assert (assessment.stop, assessment.leader) == (True, ("a0",))
    assert codes(problem, state) == {"few_unrestricted"}
