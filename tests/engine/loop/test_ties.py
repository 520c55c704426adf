"""Ties with a baseline, relative tolerances, and tolerances that are set in mid-run."""

import math

import numpy as np
import pytest

from pfws_engine import (
    InvalidInput,
    Problem,
    assess,
    retire_arms,
    set_tolerance,
    start,
)
from pfws_engine.error_budget import parts
from pfws_engine.loop.changing import carry_over
from pfws_engine.loop.rules import analysis_of
from pfws_engine.methods.base import SEARCH_BUDGET, Claim
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.calibration.errors import errs_too_often
from tests.engine.cases import CASES, CLICKS, EVERY_CASE, GAUSSIAN, REWARDS
from tests.engine.data import by_name, exact, finished, reloaded, simulated, state_with

DELTA = 0.05
RULES = {"randomised": {"seasonal": True}, "pooled": {"seasonal": False}}
TESTS = {
    "randomised": {"reward": CLICKS, "seasonal": True},
    "randomised, heuristic": {"reward": GAUSSIAN, "seasonal": True, "threshold": "heuristic"},
    "product": {"reward": CLICKS, "seasonal": False},
    "product, σ unknown": {"reward": REWARDS["unknown_sigma"], "seasonal": False},
    "box": {"reward": CLICKS | {"correlated": True}, "seasonal": False},
    "pooled, heuristic": {"reward": GAUSSIAN, "threshold": "heuristic"},
}


def one_pick(size, **fields):
    return Problem({"arms": cases.names(size), "baseline": ["a0"], "delta": DELTA, **fields})


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize(
    ("ties", "gain", "leader", "finding"),
    [
        ("baseline", -0.02, "a0", "keep_baseline"),
        ("baseline", 1e-5, "a0", "keep_baseline"),
        ("baseline", 0.005, "a1", "better"),  # both claims hold
        ("baseline", 0.02, "a1", "better"),
        ("change", -0.02, "a0", "keep_baseline"),
        ("change", -0.005, "a1", "no_worse"),  # both claims hold
        ("change", 1e-5, "a1", "no_worse"),
    ],
)
def test_who_wins(rule, goal, ties, gain, leader, finding):
    problem = one_pick(3, epsilon=0.01, goal=goal, ties=ties, **RULES[rule])
    result = assess(problem, exact(problem, 0.3 + problem.direction * np.array([0, gain, -0.1])))
    assert (result.stop, result.leader, result.finding) == (True, (leader,), finding)
    is_strict = (ties, finding) == ("change", "keep_baseline")
    assert (result.epsilon, result.guarantee) == (0 if is_strict else 0.01, "proven")


