"""The CPU time of an engine step, against one NetworkX spanning-tree call on the same graph."""

import time

import networkx as nx
import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.batched import states_with_a_step_due
from benchmarks.engine.runner import COARSE, arguments, header, row
from pfws_engine import assess
from pfws_engine.loop.stepping import step

REPEATS = 10
MOST_ROUNDS = 10_000


def states_of_a_run(world):
    """From 10% to 90% of the way through one run."""
    states = []
    for state in states_with_a_step_due(world, COARSE):
        states.append(state)
        if state.rounds >= MOST_ROUNDS or assess(world.problem, state).stop:
            break
    return [middle for middle in states if 0.1 <= middle.rounds / state.rounds <= 0.9]


def cpu_seconds(function, *args):
    began = time.process_time()
    function(*args)
    return time.process_time() - began


def compare(name, case):
    world, graph, rng = case.world(), nx.Graph(), np.random.default_rng(0)
    for arm in case.definition["arms"]:
        graph.add_edge(arm["source"], arm["target"], weight=case.means[arm["name"]])
    nx.maximum_spanning_tree(graph)  # the first call pays for imports
    states = states_of_a_run(world)
    times = np.array(
        [
            [
                (
                    cpu_seconds(step, world.problem, state, rng),
                    cpu_seconds(nx.maximum_spanning_tree, graph),
                )
                for state in states
            ]
            for _ in range(REPEATS)
        ]
    ).mean(axis=1)
    ours, theirs = 1e3 * times.mean(axis=0)
    error = (times[:, 0] / times[:, 1]).std(ddof=1) / np.sqrt(REPEATS)
    row(name, f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{ours / theirs:.1f} ± {error:.1f}")


def main():
    args = arguments(__doc__, data=True)
    header("Graph", "Step", "NetworkX", "Ratio")
    compare("paper_tree_25", instances.load(args.data, "paper_tree_25", kind="spanning_tree"))
    for nodes in (64, 1_000):
        compare(f"2,000 edges, {nodes:,} nodes", instances.random_tree(nodes, 2_000))


if __name__ == "__main__":
    main()
