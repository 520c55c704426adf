"""Events a second through /events, beside rewards a second through /feedback/batch."""

import json
import time
from collections import defaultdict
from statistics import median

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import BATCH, new_units, servers
from tests.harness.experiment import CLICKS, ONE, Experiment, ok

PASSES = 15
OTHERS = 5_000  # that share the metric
SINGLE_EVENTS = 200
WINDOW = {"seconds": 86_400, "default_reward": 0, "max_interrupted": 1}
FIELDS = {"structure": ONE, "reward": CLICKS, "delta": 1e-9}


def enrol(experiment):
    units = new_units(BATCH)
    return zip(units, experiment.batch(units=units), strict=True)


def by_assignment(experiment):
    items = [experiment.item({one["action"][0]: 1}, one) for _, one in enrol(experiment)]
    return "/feedback/batch", {"items": items}


def by_unit(experiment):
    items = [experiment.item({one["action"][0]: 1}, unit=unit) for unit, one in enrol(experiment)]
    return "/feedback/batch", {"items": items}


def as_events(experiment):
    events = [
        {"unit": u, "metric": "purchase", "event_id": f"of {u}"} for u, _ in enrol(experiment)
    ]
    return "/events", {"events": events}


def rate(server, path, body):
    """Every item must count, since one that is ignored costs less."""
    content, headers = json.dumps(body), {"Content-Type": "application/json"}
    began = time.perf_counter()
    reply = server.http.post(path, content=content, headers=headers)
    seconds = time.perf_counter() - began
    assert all(result.get("accepted") or result.get("counted") for result in ok(reply)["results"])
    return BATCH / seconds


def measure(server, cases):
    """The cases take turns, so that a slow spell of the machine falls on all of them."""
    rates = defaultdict(list)
    for _ in range(PASSES):
        for place, (request, experiment) in enumerate(cases):
            rates[place].append(rate(server, *request(experiment)))
    return [median(each) for each in rates.values()]


def single_event_ms(server, experiment):
    events, seconds = as_events(experiment)[1]["events"][:SINGLE_EVENTS], []
    for event in events:
        began = time.perf_counter()
        assert ok(server.http.post("/events", json={"events": [event]}))["results"][0]["counted"]
        seconds.append(time.perf_counter() - began)
    return 1000 * median(seconds)


def main():
    titles = "`/feedback/batch`, by id", "By unit, in a window", "`/events`", "One event, ms"
    header("Database", "Experiments with the metric", *titles)
    for database, server in servers(__doc__):
        plain = Experiment.create(server.http, **FIELDS)
        windowed = Experiment.create(server.http, metric="purchase", window=WINDOW, **FIELDS)
        cases = (by_assignment, plain), (by_unit, windowed), (as_events, windowed)
        for others in (0, OTHERS):
            for _ in range(others):
                other = Experiment.create(server.http, metric="purchase", window=WINDOW, **FIELDS)
                other.next(unit=new_units(1)[0])
            figures = (f"{one:,.0f}" for one in measure(server, cases))
            row(database, f"{others + 1:,}", *figures, f"{single_event_ms(server, windowed):.1f}")


if __name__ == "__main__":
    main()
