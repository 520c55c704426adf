"""Rounds on the paper's two graphs and a top-m instance, for each sampler and threshold."""

from benchmarks.engine import instances
from benchmarks.engine.runner import (
    COARSE,
    arguments,
    errors,
    header,
    rounds,
    row,
    runs_of,
    selected,
)
from pfws_engine import forecast

SEEDS = {
    ("proven", "pfws"): 600,
    ("proven", "pfws_paper"): 100,
    ("proven", "uniform"): 100,
    ("heuristic", "pfws"): 200,
    ("heuristic", "pfws_paper"): 100,
    ("heuristic", "uniform"): 100,
}


def main():
    args = arguments(__doc__, data=True)
    cases = {
        name: instances.load(args.data, name, kind="spanning_tree")
        for name in ("paper_tree_20", "paper_tree_25")
    }
    cases["top 10 of 60"] = instances.TOP_10_OF_60
    names, cases = zip(*selected(cases, args), strict=True)

    header("", *names)
    plans = [forecast(case.problem(), case.means) for case in cases]
    row("T*", *(f"{plan.characteristic_time:.1f}" for plan in plans))
    row("Lower bound", *(f"{plan.lower_bound_rounds:.0f}" for plan in plans))
    for (threshold, sampler), seeds in SEEDS.items():
        worlds = [case.but(threshold=threshold, sampler=sampler).world() for case in cases]
        results = [runs_of(world, args.seeds or seeds, batch_share=COARSE) for world in worlds]
        row(f"{threshold}, `{sampler}`", *(f"{rounds(runs)}; {errors(runs)}" for runs in results))


if __name__ == "__main__":
    main()
