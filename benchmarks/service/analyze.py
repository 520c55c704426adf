"""`pfws analyze` against a pandas and SciPy script, from the command to the answer."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.engine.runner import header, row

# What an analyst would write: one row for each user, the split, and a t-test of each outcome.
SCRIPT = """
import sys
import pandas as pd
from scipy import stats

path = sys.argv[1]
log = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
if "user_id" in log:
    log = log.drop_duplicates("user_id")
control, new = (log[log.variant == arm] for arm in ("control", "new"))
stats.chisquare([len(control), len(new)])
tests = [stats.ttest_ind(new[y], control[y], equal_var=False) for y in ("converted", "revenue")]
print(tests[1].confidence_interval().low)
"""
LOGS = {
    "An arm and two outcomes": [],
    "With numbered users": ["user_id"],
    "With users, times and countries": ["user_id", "timestamp", "country"],
}


def made_up(rows):
    draw = np.random.default_rng(0)
    converted = draw.random(rows) < 0.05
    seconds = 1_767_225_600 + np.sort(draw.integers(0, 14 * 86_400, rows))
    return pl.DataFrame(
        {
            "user_id": draw.permutation(rows),
            "timestamp": pl.from_epoch(pl.Series(seconds)),
            "country": pl.Series(["de", "fr", "gb", "us"]).gather(draw.integers(0, 4, rows)),
            "variant": pl.Series(["control", "new"]).gather(draw.integers(0, 2, rows)),
            "converted": converted.astype(int),
            "revenue": (converted * draw.lognormal(3, 1, rows)).round(2),
        }
    )


def write(folder, rows):
    log = made_up(rows)
    for number, columns in enumerate(LOGS.values()):
        own = log.select(*columns, "variant", "converted", "revenue")
        own.write_csv(Path(folder, f"{number}.csv"), datetime_format="%Y-%m-%d %H:%M:%S")
        own.write_parquet(Path(folder, f"{number}.parquet"))


def measured(*command):
    """Its seconds by the clock and on the processors, its peak megabytes, and its output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    busy = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, busy, usage.ru_maxrss / 1024, output


def compare(name, ours, theirs, passes):
    """They take turns, so that a slow spell of the machine falls on both."""
    runs = [(measured(*ours), measured(*theirs)) for _ in range(passes)]
    seconds = [f"{median(run[0] for run in side):.2f}" for side in zip(*runs, strict=True)]
    ratios = [f"{median(a[kind] / b[kind] for a, b in runs):.2f}" for kind in range(3)]
    row(name, *seconds, *ratios)
    return runs[0][0][-1], runs[0][1][-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--earlier", help="another version's `pfws`, to compare on a small file")
    parser.add_argument("--write", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        write(args.write, args.rows)
        return
    pfws = Path(sys.executable).with_name("pfws")
    header("Log", "`analyze`, s", "The other, s", "Time", "Processor time", "Memory")
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts at its parent's.
        writer = [sys.executable, "-m", __spec__.name, "--rows", str(args.rows), "--write", folder]
        subprocess.run(writer, check=True)
        for number, name in enumerate(LOGS):
            for format in ("CSV", "Parquet"):
                path = Path(folder, f"{number}.{format.lower()}")
                commands = [pfws, "analyze", path, "--json"], [sys.executable, "-c", SCRIPT, path]
                view, lower = compare(f"{name}, {format}", *commands, args.passes)
                own = json.loads(view)["metrics"][0]["lift"]["lower"]
                assert math.isclose(own, float(lower), rel_tol=1e-6)
    if args.earlier:
        small = ["analyze", "examples/checkout.csv", "--trials-column", "visitors"]
        compare("Two rows", [pfws, *small], [args.earlier, *small], 3 * args.passes)


if __name__ == "__main__":
    main()
