"""Instances: arms with true means, and the definition that goes with them."""

import csv
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product

import networkx as nx
import numpy as np

from pfws_engine import Problem
from pfws_engine.simulation.world import World

GAUSSIAN = {"model": "gaussian", "sigma": 1.0}
UNKNOWN_SIGMA = {"model": "gaussian"}
BERNOULLI = {"model": "bernoulli"}
RATINGS = {"model": "bounded", "low": 1, "high": 5}
DEFAULTS = {"reward": GAUSSIAN, "delta": 0.1}
ARM_COLUMNS = ("name", "slot", "source", "target")


@dataclass(frozen=True)
class Instance:
    definition: dict
    means: dict
    sigmas: dict | float | None = None

    def but(self, **fields):
        return replace(self, definition=self.definition | fields)

    def spread(self, sigmas):
        return replace(self, sigmas=sigmas)

    def priced(self, costs):
        arms = zip(self.definition["arms"], costs, strict=True)
        return self.but(arms=[arm | {"cost": cost} for arm, cost in arms])

    def problem(self):
        return Problem(DEFAULTS | self.definition)

    def world(self, kind=World, **options):
        return kind(self.problem(), self.means, self.sigmas, **options)


def instance(arms, means, **structure):
    means = {arm["name"]: float(mean) for arm, mean in zip(arms, means, strict=True)}
    return Instance({"arms": arms, "structure": structure}, means)


def load(folder, name, **structure):
    """A CSV with one row an arm: its definition's columns, `mean`, and perhaps `sd`."""
    with (folder / f"{name}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    arms = [{key: row[key] for key in ARM_COLUMNS if key in row} for row in rows]
    loaded = instance(arms, [row["mean"] for row in rows], **structure)
    return loaded.spread({row["name"]: float(row["sd"]) for row in rows if "sd" in row} or None)


def random_means(shape):
    return np.random.default_rng(0).uniform(0, 5, shape)


def plain_arms(count):
    return [{"name": f"a{arm}"} for arm in range(count)]


def edge_arms(edges):
    return [{"name": f"{u}>{v}", "source": str(u), "target": str(v)} for u, v in edges]


def top(m, means):
    return instance(plain_arms(len(means)), means, kind="top_m", m=m)


def best_of(*rates):
    """One pick among arms that are clicked at these rates."""
    return top(1, rates).but(reward=BERNOULLI)


def slots(means_by_slot):
    arms = [
        {"name": f"s{slot}.{variant}", "slot": f"s{slot}"}
        for slot, means in enumerate(means_by_slot)
        for variant in range(len(means))
    ]
    return instance(arms, np.concatenate(means_by_slot), kind="slots")


def tree(edges, means):
    return instance(edge_arms(edges), means, kind="spanning_tree")


def complete_tree(nodes, means):
    return tree(combinations(range(nodes), 2), means)


def random_tree(nodes, edges):
    """A ring, to keep the graph connected, and random chords."""
    graph, rng = nx.cycle_graph(nodes), np.random.default_rng(0)
    chords = list(nx.non_edges(graph))
    graph.add_edges_from(chords[k] for k in rng.choice(len(chords), edges - nodes, replace=False))
    return tree(graph.edges, random_means(edges))


def matching(means):
    """The complete bipartite graph of a matrix of means."""
    left, right = np.shape(means)
    edges = [(f"l{u}", f"r{v}") for u, v in product(range(left), range(right))]
    return instance(edge_arms(edges), np.ravel(means), kind="matching")


def path(edges, means):
    """From node `s` to node `t`."""
    return instance(edge_arms(edges), means, kind="path", source="s", target="t", directed=True)


def layered_edges(widths):
    """Every edge from each layer to the next."""
    inner = [[f"{layer}.{node}" for node in range(width)] for layer, width in enumerate(widths)]
    return [edge for pair in pairwise([["s"], *inner, ["t"]]) for edge in product(*pair)]


def layered_path(widths):
    edges = layered_edges(widths)
    return path(edges, random_means(len(edges)))


def two_routes(links, first, second):
    """Two disjoint routes of so many links, with these means for each link."""
    nodes = [["s", *(f"{route}{hop}" for hop in range(links - 1)), "t"] for route in "ab"]
    edges = [edge for route in nodes for edge in pairwise(route)]
    return path(edges, np.repeat([first, second], links))


def unequal_paths(per_hop, shortfall):
    """Paths of 1 to 4 edges. All are worth 4·per_hop, less `shortfall` for each shortcut taken."""
    nodes = ["s", "a", "b", "c", "t"]
    hops = list(combinations(range(len(nodes)), 2))
    means = [(v - u) * per_hop - shortfall * (v - u > 1) for u, v in hops]
    return path([(nodes[u], nodes[v]) for u, v in hops], means)


TOP_10_OF_60 = top(10, np.linspace(0, 9, 60))
A_B = best_of(0.044, 0.04)
FIVE_VARIANTS = best_of(0.044, 0.042, 0.04, 0.04, 0.038)
EIGHT_VARIANTS = best_of(0.05, 0.046, 0.044, 0.042, 0.04, 0.04, 0.036, 0.032)
LAYERS_OF_200_EDGES = [5, 5, 5, 5, 4, 5, 5, 5, 5]
