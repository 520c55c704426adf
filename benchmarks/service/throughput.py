"""Requests a second and latency with 32 clients, beside an empty FastAPI route."""

import threading
from collections import defaultdict
from contextlib import contextmanager

from benchmarks.engine.runner import header, row
from benchmarks.service import empty
from benchmarks.service.load import Load, replay
from benchmarks.service.setting import (
    KEY,
    load_feedback,
    load_next,
    new_experiment,
    reward,
    servers,
)
from tests.harness.experiment import Experiment

SECONDS = 4
PASSES = 3


@contextmanager
def hard_neighbour(server):
    """Keeps the server planning and searching on a 40 × 40 matching."""
    arms = [
        {"name": f"{left}-{right}", "source": f"l{left}", "target": f"r{right}"}
        for left in range(40)
        for right in range(40)
    ]
    neighbour = Experiment.create(server.http, structure={"kind": "matching"}, arms=arms)
    neighbour.answer(neighbour.batch(400), reward)
    done = threading.Event()

    def feed():
        while not done.wait(0.1):
            neighbour.answer(neighbour.batch(1), reward)

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        neighbour.do("stop")


def measure(server, empty_url):
    """The cases take turns, so that a slow spell of the machine falls on all of them."""
    one, many = [new_experiment(server, 5_000)], [new_experiment(server, 50) for _ in range(1_000)]
    loads = defaultdict(list)
    for _ in range(PASSES):
        loads["Empty route"].append(yardstick := replay(empty_url, KEY, ["/"], SECONDS))
        for name, experiments, share in (("", one, 1), (", 1,000 experiments", many, 0.4)):
            most = int(share * yardstick.requests)
            loads[f"`/next`{name}"].append(load_next(server, experiments, SECONDS))
            loads[f"`/feedback`{name}"].append(load_feedback(server, experiments, SECONDS, most))
        with hard_neighbour(server):
            loads["`/next`, beside a hard search"].append(load_next(server, one, SECONDS))
    return {name: Load.middle(runs) for name, runs in loads.items()}


def main():
    with empty.serving() as empty_url:
        for database, server in servers(__doc__):
            loads = measure(server, empty_url)
            header(database, "Requests/s", "Of empty", "Median, ms", "p99 / median", "wrk's CPU")
            for name, load in loads.items():
                row(
                    name,
                    f"{load.rate:,.0f}",
                    f"{load.rate / loads['Empty route'].rate:.2f}",
                    f"{load.median_ms:.1f}",
                    f"{load.p99_ms / load.median_ms:.1f}",
                    f"{load.generator_cpu:.0%}",
                )


if __name__ == "__main__":
    main()
