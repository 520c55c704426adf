"""The randomised rule's bound, its shares of δ, and when it stops."""

import json
import math
from collections import Counter
from dataclasses import asdict, replace
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

from benchmarks.engine import hostile
from pfws_engine import assess, diagnose, difference, estimates, simulate, start
from pfws_engine.simulation.runs import looks, play
from pfws_engine.simulation.world import NoiselessWorld, World
from pfws_engine.stopping.randomised import challenges
from pfws_engine.bets.bernstein import deviation, quick_deviation
from pfws_engine.error_budget import pairs
from pfws_engine.error_budget.shares import Shares
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE, REWARDS
from tests.engine.data import by_name, played

DELTA = 0.05


def log_evidence(excess, squares, cubes, drop, scale):
    """The average of docs/stopping.md, written out without the engine's code."""
    octaves = np.arange(-22, 2.5, 0.5)
    weights = 1 / (1 + ((octaves + 4) / 2) ** 2) ** 2
    terms = [
        math.log(weight)
        + bet * excess
        - bet**2 * squares / 2
        - bet**3 * cubes / (3 - 3 * bet * drop)
        for bet, weight in zip(2**octaves / scale, weights / weights.sum(), strict=True)
        if bet * drop < 1
    ]
    return logsumexp(terms)


@pytest.mark.parametrize(
    "figures", [(0, 0, 2, 2), (40, 900, 30, 3), (5e4, 1e5, 10, 4), (1e12, 0, 0.5, 2)], ids=str
)
def test_the_bound_is_where_the_average_of_the_bets_reaches_the_threshold(figures):
    root = brentq(lambda excess: log_evidence(excess, *figures) - 7, 0, 1e9)
    arrays = np.array([*figures, 7.0])[:, None]
    assert root * (1 - 1e-9) <= deviation(*arrays)[0] <= root * 1.001
    assert root <= quick_deviation(*arrays)[0] <= root * 1.5


def test_the_bound_is_crossed_in_at_most_delta_of_skewed_walks():
    """Each term is 0.1, or else the full drop of -1, which is the bound's hardest case."""
    terms = np.where(np.random.default_rng(0).random((2_000, 300)) < 1 / 11, -1, 0.1)
    ones = np.ones(terms[:, ::10].size)
    squares, cubes = (part.cumsum(axis=1)[:, ::10] for part in (terms**2, 1.0 * (terms < 0)))
    bounds = deviation(squares.ravel(), cubes.ravel(), ones, ones, ones * math.log(1 / 0.2))
    bounds = bounds.reshape(squares.shape)
    assert 0 < (terms.cumsum(axis=1)[:, ::10] > bounds).any(axis=1).mean() <= 0.2


@pytest.mark.parametrize(
    ("case", "fields", "ways"),
    [
        (cases.top(1, 2), {}, 2),
        (cases.top(3, 8), {"epsilon": 0.1}, 8 * 7),
        (cases.slots("xxxyyz"), {}, 3 * 2 + 2),
        (cases.slots("xxxyyz"), {"epsilon": 0.1}, (3 * 2 + 2) / 0.75),  # a quarter is for pages
        (CASES["tree"], {}, 6 * 5),
        (CASES["matching"], {}, 6 * 5),
        (EVERY_CASE["searched_matching"], {}, 2 * 49),
    ],
)
def test_delta_is_shared_among_ordered_pairs(case, fields, ways):
    problem = case.problem(seasonal=True, delta=DELTA, **fields)
    assert assess(problem, start(problem)).threshold == pytest.approx(math.log(ways / DELTA))


@pytest.mark.parametrize("kind", CASES)
def test_the_shares_of_all_comparisons_sum_to_at_most_one(kind):
    structure, actions = CASES[kind].problem().structure, CASES[kind].actions().astype(int)
    signed = {tuple(first - second) for first, second in permutations(actions, 2)}
    total = np.exp(-pairs.among_pairs(structure, np.count_nonzero(list(signed), axis=1))).sum()
    assert total == pytest.approx(1) if kind in ("top_m", "slots") else total <= 1 + 1e-9
    for baseline in actions:
        sizes = Counter(np.count_nonzero(actions - baseline, axis=1).tolist())
        shares = [n * math.exp(-pairs.among_rivals(structure, s)) for s, n in sizes.items() if s]
        assert sum(shares) <= 1 + 1e-9
    assert pairs.among_actions(structure) >= math.log(len(actions)) - 1e-9


@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize(
    ("model", "guarantee"),
    [("bernoulli", "proven"), ("bounded", "proven"), ("unknown_sigma", "asymptotic")],
)
def test_separated_means_are_decided_rightly(kind, model, guarantee):
    goal = "minimize" if model == "bounded" else "maximize"
    problem = EVERY_CASE[kind].problem(reward=REWARDS[model], seasonal=True, goal=goal)
    means = by_name(problem, np.random.default_rng(1).uniform(0.05, 0.95, problem.size))
    run, state = play(World(problem, means, sigmas=0.5), 0, delay=50, batch_share=0.25)
    assert (run.decided, run.wrong, assess(problem, state).guarantee) == (True, False, guarantee)


def test_samples_may_come_from_an_exploration_set():
    single = {"kind": "top_m", "m": 1}
    problem = cases.top(2, 4).problem(exploration=single, seasonal=True, threshold="heuristic")
    assert simulate(problem, by_name(problem, range(4)), 0).leader == ("a2", "a3")


