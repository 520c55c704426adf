"""The shortest route across a network of two-way links, and which route each run names."""

from collections import Counter

import networkx as nx

from benchmarks.engine import instances
from benchmarks.engine.runner import COMPARISON, arguments, compare_with_uniform, header, row

SEEDS = 100
SOURCE, TARGET = "PT", "FI"


def stops_along(case, action):
    links = [
        (arm["source"], arm["target"]) for arm in case.definition["arms"] if arm["name"] in action
    ]
    return "-".join(nx.shortest_path(nx.Graph(links), SOURCE, TARGET))


def main():
    args = arguments(__doc__, data=True)
    case = instances.load(
        args.data, "tree_geant2012", kind="path", source=SOURCE, target=TARGET, directed=False
    ).but(reward={"model": "gaussian", "sigma": 20}, goal="minimize")
    runs, cells = compare_with_uniform(case, args.seeds or SEEDS)
    named = Counter(stops_along(case, run.leader) for run in runs)
    header(*COMPARISON, "Named by `pfws`")
    row(*cells, ", ".join(f"{route}: {times}" for route, times in named.most_common()))


if __name__ == "__main__":
    main()
