"""Routes through networks with cycles, against NetworkX's list of all simple paths."""

import math

import networkx as nx
import numpy as np
import pytest

from pfws_engine import InvalidInput, assess, diagnose, simulate, start
from pfws_engine.error_budget.union import DISCOUNTS
from tests.engine import cases


def random_networks(directed, count):
    """Each has at least two routes. Loops and parallel links are left in."""
    rng = np.random.default_rng(0)
    while count:
        edges = list(map(tuple, rng.integers(7, size=(18 if directed else 12, 2)).tolist()))
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
        graph.add_nodes_from([0, 1])
        graph.add_edges_from((*edge, arm, {}) for arm, edge in enumerate(edges))
        routes = [[arm for *_, arm in route] for route in nx.all_simple_edge_paths(graph, 0, 1)]
        case = cases.path(edges, 0, 1, directed=directed)
        if len(routes) > 1:
            count -= 1
            yield case, routes
        else:
            with pytest.raises(InvalidInput):
                case.problem()


@pytest.mark.parametrize("directed", [True, False])
def test_random_networks_agree_with_brute_force(directed):
    rng = np.random.default_rng(1)
    for case, routes in random_networks(directed, 60):
        structure = case.problem().structure
        masks = np.array([np.isin(range(structure.size), route) for route in routes])
        assert structure.log_count() == pytest.approx(math.log(len(routes)))
        assert sorted(map(structure.serving_order, structure.every_action())) == sorted(
            map(tuple, routes)
        )
        for weights in rng.normal(size=(5, structure.size)):
            assert weights @ structure.best(weights) == pytest.approx((masks @ weights).max())
        distances = (masks[:, None] ^ masks).sum(axis=-1)
        masses = (DISCOUNTS[:, None, None] ** distances * (distances > 0)).sum(axis=-1)
        assert (structure.log_mass(DISCOUNTS) >= np.log(masses.max(axis=1)) - 1e-9).all()


def warnings_of(problem):
    return diagnose(problem, state := start(problem), assess(problem, state))


def grid(side):
    edges = [(str(u), str(v)) for u, v in nx.grid_2d_graph(side, side).edges]
    return edges, cases.path(edges, "(0, 0)", str((side - 1, side - 1)), directed=False)


def test_the_routes_across_a_grid_are_counted_exactly():
    # OEIS A007764.
    assert grid(6)[1].problem().structure.log_count() == pytest.approx(math.log(1_262_816))


def test_the_mass_of_a_square_is_that_of_its_one_cycle():
    masses = grid(2)[1].problem().structure.log_mass(DISCOUNTS)
    assert masses == pytest.approx(4 * np.log(DISCOUNTS))


def test_a_search_finds_the_shortest_route_while_estimates_are_negative():
    edges, case = grid(5)
    lengths = np.random.default_rng(2).uniform(0.1, 3, len(edges))
    graph = nx.Graph(
        (*edge, {"weight": length}) for edge, length in zip(edges, lengths, strict=True)
    )
    shortest = nx.shortest_path_length(graph, "(0, 0)", "(4, 4)", "weight")
    problem = case.problem(goal="minimize", epsilon=0.3)
    assert problem.structure.listed is None
    means = dict(zip(problem.names, lengths, strict=True))
    run = simulate(problem, means, seed=0)
    assert sum(means[name] for name in run.leader) <= shortest + 0.3


def test_a_link_is_used_against_the_way_it_is_listed():
    links = {"sa": 1, "sb": 10, "at": 12, "bt": 1, "ba": 1}
    problem = cases.path(list(map(tuple, links)), "s", "t", directed=False).problem(goal="minimize")
    run = simulate(problem, dict(zip(problem.names, links.values(), strict=True)), seed=0)
    assert run.leader == ("a0", "a4", "a3")
    assert not warnings_of(problem)


@pytest.mark.parametrize(
    ("links", "warned"),
    [
        ("sa ab bc ca ct st", True),
        ("sa as ab ba bt tb sb bs at ta", False),
        ("sa sb ab ba at bt", False),
        ("sa at st ts", False),
    ],
)
def test_one_way_cycles_are_warned_of_unless_reversing_adds_nothing(links, warned):
    problem = cases.path(list(map(tuple, links.split())), "s", "t").problem()
    assert bool(warnings_of(problem)) == warned
