"""What five attributes cost `/next`, and what erasing a unit costs other requests."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from urllib.parse import urlencode

from benchmarks.engine.runner import header, row
from benchmarks.service.compare import PASSES, ROUNDS, SECONDS, new_ab_test
from benchmarks.service.million import latency
from benchmarks.service.setting import (
    BATCH,
    MOST_RATE,
    load_next,
    load_once,
    new_units,
    servers,
    visits,
    wait_for_folds,
)
from tests.harness.experiment import ok

CATEGORIES = {"device": 3, "country": 30, "source": 8}  # how many values each has
KINDS = dict.fromkeys(CATEGORIES, "category") | {"past_spend": "number", "visits": "number"}
EXPERIMENTS, ERASED = 1_000, 5
_rng = random.Random(0)


def attributes():
    values = {name: f"{name}-{_rng.randrange(count)}" for name, count in CATEGORIES.items()}
    return values | {"past_spend": round(_rng.expovariate(0.02), 2), "visits": _rng.randrange(9)}


def described_test(server, rounds, **fields):
    """Those who have spent much click more, so that there is a predictor to pay for."""
    experiment = new_ab_test(server, 0, attributes=KINDS, **fields)
    for _ in range(rounds // BATCH):
        units = [{"unit": unit, "attributes": attributes()} for unit in new_units(BATCH)]
        rewards = iter(unit["attributes"]["past_spend"] / 80 + _rng.gauss(0, 0.4) for unit in units)
        experiment.answer(experiment.batch(units=units), lambda _, rewards=rewards: next(rewards))
    return experiment


def rate_with_attributes(server, experiment):
    requests = [
        f"{path}&{urlencode({f'attribute.{name}': value for name, value in attributes().items()})}"
        for path in visits([experiment], MOST_RATE * SECONDS)
    ]
    return load_once(server, requests, SECONDS).rate


def attributes_ratio(server):
    described, plain = described_test(server, ROUNDS), new_ab_test(server, ROUNDS)
    return median(
        rate_with_attributes(server, described) / load_next(server, [plain], SECONDS).rate
        for _ in range(PASSES)
    )


def erasing(server):
    """The seconds for a unit that is in every experiment, and the slowing of a neighbour."""
    units, neighbour = new_units(ERASED), new_ab_test(server, ROUNDS)
    for _ in range(EXPERIMENTS):
        new_ab_test(server, 0).batch(units=units)
    wait_for_folds(server)

    def erase(unit):
        began = time.monotonic()
        receipt = ok(server.http.post("/units/erase", json={"units": [unit]}))
        assert len(receipt["rounds"]) == EXPERIMENTS
        return time.monotonic() - began

    calm = latency(server, neighbour)
    with ThreadPoolExecutor(1) as thread:
        erasures = [thread.submit(erase, unit) for unit in units]
        busy = latency(server, neighbour, lambda: not erasures[-1].done())
    return median(erasure.result() for erasure in erasures), busy / calm


def main():
    erasure = "Erasing from 1,000 experiments, s", "A neighbour's latency meanwhile"
    header("Database", "`/next` with five attributes, over none", *erasure)
    for name, server in servers(__doc__):
        row(name, *(f"{figure:.2f}" for figure in (attributes_ratio(server), *erasing(server))))


if __name__ == "__main__":
    main()
