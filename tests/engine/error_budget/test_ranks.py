"""Sharing δ by rank, and among pages, against trying every leader.

Within a group, arms are numbered from the truly best down.
"""

import math

import numpy as np
import pytest

from pfws_engine.error_budget.stops import RankTest, among_pages
from tests.engine import cases

DELTA = 0.05
GROUPS = {
    "two arms": cases.top(1, 2),
    "one pick": cases.top(1, 6),
    "top 3": cases.top(3, 7),
    "slots": cases.slots("xyxyxyyz", y=2),
    "one slot with a choice": cases.slots("xxxy"),
}


def share_of_each_arm(case):
    """By hand. The test of an arm outside the best action is its mean E against all better arms."""
    structure = case.problem().structure
    shares, contested = np.zeros(structure.size), [d + r - 1 for d, r in structure.blocks if r]
    for group, (chosen, unchosen) in enumerate(structure.blocks):
        outside = (structure.group_of == group).nonzero()[0][chosen:]
        weights = 1 / np.arange(1, unchosen + 1) ** 2
        if chosen == 1 and unchosen and len(contested) == 1:
            shares[outside] = [0.5, *(weights[1:] / weights[1:].sum() / 2)]
        elif unchosen:
            shares[outside] = weights / weights.sum() * (chosen + unchosen - 1) / sum(contested)
    return shares


def passes(structure, leader, log_evidence):
    """`log_evidence[i, j]` is for "i is better than j"."""
    swaps = structure.challengers(leader)
    found = log_evidence[swaps.arms[::2], swaps.arms[1::2]]
    return (found >= RankTest(structure).thresholds(swaps.arms[::2], found, DELTA)).all()


def least_passing(structure, leader, log_evidence):
    """The evidence, shifted until the leader only just passes."""
    low, high = -30.0, 30.0
    while high - low > 1e-5:
        middle = (low + high) / 2
        is_enough = passes(structure, leader, log_evidence + middle)
        low, high = (low, middle) if is_enough else (middle, high)
    return log_evidence + high


@pytest.mark.parametrize("name", GROUPS)
def test_a_wrong_leader_that_passes_has_made_a_listed_test_err(name):
    case, rng = GROUPS[name], np.random.default_rng(0)
    structure, shares, closest = case.problem().structure, share_of_each_arm(case), math.inf
    groups, size = structure.group_of, structure.size
    is_better = (groups[:, None] == groups) & np.tri(size, k=-1, dtype=bool)
    assert shares.sum() == pytest.approx(0.5 if size == 2 else 1)
    for leader in case.actions():
        if not shares[leader].any():
            continue
        # Arms of the leader have no evidence against each other, and true claims have plenty.
        is_swap = np.outer(leader, ~leader)
        noise = np.where(is_better, rng.normal(0, 1.5, (size, size)), 100)
        evidence = np.exp(least_passing(structure, leader, noise)) * is_swap * is_better
        means = evidence.sum(axis=1) / np.maximum(is_better.sum(axis=1), 1)
        closest = min(closest, (means * shares * DELTA).max())
    assert 1 <= closest < 1.0001


@pytest.mark.parametrize(
    ("evidence", "stops"),
    [
        ([2.1, 3.8, 13.7], True),  # the sums of the least one, two and three need 2, 5.8 and 19.5
        ([13.7, 3.8, 2.1], True),
        ([1.9, 1e300, 1e300], False),
        ([2.1, 3.6, 1e300], False),
        ([2.1, 3.8, 13.5], False),
        ([6.6, 6.6, 6.6], True),
    ],
)
def test_one_of_four_by_hand(evidence, stops):
    structure, log_evidence = cases.top(1, 4).problem().structure, np.zeros((4, 4))
    log_evidence[0, 1:] = np.log(evidence) - math.log(DELTA)
    assert passes(structure, np.arange(4) == 0, log_evidence) == stops


def test_overwhelming_evidence_for_other_arms_does_not_round_a_shortfall_away():
    structure, log_evidence = cases.top(200, 400).problem().structure, np.full((400, 400), 500.0)
    leader, first_share = np.arange(400) < 200, 1 / (1 / np.arange(1, 201) ** 2).sum()
    for factor in (0.999, 1.001):
        log_evidence[199, 200] = math.log(factor * 200 / first_share / DELTA)
        assert passes(structure, leader, log_evidence) == (factor > 1)


@pytest.mark.parametrize("slots", ["xxyy", "xxxyyzw", "xyzw" * 3, "xxxxxyyzzz"])
def test_the_swaps_and_the_pages_spend_delta(slots):
    case = cases.slots(slots)
    swaps, pages = among_pages(case.problem().structure)
    distances = (case.actions() ^ case.actions()[0]).sum(axis=1) // 2
    assert (distances == 1).sum() * math.exp(-swaps.base) == pytest.approx(2 / 3)
    assert np.exp(-pages[distances[distances > 1] - 2]).sum() == pytest.approx(1 / 3)
