"""The time for each row of batches, imports and exports, over that of another installed pfws."""

import argparse
import json
import random
import time
from collections import defaultdict
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import BATCH, DATABASES, new_units, serving
from tests.harness.experiment import CLICKS, ONE, Experiment

PASSES = 5
BATCHES = 10
IMPORTED = 20_000
FIELDS = {"structure": ONE, "arms": ["a", "b"], "reward": CLICKS, "delta": 1e-9}
WINDOWED = {"metric": "purchase", "window": {"seconds": 86_400, "default_reward": 0}}
JSON = {"Content-Type": "application/json"}
_rng = random.Random(0)


def seconds_for_each_task(server):
    http, seconds = server.http, defaultdict(float)

    def timed(task, method, path, **options):
        began = time.perf_counter()
        reply = http.request(method, path, **options).raise_for_status()
        seconds[task] += time.perf_counter() - began
        return reply

    def post(task, path, **body):
        return timed(task, "POST", path, content=json.dumps(body), headers=JSON).json()

    plain, windowed = (
        Experiment.create(http, **FIELDS),
        Experiment.create(http, **FIELDS, **WINDOWED),
    )
    for _ in range(BATCHES):
        units = new_units(BATCH)
        assigned = post("Assignments", f"{plain.path}/assignments", units=units)["assignments"]
        items = [plain.item({one["action"][0]: _rng.randrange(2)}, one) for one in assigned]
        post("Feedback", "/feedback/batch", items=items)
        windowed.batch(units=units)
        events = [{"unit": unit, "metric": "purchase", "event_id": unit} for unit in units]
        post("Events", "/events", events=events)
    timed("Export of assignments", "GET", f"{plain.path}/assignments")
    timed("Export of observations", "GET", f"{plain.path}/observations")
    rows = (f"e{place},{'ab'[place % 2]},{_rng.randrange(2)}\n" for place in range(IMPORTED))
    timed(
        "Import",
        "POST",
        f"{plain.path}/observations",
        content="event_id,arm,reward\n" + "".join(rows),
    )
    http.delete(windowed.path)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the path of the other `pfws` command")
    parser.add_argument("--only", choices=DATABASES)
    args = parser.parse_args()
    for name in [args.only] if args.only else DATABASES:
        with serving(name) as ours, serving(name, command=[args.other]) as theirs:
            # They take turns, so that a slow spell of the machine falls on both.
            passes = [[*map(seconds_for_each_task, (ours, theirs))] for _ in range(PASSES)]
        header(name, "µs a row", "The other's", "Median ratio")
        for task in passes[0][0]:
            rows = IMPORTED if task == "Import" else BATCHES * BATCH
            pairs = [(mine[task], other[task]) for mine, other in passes]
            each = (f"{1e6 * median(side) / rows:.0f}" for side in zip(*pairs, strict=True))
            row(task, *each, f"{median(mine / other for mine, other in pairs):.2f}")


if __name__ == "__main__":
    main()
