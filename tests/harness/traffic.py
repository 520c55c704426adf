"""Clients that loop on /next and /feedback, retry what fails, and remember what was confirmed."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.harness.audit import audit
from tests.harness.experiment import Experiment, at_once
from tests.harness.server import eventually

PATIENCE_SECONDS = 120


def undecidable(server):
    """An experiment that the traffic's equal means will not end."""
    return Experiment.create(server.http, delta=1e-12)


class Traffic:
    def __init__(self, servers, experiment_id, clients=6):
        self.servers, self.id, self._clients = servers, experiment_id, clients
        self.acknowledged = {}
        self.statuses = Counter()
        self._stopping = threading.Event()

    def __enter__(self):
        self._threads = ThreadPoolExecutor(self._clients)
        self._loops = [self._threads.submit(self._loop, seed) for seed in range(self._clients)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    def flow(self, rewards=20):
        """Wait until so many more rewards are acknowledged."""
        goal = len(self.acknowledged) + rewards
        eventually(lambda: len(self.acknowledged) >= goal, PATIENCE_SECONDS)

    def verify(self, *more_servers):
        """Every acknowledged reward counts once, and all replicas then give one decision."""
        replicas = [Experiment(server.http, self.id) for server in (*self.servers, *more_servers)]
        assert set(self.statuses) <= {200, 503}
        assert replicas[0].observations() == self.acknowledged
        assert sum(replicas[0].arms("count").values()) == len(self.acknowledged)

        def overwhelm(place):
            replicas[place].answer(replicas[place].batch(500), lambda arm: float(arm != "b"))

        def is_decided():
            at_once(len(replicas), overwhelm)
            return replicas[0].view()["decision"]

        eventually(is_decided)  # the jump may first move it to the randomised rule
        decisions = [replica.view()["decision"] for replica in replicas]
        assert decisions[0]["action"] == ["a", "c"]
        assert decisions == decisions[:1] * len(replicas)
        audit(self.servers[0].database, self.id)

    def _loop(self, seed):
        rng = random.Random(seed)
        while not self._stopping.is_set():
            served = self._send(rng, "GET", f"/experiments/{self.id}/next")
            if assignment_id := served.get("assignment_id"):
                rewards = {arm: rng.gauss() for arm in served["action"]}
                body = {"experiment_id": self.id, "assignment_id": assignment_id}
                if "accepted" in self._send(rng, "POST", "/feedback", body | {"rewards": rewards}):
                    self.acknowledged.update({(assignment_id, a): r for a, r in rewards.items()})

    def _send(self, rng, method, path, body=None):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                response = rng.choice(self.servers).http.request(method, path, json=body)
            except httpx2.TransportError:
                pass
            else:
                self.statuses[response.status_code] += 1
                if response.status_code != 503:
                    return response.json()
                assert response.headers["retry-after"]
            time.sleep(0.05)
        raise AssertionError(f"{method} {path} never succeeded")
