"""What a change does to the shares of δ, and to the tests that have a part of it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import add_arms, assess, observe, retire_arms, start
from pfws_engine.core import limits
from pfws_engine.core.moments import Moments
from tests.engine import cases
from tests.engine.cases import GAUSSIAN, REWARDS
from tests.engine.data import hypotheses_of, reloaded
from tests.engine.methods.pooled.test_paired import PAIRED, rounds

DELTA = 0.05
FIRST_DELTA, CHANGED_DELTA = 0.9 * DELTA, 0.05 * DELTA


def grown(problem, *names, **options):
    return add_arms(problem, start(problem), names, **options)[0]


def shrunk(problem, *names):
    return retire_arms(problem, start(problem), names)[0]


def threshold(problem):
    return problem.pooled.boundary("own", problem.pooled.union).threshold(1)


def sharers(threshold, delta=CHANGED_DELTA):
    """m, where each test needs the evidence m/δ."""
    return pytest.approx(math.exp(threshold.base) * delta)


def test_after_a_change_swaps_share_delta_as_all_ordered_pairs_do():
    eight, slots = cases.top(1, 8).problem(), cases.slots("xxxyy").problem()
    assert sharers(threshold(shrunk(eight, "a0"))) == 2 * 56
    assert sharers(threshold(shrunk(eight, *cases.names(6)))) == 2 * 56
    assert sharers(threshold(grown(eight, "n"))) == 2 * 72
    assert sharers(threshold(grown(grown(eight, "n"), "o"))) == 2 * 90 * 72 / 56
    # The new arm could have been put in either slot.
    assert sharers(threshold(grown(slots, {"name": "n", "slot": "y"}))) == 2 * (6 + 2 + 10)


@pytest.mark.parametrize("size", [2, 3, 8])
def test_the_shares_of_all_the_arms_that_could_ever_join_sum_to_at_most_one(size):
    problem = cases.top(1, size).problem()
    shares = shrunk(problem, "a0").pooled.shares
    swaps = size * (size - 1) / math.exp(shares.of_swap())
    sides = 2 * size / math.exp(shares.of_arm(size))
    for known in range(size, size + 60):
        problem = grown(problem, f"n{known}")
        swaps += 2 * known / math.exp(problem.pooled.shares.of_swap())
        sides += 2 / math.exp(problem.pooled.shares.of_arm(known + 1))
    assert 0.9 < swaps <= 1
    assert 0.9 < sides <= 1


def test_new_actions_share_delta_with_every_set_that_could_have_been_listed():
    problem = cases.explicit([range(6), range(6, 12)], 12).problem()
    found, size = threshold(grown(problem, actions=[["a0", "a7"]])), 13
    counts = np.array([math.comb(size, n) * 2**n for n in range(size + 1)])
    spent = counts @ np.exp(-found.base - found.per_arm * np.arange(size + 1))
    assert spent == pytest.approx(CHANGED_DELTA / 4)


def test_the_relief_and_the_joint_test_end_with_the_first_change():
    many, slots = cases.top(5, 50).problem(), cases.slots("xxyyzzz").problem(epsilon=0.1)
    assert threshold(many).relief
    assert threshold(slots).second
    for changed in (shrunk(many, "a0"), grown(many, "n"), shrunk(slots, "a6")):
        assert (threshold(changed).relief, threshold(changed).second) == (0, None)


def test_an_unknown_sigma_leaves_room_for_the_regions_of_later_arms(monkeypatch):
    def chance_of_misplacing(problem):
        thresholds, fit = [], problem.model.fit
        monkeypatch.setattr(problem.model, "fit", lambda *a: thresholds.append(a[1]) or fit(*a))
        assess(problem, start(problem))
        return math.exp(-min(thresholds))

    problem = cases.top(1, 3).pooled(reward=REWARDS["unknown_sigma"])
    assert 3 * chance_of_misplacing(problem) == pytest.approx(0.1 * FIRST_DELTA)
    spent = 3 * chance_of_misplacing(shrunk(problem, "a0"))
    for place in range(40):
        problem = grown(problem, f"n{place}")
        spent += chance_of_misplacing(problem)
    assert 0.9 < spent / (0.1 * CHANGED_DELTA) <= 1


def randomised_sharers(problem):
    return math.exp(assess(problem, start(problem)).threshold) * CHANGED_DELTA


def test_the_randomised_rules_swaps_go_on_through_a_change_and_so_share_as_pooled_ones_do():
    problem = cases.top(1, 3).randomised()
    changed = shrunk(problem, "a0"), grown(problem, "n"), grown(grown(problem, "n"), "o")
    assert list(map(randomised_sharers, changed)) == pytest.approx([2 * 6, 2 * 12, 2 * 20 * 12 / 6])


def test_its_other_tests_begin_again_and_so_each_addition_has_a_part_of_delta():
    problem = cases.explicit([(0,), (1,), (2,)], 3).randomised()
    once = grown(problem, "n", actions=[["n"]])
    changed = shrunk(problem, "a0"), once, grown(once, "o", actions=[["o"]])
    assert list(map(randomised_sharers, changed)) == pytest.approx([2 * 6, 4 * 12, 12 * 20])


@pytest.mark.parametrize("case", [cases.top(1, 3), cases.explicit([(0,), (1,), (2,)], 3)])
def test_pairs_still_decide_after_a_change_with_a_quarter_of_delta(case):
    problem = case.pooled(reward=PAIRED)
    state = observe(problem, start(problem), rounds(1300, 260, 100, 500))
    problem, state = retire_arms(problem, state, ["a2"])
    assert sharers(threshold(problem)) == 2 * 6 / 0.75
    assert sharers(threshold(problem).second) == 2 * 6 / 0.25
    assert assess(problem, state).stop
    unpaired = replace(state, pooled=replace(state.pooled, pairs=Moments.empty(3)))
    assert not assess(problem, unpaired).stop


def test_pairs_are_dropped_once_the_arms_are_too_many_and_their_share_stays_spent():
    problem = cases.top(1, 2).pooled(reward=PAIRED)
    state = observe(problem, start(problem), rounds(5, 3, 1, 2))
    problem, state = add_arms(problem, state, [f"n{n}" for n in range(limits.MAX_PAIRED_ARMS - 2)])
    assert state.pooled.pairs.count.sum() == 11
    problem, state = add_arms(problem, state, ["one too many"])
    state = reloaded(observe(problem, state, rounds(1)))
    assert (state.pooled.pairs, state.counts.rewards.count[:2].tolist()) == (None, [12, 12])
    assert threshold(problem).second


def test_pairs_are_not_used_once_the_actions_have_to_be_searched():
    edges = cases.complete_bipartite(7, 7)
    few = [(u, v) for u, v in edges if max(u[1], v[1]) < "3"]
    arms = cases.edge_arms([*few, *(edge for edge in edges if edge not in few)])
    problem = replace(cases.matching(few), arms=arms[:9]).pooled(reward=PAIRED)
    assert hypotheses_of(problem, start(problem)).pairs is not None
    problem, state = add_arms(problem, start(problem), arms[9:])
    assert hypotheses_of(problem, state).pairs is None


def test_the_box_takes_both_sides_of_every_arm():
    problem = cases.top(1, 3).problem(reward=GAUSSIAN | {"correlated": True})
    assert sharers(threshold(problem), FIRST_DELTA) == 3
    assert sharers(threshold(shrunk(problem, "a0"))) == 2 * 6
