"""Each threshold against its documented value, worked out here by hand."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from pfws_engine import Oracle, assess, start
from tests.engine import cases
from tests.engine.cases import REWARDS, SEARCHED
from tests.engine.data import state_with
from tests.engine.reference import gaussian_evidence, gaussian_gap_needed

DELTA = 0.05
PART = 0.9 * DELTA  # the rest waits for tests that start later
CORRELATED = {"reward": REWARDS["known_sigma"] | {"correlated": True}}
PAIRED = {"reward": REWARDS["bernoulli"] | {"correlated": True}}
COMPLETE_GRAPH = cases.tree(list(combinations(range(5), 2)))  # 4 chosen edges and 6 unchosen
MATCHING = SEARCHED["searched_matching"]
DERANGEMENTS = {2: 1, 3: 2, 4: 9, 5: 44, 6: 265, 7: 1854}


@pytest.mark.parametrize(
    ("case", "fields", "ways"),
    [
        (cases.top(1, 2), {}, 2),
        (cases.top(1, 2), {"epsilon": 0.1}, 1),
        (cases.top(3, 8), {}, 7),
        (cases.slots("xxxyyyyzz"), {"epsilon": 0.1}, (2 + 3 + 1) / 0.9),
        (cases.top(3, 8), {"epsilon": 0.1}, 3 * 5),
        (cases.top(1, 50), {"epsilon": 0.1}, 49),
        (cases.top(5, 50), {"epsilon": 0.01}, 5 * 45),
        (cases.top(45, 50), {"epsilon": 0.1}, 45 * 5),
        (cases.slots("xxxyyyyz"), {}, 2 + 3),
        (COMPLETE_GRAPH, {}, 6 + 4 * 3 / 2),
        (COMPLETE_GRAPH, {"epsilon": 0.1}, 4 * 6),
        (cases.explicit([(0,), (1,), (2,), (3,)], 4), {}, 3),
        (cases.top(3, 8), {"reward": REWARDS["unknown_sigma"]}, 7 / 0.9),
        (cases.top(5, 50), CORRELATED, 50),
        (cases.slots("xxxyyyyz"), CORRELATED, 7),
        (MATCHING, CORRELATED, 49),
        (cases.top(5, 12), PAIRED, 12 / 0.75),
        (cases.top(5, 51), PAIRED, 51),
        (MATCHING, PAIRED, 49),
    ],
)
def test_the_threshold_shares_delta_among_the_ways_to_be_wrong(case, fields, ways):
    problem = case.pooled(delta=DELTA, **fields)
    state = state_with(problem, 1000, np.linspace(0, 1, problem.size))
    expected = pytest.approx(math.log(ways / PART))
    assert assess(problem, start(problem)).threshold == expected
    assert assess(problem, state).threshold == expected


def test_in_a_large_group_one_swap_needs_a_quarter_of_delta_and_the_others_share_the_rest():
    problem = cases.top(5, 50).pooled(delta=DELTA)
    one_close, two_close = (
        assess(problem, state_with(problem, 1000, [1] * 4 + close + [0] * 43))
        for close in ([0.5, 0.49, 0], [0.5, 0.49, 0.49])
    )
    assert one_close.threshold == pytest.approx(math.log(4 / PART))
    assert two_close.threshold == pytest.approx(math.log((2 * 50 - 4) / (0.75 * PART)))


def matching_threshold(rows):
    """ln(G(q)/(qⁿ·δ)) for a 7 × 7 matching whose challenger moves so many rows."""

    def threshold(q, rows):
        mass = sum(math.comb(7, j) * ways * q ** (2 * j) for j, ways in DERANGEMENTS.items())
        return math.log(mass / q ** (2 * rows) / PART)

    discounts = [0.7, 0.6, 0.5, 0.42, 0.35, 0.28, 0.2, 0.14, 0.1, 0.05, 0.02, 0.01]
    return threshold(min(discounts, key=lambda q: threshold(q, 3)), rows)


def with_a_close_cycle(problem, rows, count):
    """The diagonal leads, and only moving the first `rows` rows along by one comes close."""
    means = np.eye(7)
    means[np.arange(rows), (np.arange(rows) + 1) % rows] = 0.98
    return state_with(problem, count, means.ravel())


@pytest.mark.parametrize("rows", [2, 3, 6])
def test_a_distant_challenger_gets_a_smaller_share_of_delta(rows):
    problem = MATCHING.pooled(delta=DELTA)
    assessment = assess(problem, with_a_close_cycle(problem, rows, 1000))
    assert len(set(assessment.challenger) - set(assessment.leader)) == rows
    assert assessment.threshold == pytest.approx(matching_threshold(rows))


def test_the_search_holds_an_unknown_challenger_to_its_own_threshold(monkeypatch):
    """The counts rise in small steps, so a search that stops even a little early is caught."""
    problem, far_off = MATCHING.pooled(delta=DELTA), tuple(range(6, 43, 6))
    monkeypatch.setattr(
        "pfws_engine.methods.pooled.analysis.refresh_candidates", lambda *_: (far_off,)
    )
    stops = []
    for count in 8000 * 1.03 ** np.arange(15):
        state = with_a_close_cycle(problem, 3, count)
        stops.append(assess(problem, state).stop)
        assert stops[-1] == (gaussian_evidence(0.06, 6, count) >= matching_threshold(3))
    assert set(stops) == {False, True}


def test_the_threshold_before_any_data_is_that_of_a_challenger_two_arms_away():
    problem = MATCHING.pooled(delta=DELTA)
    assert assess(problem, start(problem)).threshold == pytest.approx(matching_threshold(1))


def test_an_oracles_action_count_is_paid_for_in_full():
    """Among 40 arms, an even split over 2,000 actions is cheaper than shares by distance."""
    oracle = Oracle(lambda weights: [int(weights.argmax())], action_count=2000)
    problem = replace(cases.top(1, 40), structure=oracle).pooled(delta=DELTA)
    assert assess(problem, start(problem)).threshold == pytest.approx(math.log(2000 / PART))


@pytest.mark.parametrize(
    ("case", "arms", "ways", "parts"),
    [
        (cases.explicit([(0, 1), (2, 3)], 4), 4, 1, 1),
        (cases.top(1, 4), 2, 3, 1),  # every swap drops the same arm, which has all of ε
        (cases.slots("xxyy"), 2, 2, 2),
        (cases.slots("xxyyzz"), 6, 8 / 0.1, 1),  # the joint test, of all three swaps at once
        (cases.slots("uvwxyz" * 2), 12, 64 / 0.1, 1),
    ],
)
def test_tied_arms_stop_at_exactly_the_epsilon_that_the_evidence_supports(case, arms, ways, parts):
    needed = parts * gaussian_gap_needed(math.log(ways / PART), arms, 1000)
    for factor, stop in ((0.999, False), (1.001, True)):
        problem = case.pooled(delta=DELTA, epsilon=factor * needed)
        assert assess(problem, state_with(problem, 1000, 0)).stop == stop


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_the_box_finds_a_worst_case_that_is_no_candidate(goal, monkeypatch):
    """All means tie, so the worst case shares no arm with the leader, and has 14 radii to gain."""

    def one_exchange(hypotheses, *_):
        exchanged = hypotheses.leader.reshape(7, 7)[[1, 0, 2, 3, 4, 5, 6]]
        return (tuple(exchanged.ravel().nonzero()[0].tolist()),)

    monkeypatch.setattr("pfws_engine.methods.pooled.analysis.refresh_candidates", one_exchange)
    needed = 14 * gaussian_gap_needed(math.log(49 / PART), 1, 1000)
    for factor, stop in ((0.999, False), (1.001, True)):
        problem = MATCHING.pooled(delta=DELTA, epsilon=factor * needed, goal=goal, **CORRELATED)
        assert assess(problem, state_with(problem, 1000, 0)).stop == stop