@pytest.mark.parametrize("kind", ["top_m", "tree", "page", "wide page"])
def test_an_epsilon_stop_leaves_no_action_that_could_gain_more(kind, monkeypatch):
    """With made-up radii that the tests' own intervals allow to be the true errors."""
    monkeypatch.setattr(challenges, "MOST_COMBINATIONS", 6 if kind == "wide page" else 256)
    case = cases.slots("xxxyyzzw") if "page" in kind else CASES[kind]
    structure, actions = case.problem().structure, case.actions()
    challenge = challenges.choose_challenge(structure, 1.0, True, Shares(structure))
    rng = np.random.default_rng(0)
    stops = 0
    for _ in range(300):
        scores, errors = rng.random(structure.size), rng.random(structure.size) * 0.6
        leader = structure.best(scores)
        edges = np.where(leader, scores, -scores)
        tested = challenge.test(leader, edges, lambda sets, _, errors=errors: sets.total(errors))
        if (tested.gaps + tested.slack >= tested.radii).all():
            stops += 1
            assert ((actions ^ leader) @ (errors - edges)).max() <= 1 + 1e-9
        elif "page" in kind:
            assert ((actions ^ leader) @ (errors - edges)).max() > 1 - 1e-9
    assert 30 < stops < 295


def noiseless_rounds(problem, means):
    return play(NoiselessWorld(problem, by_name(problem, means)), 0, batch_share=0.02)[0].rounds


def test_testing_slots_together_saves_rounds(monkeypatch):
    """Four tied slots' errors add to twice one's, where their worst cases add to four times."""
    fields = {"feedback": "total", "epsilon": 0.1}
    together = noiseless_rounds(cases.slots("wwxxyyzz").problem(**fields), [0] * 8)
    monkeypatch.setattr(challenges, "MOST_COMBINED", 1)
    assert together < 0.45 * noiseless_rounds(cases.slots("wwxxyyzz").problem(**fields), [0] * 8)


@pytest.mark.parametrize("epsilon", [0.0, 0.02])
def test_the_rounds_left_are_about_right_when_the_estimates_are(epsilon):
    problem = cases.slots("xxyyzz").problem(feedback="total", epsilon=epsilon)
    world, guesses = NoiselessWorld(problem, by_name(problem, [0, 0.02, 0, 0.01, 0, 0.03])), []
    for assessment, state in looks(world, 0, batch_share=0.05):
        guesses.append((state.rounds, assessment.rounds_left))
        if assessment.stop:
            break
    ends = [rounds + left for rounds, left in guesses if rounds > state.rounds / 10]
    assert ends == pytest.approx([state.rounds] * len(ends), rel=0.2)


@pytest.mark.parametrize("model", REWARDS)
@pytest.mark.parametrize("value", [0, 1])
def test_constant_rewards_never_stop(model, value):
    problem = cases.top(2, 4).problem(reward=REWARDS[model], seasonal=True)
    state, rng = start(problem), np.random.default_rng(0)
    for count in (1, 32, 3, 300):
        state = played(problem, state, rng, lambda arm: value, count)
        assert not assess(problem, state).stop


def test_rounding_of_huge_rewards_does_not_break_a_tie():
    problem = cases.top(1, 2).problem(seasonal=True)
    assert not simulate(problem, by_name(problem, [5e14] * 2), 0, max_rounds=10**7).decided
    assert simulate(problem, by_name(problem, [1e9, 1e9 + 0.1]), 0, max_rounds=10**4).decided


@pytest.mark.parametrize("kind", ["slots", "explicit", "searched_path"])
@pytest.mark.parametrize(
    ("reward", "offset", "scale", "fields"),
    [
        ({"model": "gaussian", "sigma": 1e-12}, 0, 1e15, {"delta": 1e-12}),
        ({"model": "gaussian", "sigma": 1e15}, 0, 1e-12, {"delta": 1 - 1e-16}),
        ({"model": "gaussian"}, 1e9, 1, {"epsilon": 1e15}),
        ({"model": "gaussian"}, 0, 1e-28, {}),
        ({"model": "bounded", "low": 0, "high": 1e-12}, 0, 1e-12, {"epsilon": 5e-324}),
        ({"model": "bounded", "low": -1e15, "high": 1e15}, 0, 0, {"threshold": "heuristic"}),
    ],
)
def test_extreme_inputs_give_finite_figures(kind, reward, offset, scale, fields):
    problem = EVERY_CASE[kind].problem(reward=reward, seasonal=True, **fields)
    state, rng = start(problem), np.random.default_rng(0)
    for count in (0, 1, 90, 60):
        state = played(problem, state, rng, lambda arm: offset + scale * rng.random(), count)
        assessment = assess(problem, state)
        diagnose(problem, state, assessment)
        margin = difference(
            problem, state, assessment.leader, assessment.challenger or assessment.leader
        )
        figures = [state.to_dict(), *map(asdict, [assessment, margin, *estimates(problem, state)])]
        json.dumps(figures, allow_nan=False)
        assert (assessment.progress == 1) == assessment.stop


def errors_in(case, seeds, budget):
    short = replace(case, budget=min(case.budget, budget))
    return sum(hostile.run(short, seed, watch_lift=False).wrong for seed in seeds)


def test_hostile_worlds_cause_few_errors():
    """One short run of each. docs/benchmarks.md has the long version."""
    worlds = enumerate(hostile.CASES.values())
    assert sum(errors_in(case, [seed], 2_500) for seed, case in worlds) <= DELTA * len(
        hostile.CASES
    )


@pytest.mark.parametrize(
    ("case", "variant"),
    [
        (hostile.FAST_CYCLE, hostile.without_cross_terms),
        (hostile.LOPSIDED, hostile.with_played_arms_only),
    ],
)
def test_the_same_check_fails_when_the_rule_is_broken(case, variant):
    assert errors_in(case, range(6), 3_000) == 0
    with variant():
        assert errors_in(case, range(6), 3_000) >= 2
