"""What a change keeps and refuses, and which rounds the randomised rule compares afterwards."""

from collections import defaultdict

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    Problem,
    add_arms,
    assess,
    assign,
    difference,
    estimates,
    observe,
    retire_arms,
    start,
)
from pfws_engine.loop.stepping import step
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS
from tests.engine.data import answers, clicked

THREE, PAGE = cases.top(1, 3), cases.slots("xxyy")
ROUTES = cases.path([(0, 1), (1, 2), (0, 2)], 0, 2)


@pytest.mark.parametrize(
    ("case", "fields", "arms", "options", "cause"),
    [
        (THREE, {}, [], {}, "give the arms or actions"),
        (THREE, {}, ["a0"], {}, "duplicate"),
        (THREE, {}, [{"name": "n", "cost": 1}], {}, "every arm a cost"),
        (THREE, {}, ["n"], {"actions": [["n"]]}, "only an explicit list"),
        (THREE, {}, [f"n{n}" for n in range(9_998)], {}, "10,000"),
        (THREE, {"reward": {"model": "gaussian"}}, [{"name": "n", "sigma": 1}], {}, "sigma"),
        (PAGE, {}, ["n"], {}, "needs a slot"),
        (PAGE, {}, [{"name": "n", "slot": "X"}], {}, "in every action"),
        (PAGE, {"feedback": "total"}, [{"name": n, "slot": "z"} for n in "no"], {}, "larger"),
        (
            PAGE,
            {"baseline": ["a0", "a2"]},
            [{"name": n, "slot": "z"} for n in "no"],
            {},
            "baseline",
        ),
        (ROUTES, {}, ["n"], {}, "a source and a target"),
        (CASES["explicit"], {}, ["n"], {}, 'the new "actions"'),
        (CASES["oracle"], {}, ["n"], {}, "fixed number of arms"),
        (THREE, {"exploration": cases.explicit([(0, 1, 2)], 3).structure}, ["n"], {}, "no action"),
    ],
)
def test_a_bad_addition_names_its_cause(case, fields, arms, options, cause):
    problem = case.problem(**fields)
    with pytest.raises(InvalidInput, match=cause):
        add_arms(problem, start(problem), arms, **options)


@pytest.mark.parametrize(
    ("case", "fields", "arms", "cause"),
    [
        (THREE, {}, ["z"], "unknown arm"),
        (THREE, {}, ["a0", "a0"], "duplicate"),
        (THREE, {"baseline": ["a0"]}, ["a0"], "baseline would serve"),
        (cases.top(2, 3), {}, ["a0", "a1"], "every action holds"),
        (PAGE, {}, ["a0", "a1"], "every action holds"),
        (ROUTES, {}, ["a0", "a2"], "every action holds"),
        (CASES["forest"], {}, ["a5"], "every action holds"),
        (CASES["sparse_matching"], {}, ["a6"], "every action holds"),
    ],
)
def test_a_bad_retirement_names_its_cause(case, fields, arms, cause):
    problem = case.problem(**fields)
    with pytest.raises(InvalidInput, match=cause):
        retire_arms(problem, start(problem), arms)


def test_a_retirement_is_final_and_a_state_goes_only_with_its_own_changes():
    first, rng = THREE.problem(), np.random.default_rng(0)
    early = step(first, start(first), rng)
    problem, state = retire_arms(first, start(first), ["a0"])
    for change in (add_arms, retire_arms):
        with pytest.raises(InvalidInput, match=r"duplicate|final"):
            change(problem, state, ["a0"])
    other, _ = retire_arms(first, start(first), ["a1"])
    for pair in ((first, state), (problem, start(first)), (other, state)):
        with pytest.raises(InvalidInput, match="different changes"):
            assess(*pair)
    with pytest.raises(InvalidInput, match="arms have changed"):
        early.applied_to(problem, state)


@pytest.mark.parametrize("fields", [{}, {"seasonal": False}, {"feedback": "total"}])
def test_costs_follow_the_arms_and_still_steer(fields):
    arms = [{"name": name, "cost": cost} for name, cost in (("a", 1), ("b", 1), ("c", 900))]
    definition = {"arms": arms, "structure": THREE.structure, "reward": CLICKS, **fields}
    problem, rng = Problem(definition), np.random.default_rng(0)
    with pytest.raises(InvalidInput, match="every arm a cost, or none: 'd'"):
        add_arms(problem, start(problem), ["d"])
    problem, state = add_arms(problem, start(problem), [{"name": "d", "cost": 100}])
    problem, state = retire_arms(problem, state, ["b", "c"])
    assert (problem.costs.of(("d",)), problem.costs.dearest) == (100, 100)
    for _ in range(20):
        state = clicked(problem, state, {"a": 0.5, "d": 0.45}, rng, 200)
    a, b, c, d = (arm.count for arm in estimates(problem, state))
    assert (b, c) == (0, 0)
    assert a > 2 * d > 0


