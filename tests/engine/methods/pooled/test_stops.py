"""When the product and box rules stop, and when they must not."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from pfws_engine import assess, diagnose, estimates, start
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from pfws_engine.loop.rules import analysis_of
from pfws_engine.methods.base import Claim
from pfws_engine.methods.pooled.intervals import confidence_bounds
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE, REWARDS
from tests.engine.data import hypotheses_of, played, state_with, with_rewards


@pytest.mark.parametrize("kind", ["top_m", "path", "searched_matching"])
@pytest.mark.parametrize("model", REWARDS)
@pytest.mark.parametrize("correlated", [False, True])
def test_constant_rewards_never_stop(kind, model, correlated):
    problem = EVERY_CASE[kind].pooled(reward=REWARDS[model] | {"correlated": correlated})
    for count in (1, 100, 1e9):
        assert not assess(problem, state_with(problem, count, 0, 0)).stop
        if kind != "path":  # there, the longest path really is the best
            assert not assess(problem, state_with(problem, count, 1, 0)).stop


@pytest.mark.parametrize("model", REWARDS)
def test_a_few_constant_rewards_are_not_taken_for_noiseless(model):
    problem = cases.top(1, 2).pooled(reward=REWARDS[model])
    assert not assess(problem, state_with(problem, 2, [1, 0], 0)).stop


def test_an_unseen_arm_prevents_the_stop_unless_it_is_in_every_action():
    problem, means = cases.slots("xxy").pooled(), [1, 0, 0]
    assert not assess(problem, state_with(problem, [1e6, 0, 1e6], means)).stop
    assert assess(problem, state_with(problem, [1e6, 1e6, 0], means)).stop


@pytest.mark.parametrize("seed", range(4))
def test_rounding_of_huge_rewards_does_not_break_a_tie(seed):
    problem, rng = cases.top(1, 2).pooled(), np.random.default_rng(seed)
    state = start(problem)
    for _ in range(1000):
        rewards = rng.normal(5e14, 0.5, 2)
        state = with_rewards(state, Moments.of(2, np.arange(2), rewards, np.ones(2)))
    assert not assess(problem, state).stop


def test_the_last_digit_of_a_mean_is_no_evidence():
    problem = cases.top(1, 2).pooled()
    assert not assess(problem, state_with(problem, 1e9, [5e14, np.nextafter(5e14, 0)])).stop


@pytest.mark.parametrize("kind", ["forest", "explicit", "searched_path"])
@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize(
    ("reward", "offset", "scale", "fields"),
    [
        ({"model": "gaussian", "sigma": 1e-12}, 0, 1e15, {"delta": 1e-12}),
        ({"model": "gaussian", "sigma": 1e15}, 0, 1e-12, {"delta": 1 - 1e-16}),
        ({"model": "gaussian", "sigma": 1e-12}, -9e14, 1e14, {}),
        ({"model": "gaussian"}, 1e9, 1, {"epsilon": 1e15}),
        ({"model": "gaussian"}, 0, 1e-28, {"sampler": "pfws_paper"}),
        ({"model": "bounded", "low": 0, "high": 1e-12}, 0, 1e-12, {"epsilon": 5e-324}),
        ({"model": "bounded", "low": -1e15, "high": 1e15}, 0, 0, {"threshold": "heuristic"}),
    ],
)
def test_extreme_inputs_give_finite_figures(kind, correlated, reward, offset, scale, fields):
    problem = EVERY_CASE[kind].pooled(reward=reward | {"correlated": correlated}, **fields)
    state, rng = start(problem), np.random.default_rng(0)
    for count in (0, 1, 60, 30):
        state = played(problem, state, rng, lambda arm: offset + scale * rng.random(), count)
        assessment = assess(problem, state)
        diagnose(problem, state, assessment)
        figures = [state.to_dict(), *map(asdict, [assessment, *estimates(problem, state)])]
        json.dumps(figures, allow_nan=False)
        assert (assessment.progress == 1) == assessment.stop


@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize("correlated", [False, True])
def test_minimising_mirrors_maximising(kind, correlated):
    reward = REWARDS["known_sigma"] | {"correlated": correlated}
    up, down = (EVERY_CASE[kind].pooled(reward=reward, goal=g) for g in ("maximize", "minimize"))
    means = np.random.default_rng(0).normal(size=up.size)
    assert assess(up, state_with(up, 300, means)) == assess(down, state_with(down, 300, -means))


def test_fewest_clicks_mirrors_most_misses():
    up, down = (
        cases.top(1, 2).pooled(reward=REWARDS["bernoulli"], goal=goal)
        for goal in ("maximize", "minimize")
    )
    rates = np.array([0.02, 0.03])
    fewest = assess(down, state_with(down, 5000, rates))
    assert fewest.statistic == pytest.approx(assess(up, state_with(up, 5000, 1 - rates)).statistic)


def test_epsilon_is_for_the_whole_action_and_not_for_each_swap():
    one, many = (cases.slots(cases.names(count) * 2).pooled(epsilon=0.1) for count in (1, 50))
    assert assess(one, state_with(one, 10_000, 0)).stop
    assert not assess(many, state_with(many, 10_000, 0)).stop
    assert assess(many, state_with(many, 1e8, 0)).stop


@pytest.mark.parametrize("kind", ["top_m", "slots", "tree", "forest"])
def test_an_epsilon_stop_leaves_no_action_that_could_gain_more(kind):
    """Its swaps' gains, each at its confidence limit, sum to at most ε, or it is beaten whole."""
    problem, actions = CASES[kind].pooled(epsilon=0.1), CASES[kind].actions()
    rng = np.random.default_rng(0)
    for _ in range(5):
        means, shares = rng.uniform(0, 0.05, problem.size), rng.uniform(1, 3, problem.size)
        states = (state_with(problem, 500 * 1.1**n * shares, means) for n in range(80))
        hypotheses = hypotheses_of(problem, next(s for s in states if assess(problem, s).stop))
        swaps = problem.structure.challengers(hypotheses.leader)
        gains = hypotheses.mixture.slack_to_reach(
            swaps, hypotheses.threshold.base, np.full(len(swaps), 0.2), 12
        )
        worst = -swaps.least(-np.maximum(gains, 0), problem.size)
        for action in actions:
            dropped, added = hypotheses.leader & ~action, action & ~hypotheses.leader
            if min(worst[dropped].sum(), worst[added].sum()) > 0.1 + 1e-9:
                whole = Challengers.against(hypotheses.leader, action[None])
                evidence = hypotheses.mixture.evaluate(whole, 0.1).log_evidence
                joint = hypotheses.threshold.second
                assert evidence >= joint.base + joint.per_arm * whole.sizes


