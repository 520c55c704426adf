"""Two replicas under traffic, killed, frozen and restarted one at a time, also within a fold."""

import argparse
import itertools
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx2

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import DATABASES
from service.storage import uptime
from service.storage.database import Database
from tests.harness import halting
from tests.harness.audit import audit
from tests.harness.experiment import Experiment
from tests.harness.forks import ForkServer
from tests.harness.server import Server, environment, eventually

CLIENTS = 3  # for each experiment
CLIENT_PATIENCE = 1.5  # seconds, before a client tries the other replica
THINKING = 0.02
# Seconds. On SQLite, a process that freezes while it writes stops all the others, so passing
# PFWS_OUTAGE_SECONDS is a real outage. Postgres ends a frozen transaction after 10.
FREEZES = {"sqlite": (0.3, 1.5, 3), "postgres": (0.3, 1.5, 3, 7, 12)}
WINDOW = {"seconds": 30, "default_reward": 0, "max_interrupted": 0}


class Replica(Server):
    def __init__(self, database, forks):
        super().__init__(database)
        self._forks = forks
        self.freezes = FREEZES["sqlite" if database.startswith("sqlite") else "postgres"]

    def launch(self):
        command = [halting.__file__, *self._arguments]
        self.process = self._forks.start(command, self._environment, self._log, self._log)

    def halt_in_fold(self):
        self.process.send_signal(signal.SIGUSR1)
        status = Path(f"/proc/{self.process.pid}/status")
        eventually(lambda: "(stopped)" in status.read_text(), 60)


def kill(server, _rng):
    server.kill()
    server.start()


def restart(server, _rng):
    server.stop()
    server.start()


def freeze(server, rng):
    server.process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(rng.choice(server.freezes))
    finally:
        server.process.send_signal(signal.SIGCONT)
    server.wait_until_ready()


def kill_fold(server, rng):
    server.halt_in_fold()
    kill(server, rng)


def freeze_fold(server, rng):
    server.halt_in_fold()
    freeze(server, rng)


FAULTS = (kill, restart, freeze, kill_fold, freeze_fold)


class Visitors:
    """Each gets an action by its unit and reports on it, retrying both on either replica."""

    def __init__(self, servers, experiment):
        self.servers, self.experiment = servers, experiment
        self.acknowledged, self.ignored = {}, 0
        self._units = itertools.count()

    def visit_until(self, done, seed):
        rng, experiment = random.Random(seed), self.experiment
        while not done.wait(THINKING):
            unit = {"unit": next(self._units)}
            served = self._send(rng, "GET", f"{experiment.path}/next", params=unit)
            rewards = {arm: rng.gauss() for arm in served["action"]}
            receipt = self._send(rng, "POST", "/feedback", json=experiment.item(rewards, served))
            self.ignored += receipt["ignored"]
            self.acknowledged |= {(served["assignment_id"], a): r for a, r in rewards.items()}

    def _send(self, rng, method, path, **options):
        while True:
            try:
                http = rng.choice(self.servers).http
                response = http.request(method, path, timeout=CLIENT_PATIENCE, **options)
            except httpx2.TransportError:
                continue
            if response.status_code != 503:
                return response.raise_for_status().json()
            time.sleep(0.05)


def soak(name, faults, forks):
    rng, done, dealt = random.Random(0), threading.Event(), []
    with (
        DATABASES[name]() as database,
        Replica(database, forks) as one,
        Replica(database, forks) as other,
    ):
        crowds = {
            kind: Visitors([one, other], Experiment.create(one.http, delta=1e-12, **fields))
            for kind, fields in (("plain", {}), ("windowed", {"window": WINDOW}))
        }
        with ThreadPoolExecutor(2 * CLIENTS) as threads:
            loops = [
                threads.submit(crowd.visit_until, done, rng.random())
                for crowd in crowds.values()
                for _ in range(CLIENTS)
            ]
            try:
                for _ in range(faults):
                    fault = rng.choice(FAULTS)
                    dealt.append((fault.__name__, time.time()))
                    fault(rng.choice([one, other]), rng)
                    time.sleep(rng.uniform(0.1, 0.5))
            finally:
                done.set()
            for loop in loops:
                loop.result()

        counts = Counter(fault for fault, _ in dealt)
        title = f"{name}: " + ", ".join(f"{count} × {fault}" for fault, count in counts.items())
        header(title, "Acknowledged", "Lost", "Counted in excess", "Ignored", "Void")
        for kind, crowd in crowds.items():
            report(kind, crowd)
            audit(database, crowd.experiment.id)
        explain_outages(database, dealt)


def explain_outages(url, dealt):
    """There should be none."""
    with closing(Database(url)) as database, database.reading() as connection:
        for outage in uptime.interruptions_since(connection, uptime.WHOLE_SERVICE, 0):
            last = [(fault, round(at - outage.started_at, 1)) for fault, at in dealt]
            near = [one for one in last if abs(one[1]) < 20]
            print(f"An outage of {outage.ended_at - outage.started_at:.1f} s, among {near}")


def report(kind, crowd):
    experiment, acknowledged = crowd.experiment, crowd.acknowledged
    eventually(lambda: experiment.view()["pending"] == 0, 3 * WINDOW["seconds"])
    lost = len(acknowledged.items() - experiment.observations().items())
    excess = sum(experiment.arms("count").values()) - (len(acknowledged) - lost)
    row(kind, f"{len(acknowledged):,}", lost, excess, crowd.ignored, experiment.view()["void"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--faults", type=int, default=200)
    args = parser.parse_args()
    with closing(ForkServer(environment())) as forks:
        for name in [args.only] if args.only else DATABASES:
            soak(name, args.faults, forks)


if __name__ == "__main__":
    main()
