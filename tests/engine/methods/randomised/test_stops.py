"""The randomised rule's thresholds, worked out here by hand, and when it stops."""

import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    abandon,
    assess,
    assign,
    diagnose,
    difference,
    estimates,
    observe,
    simulate,
    start,
)
from pfws_engine.loop.rules import analysis_of
from pfws_engine.methods.randomised.swaps import split
from pfws_engine.simulation.runs import looks, play
from pfws_engine.simulation.world import NoiselessWorld, World
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS, EVERY_CASE, REWARDS
from tests.engine.data import by_name, played, simulated

DELTA = 0.05
PART = 0.9 * DELTA  # the rest waits for tests that start later


def after_rounds(problem, means, count=2_000):
    world = NoiselessWorld(problem, by_name(problem, means))
    return simulated(world, start(problem), np.random.default_rng(0), count)


@pytest.mark.parametrize(
    ("case", "fields", "ways"),
    [
        (cases.top(1, 2), {}, 2),
        (cases.top(1, 2), {"epsilon": 0.1}, 1),
        (cases.top(1, 8), {}, 2),  # by rank, the runner-up has half
        (cases.top(1, 8), {"epsilon": 0.1}, 7),
        (cases.top(3, 8), {}, 3 * (1 + 1 / 4 + 1 / 9 + 1 / 16 + 1 / 25)),
        (cases.top(3, 8), {"epsilon": 0.1}, 3 * 5),
        (cases.slots("xxxyyz"), {"epsilon": 0.1}, (2 + 1) / (2 / 3)),  # a third is for pages
        (cases.slots("xxz"), {}, 2),  # as with two arms, either of which may win a tie
        (CASES["tree"], {}, 3 + 3),
        (CASES["tree"], {"epsilon": 0.1}, 3 * 3),
        (CASES["matching"], {}, 5),
    ],
)
def test_the_closest_challengers_threshold_is_its_share_of_delta(case, fields, ways):
    problem = case.randomised(delta=DELTA, reward=CLICKS, **fields)
    means = np.linspace(0.9, 0.1, problem.size)
    # One challenger is all but tied, and the others are far behind.
    best = problem.structure.best(means)
    actions = case.actions()[(case.actions() != best).any(axis=1)]
    added = actions[(actions @ means).argmax()] & ~best
    means[added] += (best @ means - (actions @ means).max()) / added.sum() * 0.999
    threshold = assess(problem, after_rounds(problem, means, 5_000)).threshold
    assert threshold == pytest.approx(math.log(ways / PART))


def test_the_heuristic_is_a_z_test():
    problem = cases.top(1, 2).randomised(reward=CLICKS, threshold="heuristic", delta=0.1)
    assessment = assess(problem, after_rounds(problem, [0.52, 0.48], 10_032))
    assert assessment.statistic == pytest.approx(0.04**2 / (2 * 1 / 10_000), rel=0.01)
    assert assessment.threshold == pytest.approx(math.log((1 + math.log(10_032)) / 0.1))


@pytest.mark.parametrize("kind", ["top_m", "slots", "tree", "matching", "searched_path"])
@pytest.mark.parametrize("epsilon", [0.0, 0.05])
def test_minimising_mirrors_maximising(kind, epsilon):
    up, down = (
        EVERY_CASE[kind].randomised(
            reward=REWARDS["bounded"] | {"low": -1}, goal=g, epsilon=epsilon
        )
        for g in ("maximize", "minimize")
    )
    means = np.random.default_rng(0).uniform(-0.5, 0.5, up.size)
    most, least = assess(up, after_rounds(up, means)), assess(down, after_rounds(down, -means))
    assert (most.leader, most.challenger) == (least.leader, least.challenger)
    assert most.statistic == pytest.approx(least.statistic, rel=1e-3)


@pytest.mark.parametrize("kind", EVERY_CASE)
@pytest.mark.parametrize(
    ("model", "guarantee"),
    [("bernoulli", "proven"), ("bounded", "proven"), ("unknown_sigma", "asymptotic")],
)
@pytest.mark.usefixtures("few_looks")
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


def noiseless_rounds(problem, means):
    return play(NoiselessWorld(problem, by_name(problem, means)), 0, batch_share=0.2)[0].rounds


@pytest.mark.parametrize(
    ("slots", "means", "epsilon"),
    [
        ("xxyyzz", [0, 0.02, 0, 0.01, 0, 0.03], 0.0),
        ("xxyyzz", [0, 0.02, 0, 0.01, 0, 0.03], 0.02),
        ("xxxyyyzzww", [0, 0.02, 0.01, 0, 0, 0, 0.01, 0, 0.05, 0], 0.02),
    ],
)
def test_the_rounds_left_are_about_right_when_the_estimates_are(slots, means, epsilon):
    problem = cases.slots(slots).problem(feedback="total", interactions=False, epsilon=epsilon)
    world, guesses = NoiselessWorld(problem, by_name(problem, means)), []
    for assessment, state in looks(world, 0, batch_share=0.1):
        guesses.append((state.rounds, assessment.rounds_left))
        if assessment.stop:
            break
    ends = [rounds + left for rounds, left in guesses if rounds > state.rounds / 10]
    assert ends == pytest.approx([state.rounds] * len(ends), rel=0.2)
    assert ends[-2] == pytest.approx(state.rounds, rel=0.01)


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
    tie = World(problem, by_name(problem, [5e14] * 2))
    assert not play(tie, 0, max_rounds=10**7, batch_share=0.25)[0].decided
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


