"""What `seasonal` costs where σ is declared and the means are steady."""

from benchmarks.engine import instances
from benchmarks.engine.instances import LAYERS_OF_200_EDGES, random_means
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    rounds,
    rounds_ratio,
    row,
    runs_of,
    selected,
)


def cases(data):
    """Each instance, and its seeds."""
    return {
        "The paper's tree of 20 edges": (
            instances.load(data, "paper_tree_20", kind="spanning_tree"),
            600,
        ),
        "Top 10 of 60": (instances.TOP_10_OF_60, 100),
        "10 × 10 matching": (instances.matching(random_means((10, 10))), 100),
        "Layered path, 200 edges": (instances.layered_path(LAYERS_OF_200_EDGES), 60),
    }


def main():
    args = arguments(__doc__, data=True)
    header("Instance", "Randomised", "Wrong", "Pooled", "Wrong", "Ratio")
    for name, (case, seeds) in selected(cases(args.data), args):
        randomised, pooled = (
            runs_of(case.but(seasonal=seasonal).world(), args.seeds or seeds, batch_share=COARSE)
            for seasonal in (True, False)
        )
        cells = rounds(randomised), errors(randomised), rounds(pooled), errors(pooled)
        row(name, *cells, rounds_ratio(randomised, pooled))


if __name__ == "__main__":
    main()
