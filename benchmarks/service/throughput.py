"""Requests a second and latency with 32 clients and new units, beside an empty FastAPI route."""

import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service import empty
from benchmarks.service.load import Load, replay
from benchmarks.service.setting import (
    KEY,
    MOST_RATE,
    load_once,
    new_experiment,
    new_units,
    reports,
    reward,
    servers,
    visits,
    wait_for_folds,
)
from tests.harness.experiment import Experiment

SECONDS = 4
PASSES = 3
ROUNDS = {1: 5_000, 50: 1_000, 1_000: 50}  # played before the load, by the number of experiments
EXPERIMENTS_A_SECOND = 150  # that are folded under load, at the least
PAGE = 10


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


def pages(experiments, count):
    ids = [experiment.id for experiment in experiments[:PAGE]]
    bodies = (json.dumps({"unit": unit, "experiments": ids}) for unit in new_units(count))
    return [f"/assignments {body}" for body in bodies]


def steady_load(server, requests_for, experiments, most_rate=MOST_RATE):
    """It is measured once folding has come round to every experiment, and so pays for that."""
    lead_in = 1 + len(experiments) // EXPERIMENTS_A_SECOND
    requests = requests_for(experiments, int(most_rate * (lead_in + SECONDS)))
    wait_for_folds(server)
    sent = load_once(server, requests, lead_in).requests + 100  # some were on their way
    return load_once(server, requests[sent:], SECONDS)


def measure(server, empty_url):
    """Each case's loads, each with the empty route's rate just before it."""
    groups = {n: [new_experiment(server, ROUNDS[n]) for _ in range(n)] for n in ROUNDS}
    loads = defaultdict(list)

    def take(name, requests_for, experiments):
        wait_for_folds(server)
        yardstick = replay(empty_url, KEY, ["/"], SECONDS // 2).rate
        load = steady_load(server, requests_for, experiments, 1.2 * yardstick)
        loads[name].append((load, yardstick))

    for _ in range(PASSES):
        for count, experiments in groups.items():
            take(f"`/next`, {count:,}", visits, experiments)
            take(f"`/feedback`, {count:,}", reports, experiments)
        take(f"A page of {PAGE}", pages, groups[50])
        with hard_neighbour(server):
            take("`/next`, beside a hard search", visits, groups[1])
    return loads


def main():
    with empty.serving() as empty_url:
        for database, server in servers(__doc__):
            loads = measure(server, empty_url)
            header(database, "Requests/s", "Of empty", "Median, ms", "p99 / median", "wrk's CPU")
            for name, passes in loads.items():
                load = Load.middle(load for load, _ in passes)
                row(
                    name,
                    f"{load.rate:,.0f}",
                    f"{median(load.rate / yardstick for load, yardstick in passes):.2f}",
                    f"{load.median_ms:.1f}",
                    f"{load.p99_ms / load.median_ms:.1f}",
                    f"{load.generator_cpu:.0%}",
                )


if __name__ == "__main__":
    main()
