"""The server's peak memory while it exports a million assignments, beside ten thousand."""

import re
import time
from pathlib import Path

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import servers
from service.limits import MAX_BATCH, MAX_SECONDS
from tests.harness.experiment import Experiment

FEW, MANY = 10_000, 1_000_000


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def assign(experiment, first, last):
    for start in range(first, last, MAX_BATCH):
        experiment.batch(units=[f"visitor-{place}" for place in range(start, start + MAX_BATCH)])


def export(server, experiment, count):
    """From a new process, so that no earlier peak hides this one's."""
    server.stop()
    server.start()
    began, size, lines = time.perf_counter(), 0, 0
    with server.http.stream("GET", f"{experiment.path}/assignments") as reply:
        for chunk in reply.iter_bytes():
            size, lines = size + len(chunk), lines + chunk.count(b"\n")
    assert lines == count + 1
    return size / 1e6, count / (time.perf_counter() - began), peak_megabytes(server)


def main():
    header("Database", "Assignments", "File, MB", "Rows/s", "Peak MB", "Ratio")
    for database, server in servers(__doc__):
        experiment, peaks = Experiment.create(server.http, assignment_ttl_seconds=MAX_SECONDS), []
        for first, count in ((0, FEW), (FEW, MANY)):
            assign(experiment, first, count)
            *figures, peak = export(server, experiment, count)
            peaks.append(peak)
            cells = (f"{one:,.0f}" for one in (count, *figures, peak))
            row(database, *cells, f"{peak / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
