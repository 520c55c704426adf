"""Arms come and go on every structure, under each rule, and the best that is left wins."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    Oracle,
    Problem,
    State,
    add_arms,
    assess,
    assign,
    diagnose,
    difference,
    estimates,
    observe,
    retire_arms,
    standings,
    start,
)
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE, GAUSSIAN, REWARDS
from tests.engine.data import by_name, codes, finished

SIGMA = 0.03
WIDE = {"model": "bounded", "low": -1, "high": 20}  # it holds any action's total
FIELDS = {
    "pooled": {},
    "unknown_sigma": {"reward": REWARDS["unknown_sigma"], "goal": "minimize", "seasonal": False},
    "epsilon": {"reward": REWARDS["bounded"], "epsilon": 0.01, "seasonal": False},
    "correlated": {"reward": REWARDS["bounded"] | {"correlated": True}, "seasonal": False},
    "uniform": {"sampler": "uniform"},
    "seasonal": {"reward": REWARDS["bounded"], "seasonal": True},
    "seasonal_gaussian": {"seasonal": True, "goal": "minimize", "epsilon": 0.01},
    "listed": {"feedback": "total"},
    "listed_seasonal": {"reward": WIDE, "feedback": "total", "seasonal": True},
}
PAGES = cases.slots("xyxyzzx")
FACTORIAL = {"feedback": "total", "interactions": False}
RUNS = [
    *(pytest.param(CASES[k], FIELDS[f], id=f"{k}-{f}") for k in CASES for f in FIELDS),
    *(
        pytest.param(EVERY_CASE[kind], FIELDS[fields], id=f"{kind}-{fields}")
        for kind in cases.SEARCHED
        for fields in ("pooled", "correlated", "seasonal")
    ),
    pytest.param(CASES["top_m"], {"sampler": "pfws_paper"}, id="paper"),
    pytest.param(PAGES, FACTORIAL, id="factorial-gaussian"),
    pytest.param(PAGES, FACTORIAL | {"reward": WIDE, "epsilon": 0.01}, id="factorial"),
    pytest.param(PAGES, {"feedback": "total", "interactions": True}, id="interactions"),
]


def name_of(arm):
    return arm if isinstance(arm, str) else arm["name"]


def without(case, name):
    """The definition that lacks this arm, and what `add_arms` needs to bring it back."""
    definition = {"arms": [a for a in case.arms if name_of(a) != name], "structure": case.structure}
    addition = {"arms": [arm for arm in case.arms if name_of(arm) == name]}
    if listed := case.structure.get("actions"):
        kept = [action for action in listed if name not in action]
        definition["structure"] = {"kind": "explicit", "actions": kept}
        addition["actions"] = [action for action in listed if name in action]
    return definition, addition


def rewards_for(problem, assignments, means, rng):
    def draw(mean):
        return mean + rng.uniform(-0.05, 0.05)

    if problem.question.feedback == "total":
        totals = (draw(sum(map(means.get, one.action))) for one in assignments)
        return [Feedback({}, one, reward=r) for one, r in zip(assignments, totals, strict=True)]
    return [Feedback({arm: draw(means[arm]) for arm in one.action}, one) for one in assignments]


def reloaded(definition, problem, state):
    changes, saved = json.loads(json.dumps([problem.changes, state.to_dict()]))
    return Problem(definition, changes), State.from_dict(saved)


def counts(problem, state):
    return {arm.name: arm.count for arm in estimates(problem, state) if arm.count}


@pytest.mark.parametrize(("case", "fields"), RUNS)
def test_an_arm_joins_another_retires_and_the_best_that_is_left_wins(case, fields):
    rng, whole = np.random.default_rng(0), case.problem(**fields)
    values = rng.uniform(0.1, 0.9, whole.size)
    means = by_name(whole, whole.direction * values)
    # The best action by the unchanged structure's oracle, which has tests of its own.
    best = whole.structure.best(values)
    leaving = next(
        arm
        for arm in (best & whole.structure.contested).nonzero()[0]
        if _leaves_a_choice(whole, arm)
    )
    winner = whole.structure.best_without(values, np.arange(whole.size) == leaving)
    retired, expected = whole.names[leaving], set(whole.named(winner))

    definition, addition = {"arms": case.arms, "structure": case.structure}, None
    if not isinstance(case.structure, Oracle):
        newcomers = sorted(range(whole.size), key=lambda arm: not winner[arm])
        joining = next(arm for arm in newcomers if arm != leaving and _leaves_a_choice(whole, arm))
        definition, addition = without(case, whole.names[joining])
    definition |= {"reward": GAUSSIAN, **fields}
    problem = Problem(definition)
    state, unanswered = start(problem, patient=True), []

    def play(problem, state):
        """The last rounds stay open across the next change."""
        assignments, state = assign(problem, state, rng, 60)
        answered, unanswered[:] = unanswered + assignments[:-7], assignments[-7:]
        return assignments, observe(problem, state, rewards_for(problem, answered, means, rng))

    _, state = play(problem, play(problem, state)[1])
    if addition:
        before = counts(problem, state)
        problem, state = reloaded(definition, *add_arms(problem, state, **addition))
        assert counts(problem, state) == before
        _, state = play(problem, state)
    before = counts(problem, state)
    problem, state = reloaded(definition, *retire_arms(problem, state, [retired]))
    assert counts(problem, state) == before
    assignments, state = play(problem, state)
    assert not any(retired in one.action for one in assignments)
    state = observe(problem, state, rewards_for(problem, unanswered, means, rng))
    assert not state.counts.pending.any()

    assessment, state = finished(World(problem, means, SIGMA), state, rng)
    assert set(assessment.leader) == expected
    assert assessment.guarantee == assess(whole, start(whole)).guarantee
    margin = difference(problem, state, assessment.leader, assessment.challenger)
    truth = sum(map(means.get, assessment.leader)) - sum(map(means.get, assessment.challenger))
    assert margin.lower <= truth <= margin.upper
    assert all(slot.settled for slot in standings(problem, state, assessment))
    assert {one.code for one in diagnose(problem, state, assessment)} <= {"one_way_links"}


def _leaves_a_choice(problem, arm):
    try:
        rest, _ = retire_arms(problem, start(problem), [problem.names[arm]])
    except InvalidInput:
        return False
    return problem.structure.contested[arm] and rest.structure.contested.any()


@pytest.mark.parametrize("fields", ["pooled", "seasonal", "listed"])
def test_an_added_link_closes_a_cycle_and_its_route_wins(fields):
    case = cases.path([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (2, 1)], 0, 3, directed=True)
    means = {"a0": 0.1, "a1": 0.6, "a2": 0.1, "a3": 0.6, "a4": 0.1, "a5": 0.3}
    problem, rng = (
        replace(case, arms=case.arms[:-1]).problem(**FIELDS[fields]),
        np.random.default_rng(0),
    )
    assignments, state = assign(problem, start(problem), rng, 100)
    state = observe(problem, state, rewards_for(problem, assignments, means, rng))
    problem, state = add_arms(problem, state, case.arms[-1:])
    assert finished(World(problem, means, SIGMA), state, rng)[0].leader == ("a1", "a5", "a3")


def test_the_warning_of_one_way_links_follows_additions_and_outlasts_retirements():
    case = cases.path([(0, 1), (0, 2), (1, 3), (2, 3), (0, 3), (1, 2)], 0, 3)
    problem = replace(case, arms=case.arms[:-1]).problem()
    assert codes(problem, start(problem)) == set()
    problem, state = add_arms(problem, start(problem), case.arms[-1:])
    assert codes(problem, state) == {"one_way_links"}
    assert codes(*retire_arms(problem, state, ["a4"])) == {"one_way_links"}


@pytest.mark.parametrize("fields", ["pooled", "correlated", "seasonal", "listed"])
@pytest.mark.parametrize("case", [cases.top(1, 2), cases.explicit([(0,), (1,)], 2)])
def test_the_last_action_is_served_and_never_decided_on_until_it_has_a_rival(case, fields):
    problem, rng, means = (
        case.problem(**FIELDS[fields]),
        np.random.default_rng(0),
        {"a0": 0.8, "new": 0.2},
    )
    problem, state = retire_arms(problem, start(problem), ["a1"])
    assignments, state = assign(problem, state, rng, 300)
    state = observe(problem, state, rewards_for(problem, assignments, means, rng))
    assert {one.action for one in assignments} == {("a0",)}
    assert not assess(problem, state).stop
    assert codes(problem, state) == {"one_action_left"}
    actions = [["new"]] if "actions" in case.structure else []
    problem, state = add_arms(problem, state, ["new"], actions=actions)
    assert finished(World(problem, means, SIGMA), state, rng)[0].leader == ("a0",)