def test_only_one_swap_gets_the_relief():
    problem = cases.top(1, 60).pooled()
    state = state_with(problem, 1000, [1, 0.9, 0.9] + [0] * 57)
    analysis = analysis_of(problem, state)
    tested = analysis.look(Claim(analysis.leader), budget=0).comparisons
    assert (tested.thresholds < tested.thresholds.max()).sum() == 1
    assert tested.threshold == tested.thresholds.max()


def test_swaps_beyond_the_shortlist_are_tested_too(monkeypatch):
    problem = cases.top(20, 40).pooled()
    state = state_with(problem, 1000, [2] * 19 + [1.001, 1] + [0] * 19)
    monkeypatch.setattr("pfws_engine.methods.pooled.product.lowest", lambda *_: np.arange(5))
    assert not assess(problem, state).stop


@pytest.mark.parametrize("kind", CASES)
def test_the_box_rule_agrees_with_trying_every_action(kind):
    problem = CASES[kind].pooled(reward=REWARDS["bounded"] | {"correlated": True}, epsilon=0.02)
    actions, means = CASES[kind].actions(), np.random.default_rng(0).random(problem.size)
    stops = []
    for count in 4.0 ** np.arange(1, 12):
        state = state_with(problem, count, means, 0.1)
        hypotheses = hypotheses_of(problem, state)
        edges = confidence_bounds(
            hypotheses.fit, hypotheses.mixture, hypotheses.signs, hypotheses.threshold.base
        )
        margins = Challengers.against(hypotheses.leader, actions).total(hypotheses.signs * edges)
        stops.append(assess(problem, state).stop)
        assert stops[-1] == (margins.min() >= -0.02)
    assert set(stops) == {False, True}


def test_the_heuristic_is_the_papers_statistic():
    problem = cases.top(1, 2).pooled(threshold="heuristic", delta=0.1)
    assessment = assess(problem, state_with(problem, 100, [0.2, 0]))
    assert assessment.statistic == pytest.approx(0.2**2 / (2 * 0.5 / 100))
    assert assessment.threshold == pytest.approx(np.log((1 + np.log(100)) / 0.1))
