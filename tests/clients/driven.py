"""Any of the clients, in a process of its own, so that one suite holds them all to one standard."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.experiment import ONE, Experiment, new_id, ok
from tests.harness.server import environment, eventually

HERE = Path(__file__).parent
TYPESCRIPT = HERE.parents[1] / "clients/typescript"
COMMANDS = {
    "sync": [sys.executable, HERE / "driver.py", "Client"],
    "async": [sys.executable, HERE / "driver.py", "AsyncClient"],
    "node": ["node", HERE / "driver.mjs"],
}
FALLBACK = ["fallback"]
PATIENT = 60  # seconds, for what must not run out of time on a busy machine
SHORT = 0.3  # a deadline that a stalled reply is to miss
SLACK = 3  # past a deadline. Whatever a test stalls stays stalled for far longer.

# The two Python clients differ only in how they wait.
in_each_language = pytest.mark.parametrize("kind", ["sync", "node"])


def require_typescript():
    if not (shutil.which("node") and (TYPESCRIPT / "dist").exists()):
        pytest.skip("the TypeScript client is not built: install npm, and run `make typescript`")


class Driven:
    def __init__(self, kind, **options):
        self.drops, self.options = [], {"deadline": PATIENT} | options
        self.process = subprocess.Popen(
            [*COMMANDS[kind], json.dumps(self.options)],
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, name, **arguments):
        line = json.dumps([name, arguments]).replace("Infinity", "1e999")
        print(line, file=self.process.stdin, flush=True)
        return next(self._results())

    def next(self, experiment, **question):
        shown = self.call("next", experiment_id=experiment.id, **{"fallback": FALLBACK} | question)
        assert shown["seconds"] < self.options["deadline"] + SLACK
        return shown

    def next_all(self, experiments, **question):
        """What it shows, in the experiments' order."""
        fallbacks = {experiment.id: FALLBACK for experiment in experiments}
        page = self.call("next_all", **{"fallbacks": fallbacks} | question)
        assert list(page) == list(fallbacks)
        assert all(one["seconds"] < self.options["deadline"] + SLACK for one in page.values())
        return list(page.values())

    def feedback(self, shown, **values):
        round = {name: shown[name] for name in ("experiment_id", "assignment_id")}
        self.call("feedback", **round, **values)

    def flush(self):
        assert self.call("flush", timeout=PATIENT)

    def end(self):
        """Let the program run to its end, with no call to `close`."""
        self.process.stdin.close()
        assert self.process.wait(PATIENT) == 0
        list(self._results())

    @property
    def reasons(self):
        return [drop["reason"] for drop in self.drops]

    def _results(self):
        for kind, content in map(json.loads, self.process.stdout):
            if kind == "drop":
                self.drops.append(content)
            else:
                yield content


def assert_fallback(shown, error):
    expected = {"action": FALLBACK, "assignment_id": None, "status": None, "error": error}
    assert shown.items() >= expected.items()


def in_time(client, experiment, **question):
    """On a busy machine, a short deadline can take several tries."""
    return eventually(lambda: (one := client.next(experiment, **question))["status"] and one)


def plain(server, **fields):
    return Experiment.create(server.http, structure=ONE, delta=1e-12, **fields)


def windowed(server, **fields):
    """It sums the events of its own `metric`, so one that counts twice would show."""
    fields = {
        "metric": new_id(),
        "reward": {"model": "bounded", "low": 0, "high": 1000},
        "window": {"seconds": 86_400, "default_reward": 0, "aggregate": "sum"},
    } | fields
    experiment = plain(server, **fields)
    experiment.metric = fields["metric"]
    return experiment


def live_rounds(experiment):
    """The rewards, held or counted, of each assignment that was not withdrawn."""
    rows = csv.DictReader(experiment.http.get(f"{experiment.path}/assignments").text.splitlines())
    last = {row["assignment_id"]: row for row in rows}
    return {
        id: json.loads(row["rewards"]) for id, row in last.items() if row["status"] != "withdrawn"
    }


def stored_attributes(server, unit):
    (assignment,) = ok(server.http.post("/units/lookup", json={"unit": unit}))["assignments"]
    return assignment["attributes"]


def earning(shown, reward):
    return dict.fromkeys(shown["action"], reward)
