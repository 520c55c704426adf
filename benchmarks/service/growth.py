"""Latency, memory and storage after a million rounds, against those after ten thousand."""

import re
from contextlib import closing
from pathlib import Path

from benchmarks.engine.runner import header, row
from benchmarks.service.load import Load
from benchmarks.service.setting import load_feedback, load_next, new_experiment, play, servers
from service.storage.database import Database

EARLY, LATE = 10_000, 1_000_000
SECONDS = 2
PASSES = 5
MOST_REQUESTS = 20_000 * SECONDS
SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgres": "SELECT pg_database_size(current_database())",
}


def megabytes_stored(name, server):
    with closing(Database(server.database)) as database, database.reading() as connection:
        return connection.exec_driver_sql(SIZE[name]).scalar_one() / 1e6


def megabytes_resident(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6


def latencies(server, experiments):
    """The median time of each route, over one pass for each experiment."""
    passes = [
        (load_next(server, [one], SECONDS), load_feedback(server, [one], SECONDS, MOST_REQUESTS))
        for one in experiments
    ]
    return [Load.middle(loads).median_ms for loads in zip(*passes, strict=True)]


def main():
    for name, server in servers(__doc__):
        early = []
        for _ in range(PASSES):  # a pass adds rounds, so each gets a new experiment
            experiment = new_experiment(server, EARLY)
            early.append([*latencies(server, [experiment]), megabytes_resident(server)])
            server.http.delete(experiment.path).raise_for_status()
        before = megabytes_stored(name, server)
        experiment = new_experiment(server, EARLY)
        play(experiment, LATE - EARLY)
        stored = megabytes_stored(name, server) - before
        late = [*latencies(server, [experiment] * PASSES), megabytes_resident(server)]
        header(name, f"{EARLY:,} rounds", f"{LATE:,} rounds", "Ratio")
        print(early, late, stored)


if __name__ == "__main__":
    main()
