"""The lemmas behind the matroids' union bounds, by enumeration."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from pfws_engine.core.arrays import as_action, as_mask
from tests.engine import cases

GRAPHS = {
    "complete": list(combinations(range(5), 2)),
    "few_unchosen": [*nx.cycle_graph(7).edges, (0, 3), (1, 5)],
    "two_blocks": [*combinations(range(4), 2), (3, 4), (4, 5), (3, 5), (3, 5), (5, 5)],
}


def swaps_of(structure, leader):
    """Pairs of (dropped, added)."""
    return set(map(tuple, structure.challengers(leader).arms.reshape(-1, 2).tolist()))


def witnesses(bases, means):
    """Pairs of (worse, better): each outsider under its flat's last arm, and all insider pairs."""
    best = sorted(as_action(bases[(bases @ means).argmax()]), key=lambda arm: -means[arm])
    pairs = {(worse, better) for better, worse in combinations(best, 2)}
    for outsider in set(as_action(bases.any(axis=0))) - set(best):
        for rank, last in enumerate(best, start=1):
            if not bases[:, [*best[:rank], outsider]].all(axis=1).any():
                pairs.add((outsider, last))
                break
    return pairs


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_few_fixed_pairs_expose_every_wrong_tree(graph):
    case = cases.tree(GRAPHS[graph])
    structure, trees = case.problem().structure, case.actions()
    swaps = [swaps_of(structure, leader) for leader in trees]
    possible, rng = set().union(*swaps), np.random.default_rng(0)
    for _ in range(30):
        means = rng.random(structure.size)
        best = trees[(trees @ means).argmax()]
        primal = witnesses(trees, means) & possible
        dual = {(better, worse) for worse, better in witnesses(~trees, -means)} & possible
        crossing = {(j, i) for j, i in possible if best[i] and not best[j] and means[i] > means[j]}
        for pairs in (primal, dual, crossing):
            assert all(means[worse] < means[better] for worse, better in pairs)
            assert sum(not pairs & offered for offered in swaps) == 1  # only the best escapes
        assert min(len(primal), len(dual), len(crossing)) <= structure.witness_count


@pytest.mark.parametrize(("m", "size"), [(1, 2), (1, 6), (3, 7), (5, 6)])
def test_a_wrong_top_m_makes_the_closest_swap_or_two_others(m, size):
    """The arms are numbered from the best down."""
    structure = cases.top(m, size).problem().structure
    inverted = {(worse, better) for better, worse in combinations(range(size), 2)}
    around_last = {pair for pair in inverted if m - 1 in pair}
    closest = (m, m - 1)
    others = {pair for pair in inverted if set(pair) & set(closest)} - {closest}
    assert len(around_last) == structure.witness_count
    assert len(others) == 2 * size - 4
    for leader in list(combinations(range(size), m))[1:]:
        swaps = swaps_of(structure, as_mask(leader, size))
        assert swaps & around_last
        assert closest in swaps or len(swaps & others) >= 2


def test_relief_spends_exactly_delta():
    union = cases.slots("x" * 30 + "y" * 20, x=4).problem().pooled.union
    assert union.relief > 0
    others = (2 * 30 - 4 + 2 * 20 - 4) * math.exp(-union.base)
    assert others + 2 * math.exp(union.relief - union.base) == pytest.approx(1)


@pytest.mark.parametrize(("m", "size"), [(1, 60), (5, 12), (5, 50), (55, 60)])
def test_epsilon_pays_evenly_for_every_swap(m, size):
    union = cases.top(m, size).problem(epsilon=0.1).pooled.union
    assert (union.base, union.relief) == (pytest.approx(math.log(m * (size - m))), 0)


@pytest.mark.parametrize(
    "case",
    [cases.slots("xxyyzzzzz", z=4), cases.slots("xxxyyzzzzw", z=2), cases.slots("xyz" * 4)],
)
def test_the_swaps_and_the_joint_test_spend_at_most_delta(case):
    problem, actions = case.problem(epsilon=0.1), case.actions()
    union, distances = problem.pooled.union, (actions[1:] ^ actions[0]).sum(axis=1)
    joint = np.exp(-union.second.base - union.second.per_arm * distances).sum()
    assert problem.structure.swap_count * math.exp(-union.base) == pytest.approx(0.9)
    assert 0.03 < joint <= 0.1 + 1e-12
