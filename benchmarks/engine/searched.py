"""Rounds on a matching and a path whose actions are far too many to list."""

from benchmarks.engine import instances
from benchmarks.engine.instances import random_means
from benchmarks.engine.runner import (
    COMPARISON,
    arguments,
    compare_with_uniform,
    header,
    row,
    selected,
)

SEEDS = 200
LAYERS = [5, 5, 5, 5, 4, 5, 5, 5, 5]  # with the source and the target, 200 edges


def main():
    args = arguments(__doc__)
    edges = instances.layered_edges(LAYERS)
    cases = {
        "10 × 10 matching": instances.matching(random_means((10, 10))),
        f"layered DAG, {len(edges)} edges": instances.path(edges, random_means(len(edges))),
    }
    header("Instance", *COMPARISON)
    for name, case in selected(cases, args):
        _, cells = compare_with_uniform(case, args.seeds or SEEDS)
        row(name, *cells)


if __name__ == "__main__":
    main()