def test_an_exploration_that_plays_all_arms_goes_on_with_those_that_are_left():
    problem = THREE.problem(exploration={"kind": "top_m", "m": 3})
    problem, state = retire_arms(problem, start(problem), ["a1"])
    assignments, _ = assign(problem, state, np.random.default_rng(0), 5)
    assert {frozenset(one.action) for one in assignments} == {frozenset({"a0", "a2"})}


@pytest.mark.parametrize(
    ("case", "arm", "fields"),
    [
        (cases.top(1, 2), "n", {"seasonal": True}),
        (cases.top(1, 2), "n", {"seasonal": True, "feedback": "total"}),
        (cases.slots("xxy"), {"name": "n", "slot": "x"}, {"feedback": "total"}),
        (
            cases.slots("xxy"),
            {"name": "n", "slot": "x"},
            {"feedback": "total", "interactions": False},
        ),
        (cases.tree([(0, 1)] * 2), {"name": "n", "source": "0", "target": "1"}, {"seasonal": True}),
    ],
)
def test_a_worse_arm_that_joins_in_good_times_is_compared_in_those_times(case, arm, fields):
    problem, rng = case.problem(reward=CLICKS, **fields), np.random.default_rng(0)
    state, rest = start(problem, patient=True), ["a2"] * (problem.size == 3)
    for _ in range(10):
        state = clicked(problem, state, {"a0": 0.2, "a1": 0.05, "a2": 0}, rng, 500)
    late, state = assign(problem, state, rng, 300)
    problem, state = add_arms(problem, state, [arm])
    good = {"a0": 0.8, "a1": 0.65, "a2": 0, "n": 0.7}
    state = clicked(problem, state, good, rng, 300)
    state = observe(problem, state, answers(problem, late, {"a0": 0.2, "a1": 0, "a2": 0}, rng))
    while not (assessment := assess(problem, state)).stop:
        assert state.assigned < 30_000
        state = clicked(problem, state, good, rng, 300)
    guarantee = "conditional" if problem.is_factorial else "proven"
    assert (assessment.leader, assessment.guarantee) == (("a0", *rest), guarantee)
    found = difference(problem, state, assessment.leader, ["n", *rest])
    assert found.lower < 0.1 < found.upper


def test_the_randomised_rule_keeps_what_it_knows_of_the_older_arms():
    problem, rng = cases.top(1, 2).problem(reward=CLICKS, seasonal=True), np.random.default_rng(0)
    state = start(problem)
    for _ in range(10):
        state = clicked(problem, state, {"a0": 0.5, "a1": 0.3}, rng, 300)
    problem, state = add_arms(problem, state, ["n"])
    assert 0 < difference(problem, state, ["a0"], ["a1"]).lower < 0.2
    assert not assess(problem, state).stop


def test_the_randomised_rule_refuses_a_change_that_it_has_no_room_for(monkeypatch):
    """Past the pair table, each change leaves an epoch of 7 numbers for each arm."""
    monkeypatch.setattr("pfws_engine.core.limits.MAX_TABULATED_PAIRS", 0)
    monkeypatch.setattr("pfws_engine.core.limits.MAX_EPOCH_CELLS", 7 * 7 * 5 // 2)
    problem, rng = THREE.problem(reward=CLICKS), np.random.default_rng(0)
    state, means = start(problem), defaultdict(lambda: 0.5)
    for place in range(4):
        state = clicked(problem, state, means, rng, 16 if place else 48)
        problem, state = add_arms(problem, state, [f"n{place}"])
    with pytest.raises(InvalidInput, match="no room"):
        add_arms(problem, state, ["last"])


def test_other_tests_than_swaps_begin_again_at_an_addition_but_not_at_a_retirement():
    case, rng = cases.explicit([(0,), (1,), (2,)], 3), np.random.default_rng(0)
    problem, means = case.problem(reward=CLICKS), {"a0": 0.9, "a1": 0.1, "a2": 0.1}
    state = clicked(problem, start(problem), means, rng, 600)
    assert assess(*retire_arms(problem, state, ["a2"])).stop
    problem, state = add_arms(problem, state, ["n"], actions=[["n"]])
    assert difference(problem, state, ["a0"], ["a1"]).lower == -1


def test_a_new_arms_relative_lift_is_over_the_baseline_of_its_own_period():
    problem = cases.top(1, 2).problem(
        reward={"model": "bounded", "low": 0, "high": 1}, seasonal=True, baseline=["a0"]
    )
    state, rng = start(problem), np.random.default_rng(0)

    def after(state, means):
        for _ in range(8):
            dealt, state = assign(problem, state, rng, 500)
            state = observe(
                problem, state, [Feedback({a: means[a] for a in x.action}, x) for x in dealt]
            )
        return state

    state = after(state, {"a0": 0.1, "a1": 0.1})
    problem, state = add_arms(problem, state, ["new"])
    state = after(state, {"a0": 0.5, "a1": 0.5, "new": 0.75})
    lift = difference(problem, state, ["new"], ["a0"])
    assert lift.relative == pytest.approx(0.5, abs=0.05)
    assert 0.3 < lift.relative_lower <= 0.5 <= lift.relative_upper < 0.7
