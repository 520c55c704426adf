"""Seeded runs on all cores, and Markdown tables of what they give."""

import argparse
import math
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from pfws_engine.simulation.runs import play

COARSE = 0.05  # a batch_share that makes long runs about four times quicker to simulate
CHUNK = 2


def parser(description, *, data=False):
    options = argparse.ArgumentParser(description=description)
    if data:
        options.add_argument("--data", type=Path, required=True, help="folder of instance CSVs")
    options.add_argument("--seeds", type=int, help="runs in each cell, in place of the default")
    options.add_argument("--only", default="", help="run the rows whose name contains this")
    return options


def arguments(description, *, data=False):
    return parser(description, data=data).parse_args()


def selected(cases, args):
    return [(name, case) for name, case in cases.items() if args.only in name]


def over_seeds(function, seeds):
    """`function` of each seed from 0 up, on all the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    with ProcessPoolExecutor(cores) as pool:
        return list(pool.map(function, range(seeds), chunksize=CHUNK))


def runs_of(world, seeds, **options):
    return over_seeds(partial(_run, world, options), seeds)


def _run(world, options, seed):
    return play(world, seed, **options)[0]


def header(*titles):
    print()
    row(*titles)
    print("|" + "---|" * len(titles))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rounds(runs):
    """The mean number of rounds, with its standard error."""
    mean, error = _mean_rounds(runs)
    if mean >= 1e6:
        return f"{mean / 1e6:,.2f} ± {error / 1e6:,.2f} M"
    if mean >= 2e4:
        return f"{mean / 1e3:,.1f} ± {error / 1e3:,.1f} k"
    return f"{mean:,.0f} ± {error:,.0f}"


def rounds_ratio(runs, others):
    (top, top_error), (bottom, bottom_error) = _mean_rounds(runs), _mean_rounds(others)
    ratio = top / bottom
    return f"{ratio:.3f} ± {ratio * math.hypot(top_error / top, bottom_error / bottom):.3f}"


def _mean_rounds(runs):
    counts = np.array([run.rounds for run in runs], dtype=float)
    return counts.mean(), counts.std(ddof=1) / math.sqrt(len(counts))


def errors(runs):
    undecided = sum(not run.decided for run in runs)
    note = f" ({undecided} undecided)" if undecided else ""
    return f"{sum(run.wrong for run in runs)} of {len(runs):,}{note}"
