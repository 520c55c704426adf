"""What every structure must do, checked against its actions listed by brute force."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pfws_engine.core.arrays import as_action
from pfws_engine.error_budget.shares import Shares
from pfws_engine.error_budget.stops import among_challengers
from pfws_engine.error_budget.union import DISCOUNTS
from pfws_engine.structures.base import Matroid
from tests.engine import cases
from tests.engine.cases import CASES


@pytest.fixture(scope="module", params=CASES)
def family(request):
    case = CASES[request.param]
    return case.problem().structure, case.actions()


def as_set(actions):
    return {as_action(action) for action in actions}


def masses_around_each(actions, discounts):
    distances = (actions[:, None] ^ actions).sum(axis=-1)
    return (discounts[:, None, None] ** distances * (distances > 0)).sum(axis=-1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(data=st.data())
def test_oracle_is_exact_for_negative_zero_and_tied_weights(family, data):
    structure, actions = family
    weight = st.integers(-2, 2).map(float) | st.floats(-10, 10)
    weights = np.array(data.draw(st.tuples(*[weight] * structure.size)))
    best = structure.best(weights)
    assert as_action(best) in as_set(actions)
    assert weights @ best == pytest.approx((actions @ weights).max())


def test_forced_arms_are_obeyed_or_found_impossible(family):
    structure, actions = family
    rng = np.random.default_rng(0)
    for _ in range(50):
        weights, forced = rng.normal(size=structure.size), rng.choice([-1, 0, 0, 1], structure.size)
        allowed = actions[(np.where(actions, forced, -forced) >= 0).all(axis=1)]
        best = structure.best_given(weights, forced)
        if len(allowed):
            assert weights @ best == pytest.approx((allowed @ weights).max())
        else:
            assert best is None


def test_used_and_contested_arms(family):
    structure, actions = family
    assert (structure.used == actions.any(axis=0)).all()
    assert (structure.contested == actions.any(axis=0) & ~actions.all(axis=0)).all()


def test_covers_hold_every_used_arm(family):
    structure, actions = family
    for cover in (structure.cover, structure.unit_cover):
        assert set(cover) <= as_set(actions)
        assert set().union(*cover) == set(as_action(structure.used))


def test_contains_only_its_actions(family):
    structure, actions = family
    for mask in [*actions, *(np.random.default_rng(0).random((50, structure.size)) < 0.4)]:
        assert structure.contains(mask) == (as_action(mask) in as_set(actions))


def test_alternatives_partition_the_other_actions(family):
    structure, actions = family
    for action in actions:
        times_covered = np.zeros(len(actions))
        for forced, _ in structure.alternatives(action, np.zeros(structure.size)):
            times_covered += (np.where(actions, forced, -forced) >= 0).all(axis=1)
        assert (times_covered == (actions != action).any(axis=1)).all()


def test_challengers_are_all_swaps_of_a_matroid_or_else_all_actions(family):
    structure, actions = family
    for leader in actions:
        sets, distances = structure.challengers(leader), (actions ^ leader).sum(axis=1)
        if sets is None:
            assert structure.listed is None
            continue
        expected = actions[distances == 2 if isinstance(structure, Matroid) else distances > 0]
        assert len(sets) == len(expected)
        assert as_set(sets.action(i, leader) for i in range(len(sets))) == as_set(expected)


def test_serving_order_keeps_the_arms(family):
    structure, actions = family
    for action in as_set(actions):
        assert sorted(structure.serving_order(action, np.random.default_rng(0))) == list(action)


def assert_union_is_paid_for(structure, actions):
    assert structure.log_count() >= math.log(len(actions)) - 1e-9
    heaviest = masses_around_each(actions, DISCOUNTS).max(axis=1)
    assert (structure.log_mass(DISCOUNTS) >= np.log(heaviest) - 1e-9).all()
    if not isinstance(structure, Matroid):
        union = among_challengers(structure, Shares(structure), with_epsilon=False)
        spent = masses_around_each(actions, np.exp([-union.per_arm])) * math.exp(-union.base)
        assert spent.max() <= 1 + 1e-9


def test_count_and_mass_are_upper_bounds(family):
    assert_union_is_paid_for(*family)


@pytest.mark.parametrize("seed", range(25))
def test_count_and_mass_are_upper_bounds_on_random_graphs(seed):
    rng = np.random.default_rng(seed)
    shortcuts = [tuple(sorted(rng.choice(6, 2, replace=False).tolist())) for _ in range(6)]
    links = [(f"r{u}", f"c{v}") for u, v in rng.integers(4, size=(8, 2))]
    choice = [("row", "left"), ("row", "right")]  # so that there is more than one matching
    for case in (
        cases.path([(node, node + 1) for node in range(5)] + shortcuts, 0, 5),
        cases.matching(links + choice),
        cases.matching(sorted(set(links)) + choice),
    ):
        assert_union_is_paid_for(case.problem().structure, case.actions())


def test_count_is_exact_for_a_complete_matching():
    structure = cases.matching(cases.complete_bipartite(6, 8)).problem().structure
    assert structure.log_count() == pytest.approx(math.log(math.perm(8, 6)))


def test_the_longest_chain_can_be_matched():
    detours = [(f"r{node}", f"c{node + 1}") for node in range(199)]
    chain = detours + [(f"r{node}", f"c{node}") for node in range(200)]
    structure = cases.matching([*chain, ("r0", "c0")]).problem().structure
    assert structure.best(np.zeros(400)).sum() == 200


@pytest.mark.parametrize(
    ("kind", "action", "served"),
    [
        ("path", (0, 1, 3), (1, 3, 0)),
        ("two_way_path", (0, 2, 3), (2, 3, 0)),
        ("slots", (1, 2, 3, 4), (2, 1, 3, 4)),
        ("explicit", (0, 1, 2), (2, 0, 1)),
    ],
)
def test_serving_order_follows_the_definition(kind, action, served):
    assert CASES[kind].problem().structure.serving_order(action) == served


def test_top_m_is_shuffled_so_that_position_favours_no_arm():
    structure, rng = CASES["top_m"].problem().structure, np.random.default_rng(0)
    assert {structure.serving_order((0, 1), rng) for _ in range(20)} == {(0, 1), (1, 0)}