def test_a_split_spends_epsilon_and_no_other_leaves_the_weakest_swap_better_off():
    rng = np.random.default_rng(0)
    for _ in range(200):
        owners, gaps, radii = rng.integers(4, size=9), rng.normal(0, 1, 9), rng.uniform(0.1, 3, 9)
        slack, parts = split(1.0, owners, gaps, radii), np.zeros(4)
        parts[owners] = slack
        assert (parts[owners] == slack).all()
        assert parts.min() >= 0
        assert 1 - 1e-6 < parts.sum() <= 1 + 1e-12
        others = rng.dirichlet(np.ones(4), 50)[:, owners]
        assert ((gaps + others) / radii).min(axis=1).max() <= ((gaps + slack) / radii).min() + 1e-6


@pytest.mark.parametrize("kind", ["top_m", "slots", "tree", "pages"])
def test_an_epsilon_stop_leaves_no_action_that_could_gain_more(kind):
    """Its swaps' gains, each at its limit, sum to at most ε, or it is beaten whole."""
    case, rng = CASES.get(kind) or cases.slots("xxxyyzzww"), np.random.default_rng(0)
    problem = case.randomised(reward=CLICKS, epsilon=0.1)
    world = World(problem, by_name(problem, rng.uniform(0.5, 0.52, problem.size)))
    assessment, state = next(one for one in looks(world, 0, batch_share=0.1) if one[0].stop)
    challenge, leader = analysis_of(problem, state)._challenge, problem.mask(assessment.leader, "")
    swaps = problem.structure.challengers(leader)
    gains = -challenge.contrasts(swaps).lower_limits(challenge.test, challenge.threshold.base)
    worst, beaten_whole = -swaps.least(-np.maximum(gains, 0), problem.size), 0
    for action in case.actions():
        dropped, added = leader & ~action, action & ~leader
        if min(worst[dropped].sum(), worst[added].sum()) > 0.1 + 1e-4 and worst[added].all():
            whole, size = swaps.one(leader ^ action), added.sum()
            found = challenge.evidence.of_sets(whole, challenge.signs(leader))
            spread = replace(found.spread, scale=found.spread.scale * size)
            needed = problem.randomised.pages_log_shares[size - 2] - math.log(PART)
            assert challenge.test.log_evidence(spread, found.excess(0.1)) >= needed
            beaten_whole += 1
    assert (beaten_whole > 0) == (kind == "pages")


@pytest.mark.usefixtures("few_looks")
def test_testing_slots_together_saves_rounds(monkeypatch):
    """Four tied slots' errors add to twice one's, where their worst cases add to four times."""
    fields = {"feedback": "total", "interactions": False, "epsilon": 0.1}
    together = noiseless_rounds(cases.slots("wwxxyyzz").problem(**fields), [0] * 8)
    monkeypatch.setattr("pfws_engine.methods.randomised.rule._has_pages", lambda slots: False)
    assert together < 0.45 * noiseless_rounds(cases.slots("wwxxyyzz").problem(**fields), [0] * 8)


def test_swaps_beyond_the_closest_are_tested_too(monkeypatch):
    problem = cases.top(3, 6).problem(reward=CLICKS)
    state = after_rounds(problem, [0.9, 0.9, 0.5, 0.499, 0.1, 0.1])
    monkeypatch.setattr(
        "pfws_engine.methods.randomised.swaps.SwapChallenge._closest_swaps",
        lambda self, leader: self.structure.challengers(leader).take(np.array([-1])),
    )
    assessment = assess(problem, state)
    assert (assessment.stop, assessment.challenger) == (False, ("a0", "a1", "a3"))


def test_the_quick_bounds_hardly_delay_a_stop(monkeypatch):
    problem = cases.top(8, 24).problem(reward=CLICKS)
    world, states = NoiselessWorld(problem, by_name(problem, [0.6] * 8 + [0.4] * 16)), []
    for assessment, state in looks(world, 0, batch_share=0.05):
        states.append(state)
        if assessment.stop:
            break
    monkeypatch.setattr("pfws_engine.methods.randomised.challenge.SHORTLIST", 1_000)
    assert assess(problem, state).stop
    assert not assess(problem, [one for one in states if one.rounds < state.rounds / 1.02][-1]).stop


def test_the_heuristic_has_no_evidence_while_an_arm_lacks_a_guess():
    """With no range, no round counts until every arm has had two rewards."""
    problem = cases.explicit([(0,), (1,)], 2).randomised(threshold="heuristic")
    assignments, state = assign(problem, start(problem), np.random.default_rng(0), 200)
    first = [Feedback({"a0": one.number % 2}, one) for one in assignments if "a0" in one.action]
    second = [one for one in assignments if "a1" in one.action]
    assessment = assess(problem, observe(problem, abandon(problem, state, second), first))
    assert (assessment.stop, assessment.statistic) == (False, 0)


def test_a_stop_that_one_slot_keeps_from_the_joint_test_is_a_plain_false():
    """And not NumPy's, which JSON refuses."""
    problem = cases.slots("xxyy").randomised(epsilon=0.05, sampler="uniform")
    sigmas = by_name(problem, [1, 1, 0.02, 0.02])
    world = NoiselessWorld(problem, dict.fromkeys(problem.names, 0), sigmas)
    for assessment, _ in looks(world, 0, max_rounds=25_000, batch_share=0.25):
        assert type(assessment.stop) is bool
