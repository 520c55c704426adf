"""A million visitors with a window and a guardrail: their size, and closing and dropping them.

Retention drops the rounds by the same steps as a deletion does.
"""

import random
import time
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import (
    BATCH,
    load_next,
    megabytes_stored,
    new_experiment,
    new_units,
    query,
    servers,
    wait_for_folds,
)
from tests.harness.experiment import CLICKS, ONE, Experiment, ok

VISITORS = 1_000_000
BUYERS, REFUNDS = 0.04, 0.01
WINDOW_SECONDS = 150  # longer than enrolling them all takes
CLIENTS = 4
PASSES = 10
SHOP = {
    "structure": ONE,
    "arms": ["control", "new"],
    "baseline": ["control"],
    "reward": CLICKS,
    "delta": 1e-9,
    "metric": "purchase",
    "holdout": 0.1,
    "window": {"seconds": WINDOW_SECONDS, "default_reward": 0, "max_interrupted": 1},
    "guardrails": [
        {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.01, "default": 0}
    ],
}
_rng = random.Random(0)


def enrol(shop):
    for _ in range(VISITORS // BATCH):
        shop.batch(units=(units := new_units(BATCH)))
        events = [
            {"unit": unit, "metric": metric, "event_id": f"{metric} of {unit}"}
            for metric, rate in (("purchase", BUYERS), ("refund", REFUNDS))
            for unit in units
            if _rng.random() < rate
        ]
        ok(shop.http.post("/events", json={"events": events}))


def latency(server, neighbour, is_busy=lambda: True):
    """The median, over some seconds in which the background has that work."""
    medians = []
    while len(medians) < PASSES and is_busy():
        medians.append(load_next(server, [neighbour], 1, clients=CLIENTS).median_ms)
    return median(medians)


def seconds_until(is_done):
    began = time.monotonic()
    while not is_done():
        time.sleep(0.5)
    return time.monotonic() - began


def measure(server):
    before, shop = megabytes_stored(server), Experiment.create(server.http, **SHOP)
    enrol(shop)
    server.stop()
    time.sleep(WINDOW_SECONDS)  # so that all the windows are due at once
    server.start()

    def is_closing():
        return query(server, f"SELECT pending FROM pfws_experiments WHERE id = '{shop.id}'") > 0

    def is_dropping():
        retention = query(server, f"SELECT retention FROM pfws_experiments WHERE id = '{shop.id}'")
        return retention == "dropping"

    stored = megabytes_stored(server) - before  # closing writes no round
    neighbour = new_experiment(server, 5_000)
    closing = latency(server, neighbour, is_closing)
    closed_in = PASSES + seconds_until(lambda: not is_closing())
    wait_for_folds(server)
    calm = latency(server, neighbour)
    ok(shop.do("stop"))
    seconds_until(is_dropping)
    dropping = latency(server, neighbour, is_dropping)
    dropped_in = PASSES + seconds_until(lambda: not is_dropping())
    ratios = f"{closing / calm:.2f}", f"{dropping / calm:.2f}"
    return f"{stored:.0f}", f"{closed_in:.0f}", f"{dropped_in:.0f}", f"{calm:.1f}", *ratios


def main():
    times = "Closing, s", "Dropping, s"
    header("Database", "MB", *times, "A neighbour's median, ms", "While closing", "While dropping")
    for name, server in servers(__doc__, PFWS_RETENTION_DAYS=str(1 / 86_400)):
        row(name, *measure(server))


if __name__ == "__main__":
    main()
