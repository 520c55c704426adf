"""Each warning fires on the fault that it names."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from pfws_engine import Feedback, assess, assign, diagnose, observe, release, start
from pfws_engine.loop.copies import CopyMonitor
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import codes, state_with


def codes_after(model, reward, seasonal):
    """`reward(arm, round, rng)` is None where the feedback is lost."""
    problem, rng = (
        cases.top(2, 4).problem(reward=REWARDS[model], seasonal=seasonal),
        np.random.default_rng(0),
    )
    state = start(problem)
    for first in range(0, 1000, 50):
        assignments, state = assign(problem, state, rng, 50)
        feedback, lost = [], []
        for number, each in enumerate(assignments, start=first):
            rewards = {name: reward(problem.index[name], number, rng) for name in each.action}
            lost += [name for name, value in rewards.items() if value is None]
            feedback.append(Feedback({k: v for k, v in rewards.items() if v is not None}, each))
        state = release(problem, observe(problem, state, feedback), lost)
    return codes(problem, state)


def click(arm, number, rng):
    return float(rng.random() < 0.2 + arm / 10)


def normal(arm, number, rng):
    return rng.normal(arm / 5, 0.5)


@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize("model", REWARDS)
def test_a_healthy_run_has_no_warning(model, seasonal):
    assert codes_after(model, normal if "sigma" in model else click, seasonal) == set()


def test_rare_failures_are_not_taken_for_a_copied_outcome():
    """The top reward changes only when both arms fail, and so only in rounds that agree."""
    monitor = CopyMonitor().after([[1, 1], [1, 1], [1, 0], [1, 1], [0, 0]] * 10)
    assert (monitor.changes, monitor.identical) == (30, 20)


@pytest.mark.parametrize(
    ("answered", "expected"),
    [(slice(40), set()), (slice(None, None, 10), {"missing_zeros"})],
    ids=["the first", "every tenth"],
)
def test_a_few_ones_are_suspect_unless_the_other_rewards_may_only_be_late(answered, expected):
    problem = cases.top(1, 2).randomised(reward=REWARDS["bernoulli"])
    assignments, state = assign(problem, start(problem), np.random.default_rng(0), 400)
    ones = [Feedback(dict.fromkeys(each.action, 1), each) for each in assignments[answered]]
    assert codes(problem, observe(problem, state, ones)) == expected


FAULTS = {
    "drift": ("known_sigma", lambda arm, n, rng: normal(arm, n, rng) + (n > 500)),
    "copied_outcome": ("bernoulli", lambda arm, n, rng: n % 2),
    "missing_zeros": ("bernoulli", lambda arm, n, rng: click(arm, n, rng) or None),
    "spread_above_sigma": ("known_sigma", lambda arm, n, rng: 3 * normal(arm, n, rng)),
    "uneven_feedback": (
        "known_sigma",
        lambda arm, n, rng: None if arm == 2 and n % 2 else normal(arm, n, rng),
    ),
    "constant_rewards": ("unknown_sigma", lambda arm, n, rng: arm),
}


HARMLESS_TO_THE_RANDOMISED_RULE = {"drift", "spread_above_sigma"}


@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_raises_its_warning_under_each_rule_that_it_can_mislead(code, seasonal):
    is_harmless = seasonal and code in HARMLESS_TO_THE_RANDOMISED_RULE
    assert (code in codes_after(*FAULTS[code], seasonal)) != is_harmless


@pytest.mark.parametrize(("epsilon", "expected"), [(0.0, {"near_tie"}), (0.001, set())])
def test_a_near_tie_asks_for_an_epsilon(epsilon, expected):
    problem = cases.top(1, 2).problem(epsilon=epsilon)
    assert codes(problem, state_with(problem, 1e6, [0.0001, 0])) == expected


def test_an_unfinished_search_is_reported():
    problem = cases.top(1, 2).problem()
    assessment = replace(assess(problem, start(problem)), search_unfinished=True)
    [concern] = diagnose(problem, start(problem), assessment)
    assert concern.code == "search_unfinished"


@pytest.mark.parametrize(("unanswered", "expected"), [(0, set()), (1000, {"uneven_feedback"})])
def test_a_seasonal_arm_whose_rewards_lag_is_reported(unanswered, expected):
    problem, rng = cases.top(1, 2).problem(seasonal=True), np.random.default_rng(0)
    assignments, state = assign(problem, start(problem), rng, 4000)
    feedback = [
        Feedback({one.action[0]: normal(0, number, rng)}, one)
        for number, one in enumerate(assignments)
        if one.action[0] == problem.names[0] or number < 4000 - unanswered
    ]
    assert codes(problem, observe(problem, state, feedback)) == expected


@pytest.mark.parametrize(("epsilon", "expected"), [(1e-6, {"near_tie"}), (0.004, set())])
def test_an_epsilon_too_small_to_help_does_not_hide_a_tie(epsilon, expected):
    problem = cases.top(1, 2).problem(epsilon=epsilon)
    assert codes(problem, state_with(problem, 1e4, [0, 0])) == expected


@pytest.mark.parametrize(("chosen", "agreement"), [(2, 0.97), (3, 1.0)])
def test_models_that_answer_alike_are_no_copied_outcome(chosen, agreement):
    reward, asked = {"model": "bernoulli", "correlated": True}, {"kind": "top_m", "m": chosen}
    problem = cases.top(1, 3).pooled(reward=reward, exploration=asked)
    state, rng = start(problem), np.random.default_rng(0)
    for _ in range(30):
        assignments, state = assign(problem, state, rng, 50)
        feedback = []
        for each in assignments:
            answers = np.full(chosen, rng.random() < 0.7)
            answers[rng.integers(chosen)] ^= rng.random() > agreement
            feedback.append(Feedback(dict(zip(each.action, 1.0 * answers, strict=True)), each))
        state = observe(problem, state, feedback)
        assert "copied_outcome" not in codes(problem, state)


def test_one_way_links_are_reported_exactly_when_reversing_adds_routes():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(150):
        edges = [edge for edge in combinations(range(6), 2) if rng.random() < 0.45]
        routes = [
            len(list(nx.all_simple_paths(graph, 1, 5))) if {1, 5} <= set(graph) else 0
            for graph in (nx.DiGraph(edges), nx.Graph(edges))
        ]
        if routes[0] > 1:
            case = cases.path(edges, 1, 5)
            problem, declared = (
                case.problem(),
                case.problem(structure=case.structure | {"directed": True}),
            )
            outcomes.add(warned := codes(problem, start(problem)) == {"one_way_links"})
            assert warned == (routes[1] > routes[0])
            assert codes(declared, start(declared)) == set()
    assert outcomes == {True, False}
