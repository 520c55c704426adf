"""A shop in front of several replicas: visitors come in waves, and a till reports what they did."""

import csv
import hashlib
import io
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.harness.experiment import Experiment, ok
from tests.harness.server import eventually

# A busy machine may stall for longer than a small share of so short a window.
WINDOW = {"seconds": 2, "default_reward": 0, "aggregate": "sum", "max_interrupted": 1}


class Shop:
    """`confirmed` has the unit and the metric of each event that the service said it has kept."""

    def __init__(self, servers, window=WINDOW, **fields):
        self.servers, self.confirmed = servers, set()
        self.id = Experiment.create(servers[0].http, window=window, seed=0, **fields).id
        self.replicas = [Experiment(server.http, self.id) for server in servers]
        self._rng, self._units = random.Random(0), (f"u{place}" for place in itertools.count())

    def view(self):
        return self.replicas[0].view()

    def visit(self, units):
        """What each unit is served. The replicas take turns."""
        step, served = len(self.replicas), {}
        for place, replica in enumerate(self.replicas):
            own = units[place::step]
            served |= zip(own, replica.batch(units=own), strict=True)
        return served

    def newcomers(self, count):
        return self.visit(list(itertools.islice(self._units, count)))

    def events(self, served, metric, rate_of):
        """One for each visitor who acts, at the rate for the action. The till knows no test."""
        return [
            {"unit": unit, "metric": metric, "event_id": f"{metric} of {unit}"}
            for unit, one in served.items()
            if self._rng.random() < rate_of(one["action"])
        ]

    def send_twice(self, events):
        """To each replica. Returns why the last one ignored each event."""
        for server in self.servers:
            results = self.send(server, events)
        assert not any(result["counted"] for result in results)
        return [result["ignored"].get(self.id) for result in results]

    def send(self, server, events):
        results = ok(server.http.post("/events", json={"events": events}))["results"]
        for event, result in zip(events, results, strict=True):
            assert not result["refused"]
            if result["counted"] or result["ignored"].get(self.id) == "duplicate":
                self.confirmed.add((event["unit"], event["metric"]))
        return results

    def send_through_a_kill(self, events):
        """The first replica dies as they arrive in parts. The till sends all of them again."""
        doomed, other = self.servers
        with ThreadPoolExecutor(2) as threads:
            parts = [threads.submit(self.send, doomed, events[place::20]) for place in range(20)]
            parts[2].result()
            doomed.kill()
        failures = {type(part.exception()) for part in parts if part.exception()}
        assert all(issubclass(failure, httpx2.TransportError) for failure in failures)
        self.send(other, events)
        doomed.start()

    def wait_for_windows(self):
        eventually(lambda: not self.view()["pending"])
        return self.view()

    def exported(self):
        """The assignments export, joined to the units as a warehouse would."""
        salt, units = self.view()["salt"], range(int(next(self._units)[1:]))
        unit_of = {hashlib.sha256(f"{salt}:u{n}".encode()).hexdigest(): f"u{n}" for n in units}
        text = self.servers[0].http.get(f"{self.replicas[0].path}/assignments").text
        rows = list(csv.DictReader(io.StringIO(text, newline="")))
        by_unit = {unit_of[row["unit_digest"]]: row for row in rows}
        assert len(by_unit) == len(rows)
        return by_unit
