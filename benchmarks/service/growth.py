"""Latency, memory and storage after a million rounds, against those after ten thousand."""

import re
from pathlib import Path

import numpy as np

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import (
    load_feedback,
    load_next,
    megabytes_stored,
    new_experiment,
    play,
    servers,
    serving,
)

EARLY, LATE = 10_000, 1_000_000
PASSES = 7  # of one second each, since the load itself adds rounds
MOST_REQUESTS = 20_000


def megabytes_resident(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6


def latencies(server, experiment):
    return (
        load_next(server, [experiment], 1).median_ms,
        load_feedback(server, [experiment], 1, MOST_REQUESTS).median_ms,
    )


def early_latencies(server):
    experiment = new_experiment(server, EARLY)
    measured = latencies(server, experiment)
    server.http.delete(experiment.path).raise_for_status()
    return measured


def main():
    for name, old in servers(__doc__):
        experiment = new_experiment(old, EARLY)
        memory = [megabytes_resident(old)]
        play(experiment, LATE - EARLY)
        memory.append(megabytes_resident(old))
        stored = megabytes_stored(old)
        # Two servers take turns, so that a slow spell of the machine falls on both.
        with serving(name) as young:
            passes = [(early_latencies(young), latencies(old, experiment)) for _ in range(PASSES)]
        figures = [*np.median(passes, axis=0).T, memory]
        header(name, f"{EARLY:,} rounds", f"{LATE:,} rounds", "Ratio")
        titles = ("`/next`, median ms", "`/feedback`, median ms", "Resident MB")
        for title, (early, late) in zip(titles, figures, strict=True):
            row(title, f"{early:.1f}", f"{late:.1f}", f"{late / early:.2f}")
        row("Stored MB", "", f"{stored:.0f}", "")


if __name__ == "__main__":
    main()