@pytest.mark.parametrize("rule", RULES)
def test_a_variant_that_is_only_within_epsilon_does_not_stop_it(rule):
    fields = {"epsilon": 0.02, **RULES[rule]}
    without, tied = one_pick(2, baseline=None, **fields), one_pick(2, **fields)
    assert assess(without, exact(without, [0.3, 0.31], 20_000)).finding == "best"
    result = assess(tied, exact(tied, [0.3, 0.31], 20_000))
    assert (result.stop, result.finding, result.leader) == (False, None, ("a1",))


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("kind", ["top_m", "slots", "tree", "path", "searched_path"])
def test_a_claim_for_any_action_passes_just_if_it_is_true(kind, test):
    """With so many rounds, only a claim at the very edge could go either way."""
    case, rng = EVERY_CASE[kind], np.random.default_rng(0)
    plain = case.problem(goal="minimize" if len(kind) % 2 else "maximize")
    means, structure = rng.uniform(0.4, 0.6, plain.size), plain.structure
    best, worst = (structure.best(side * plain.direction * means) for side in (1, -1))
    others = [one for _, one in structure.alternatives(best, plain.direction * means)]
    actions = np.unique([best, worst, *others], axis=0)
    terms = {"epsilon": 0.11, "baseline": list(plain.named(worst)), "goal": plain.question.goal}
    problem = case.problem(**terms, **TESTS[test])
    analysis = analysis_of(problem, exact(problem, means, 10**9))
    values = problem.direction * actions @ means
    order = values.argsort()[::-1]
    for place in order[[0, 1, 2, len(order) // 2, -1]]:
        action, regret = actions[place], values.max() - values[place]
        assert analysis.look(Claim(action), SEARCH_BUDGET).stop <= (regret < 0.11)
        assert analysis.look(Claim(action, is_strict=True), SEARCH_BUDGET).stop <= (regret == 0)
    best, second = actions[order[:2]]
    assert analysis.look(Claim(best, better_than=second), SEARCH_BUDGET).stop
    assert analysis.look(Claim(second), SEARCH_BUDGET).stop
    assert not analysis.look(Claim(second, better_than=best), SEARCH_BUDGET).stop


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("ties", ["baseline", "change"])
def test_variants_that_are_no_better_ship_only_if_ties_allow_it(rule, ties):
    problem = one_pick(3, epsilon=0.25, ties=ties, **RULES[rule])
    world = World(problem, by_name(problem, [0.5] * 3))

    def ships(seed):
        return finished(world, start(problem), np.random.default_rng(seed))[0].leader != ("a0",)

    assert errs_too_often(ships, 20, DELTA) == (ties == "change")


@pytest.mark.parametrize("rule", RULES)
def test_with_one_pick_the_baseline_costs_no_delta(rule):
    problem = one_pick(5, epsilon=0.01, **RULES[rule])
    result = assess(problem, exact(problem, [0.3, 0.31, 0.2, 0.2, 0.2], 20_000))
    assert result.threshold == pytest.approx(math.log(4 / (0.9 * DELTA)))


@pytest.mark.parametrize("rule", RULES)
def test_with_several_picks_it_costs_a_fifth_until_the_arms_change(rule):
    plain, tied = (
        CASES["top_m"].problem(reward=CLICKS, epsilon=0.01, **RULES[rule], **fields)
        for fields in ({}, {"baseline": ["a0", "a1"]})
    )

    def threshold(problem, state):
        return assess(problem, state).threshold

    more = threshold(tied, start(tied)) - threshold(plain, start(plain))
    assert more == pytest.approx(-math.log(1 - parts.GAIN_SHARE))
    changed = (retire_arms(problem, start(problem), ["a4"]) for problem in (plain, tied))
    assert len({threshold(*one) for one in changed}) == 1


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("picks", [1, 2])
@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_a_relative_tolerance_nears_its_share_of_the_baseline_from_below(rule, picks, goal):
    problem = cases.top(picks, 4).problem(
        reward=CLICKS, relative_epsilon=0.1, baseline=cases.names(picks), goal=goal, **RULES[rule]
    )
    early, late = (
        assess(problem, exact(problem, [0.2, 0.2, 0.4, 0.1], rounds)).epsilon / (0.02 * picks)
        for rounds in (4_000, 10**7)
    )
    assert assess(problem, start(problem)).epsilon == 0
    assert 0.4 < early < 0.9 < 0.98 < late < 1


def test_a_relative_tolerance_of_a_negative_value_is_zero():
    problem = one_pick(2, reward=GAUSSIAN, relative_epsilon=0.5)
    result = assess(problem, state_with(problem, 10**6, [-1, -1]))
    assert (result.stop, result.epsilon) == (False, 0)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"epsilon": 0.1, "relative_epsilon": 0.1}, "not both"),
        ({"relative_epsilon": 0.1, "baseline": None}, "needs a baseline"),
        ({"ties": "change", "baseline": None}, "needs a baseline"),
    ],
)
def test_terms_that_do_not_fit_are_refused(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        one_pick(2, **fields)


@pytest.mark.parametrize("rule", RULES)
def test_a_tolerance_that_is_set_later_ends_a_tie_with_the_data_so_far(rule):
    first = one_pick(2, **RULES[rule])
    state = exact(first, [0.3, 0.3])
    assert not assess(first, state).stop
    problem, state = set_tolerance(first, state, relative_epsilon=0.02)
    result = assess(problem, state)
    assert (result.finding, result.guarantee) == ("keep_baseline", "proven")
    rebuilt = Problem({"arms": ["a0", "a1"], "baseline": ["a0"], **RULES[rule]}, problem.changes)
    assert assess(rebuilt, reloaded(state)).epsilon == result.epsilon
    with pytest.raises(InvalidInput, match="different changes"):
        assess(first, state)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("size", "fields", "change", "tests", "part"),
    [
        (2, {}, {"epsilon": 0.1}, 1, 0.9),
        (4, {"epsilon": 0.01}, {"epsilon": 0.1}, 3, 0.9),
        (4, {"epsilon": 0.01}, {"epsilon": 0}, 3, 0.9),
        (4, {}, {"epsilon": 0.1}, 2 * 12, 0.05),
        (2, {"baseline": None, "epsilon": 0.1}, {"baseline": ["a1"]}, 2 * 2, 0.05),
    ],
)
def test_only_a_new_list_of_tests_spends_delta(rule, size, fields, change, tests, part):
    problem = one_pick(size, **RULES[rule], **fields)
    threshold = assess(*set_tolerance(problem, start(problem), **change)).threshold
    assert threshold == pytest.approx(math.log(tests / (part * DELTA)))


def test_a_later_tolerance_never_aims_the_bets():
    first, rng = one_pick(2, epsilon=0.2), np.random.default_rng

    def weights(problem, state):
        world = World(problem, {"a0": 0.3, "a1": 0.3})
        return simulated(world, state, rng(0), 400).randomised.aim.weights

    changed = set_tolerance(first, start(first), epsilon=0.001)
    assert (weights(*changed) == weights(first, start(first))).all()


def test_a_restored_link_is_compared_again():
    problem = cases.explicit([(0,), (1,), (2,)], 3).randomised(reward=CLICKS)
    means, rng = {"a0": 0.3, "a1": 0.3, "a2": 0.7}, np.random.default_rng(0)
    state = simulated(World(problem, means), start(problem), rng, 60)
    problem, state = retire_arms(problem, state, ["a2"])
    state = simulated(World(problem, means), state, rng, 200)
    restored = problem.with_change({"restore": ["a2"]})
    state = simulated(World(restored, means), carry_over(problem, restored, state), rng, 1_500)
    assert assess(restored, state).stop
