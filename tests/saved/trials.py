"""Experiments that are played against known means, and leave what it takes to play them on."""

import csv
import io
import json
import zlib
from dataclasses import asdict, dataclass, field

import numpy as np

from service.limits import MAX_SECONDS
from tests.harness.experiment import Experiment, definition, ok

HALF_WAY = 0.45  # of the evidence that a stop needs
BATCH = 10
MOST_ROUNDS = 1_500


@dataclass
class Truth:
    """With `feedback: total`, an action's mean is `intercept` plus its arms' `means`."""

    means: dict[str, float]
    best: list[str]
    sigma: float | None = None  # None for clicks
    intercept: float | None = None  # None if each arm has its own reward
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)  # guardrails' rates, by arm

    def feedback(self, action, rng):
        """The values in a request to `/feedback`, for one round of this action."""
        if self.intercept is None:
            values = {"rewards": {arm: self._draw(self.means[arm], rng) for arm in action}}
        else:
            values = {"reward": self._draw(self.intercept + sum(map(self.means.get, action)), rng)}
        if self.metrics:
            values["metrics"] = {
                name: int(rng.random() < sum(map(rates.get, action)))
                for name, rates in self.metrics.items()
            }
        return values

    def _draw(self, mean, rng):
        if self.sigma is None:
            return int(rng.random() < mean)
        return round(rng.normal(mean, self.sigma), 2)


class Trial(Experiment):
    """`can_decide` is false if its rounds or its decision must wait for a year."""

    def __init__(self, http, id, truth, can_decide=True, **fields):
        super().__init__(http, id)
        self.truth, self.can_decide = truth, can_decide
        self.rng = np.random.default_rng(zlib.crc32(id.encode()))
        usual = {"arms": list(truth.means), "assignment_ttl_seconds": MAX_SECONDS, "seed": 0}
        self.definition = definition(id=id, **usual | fields)
        self.imports, self._issued, self._units = [], {}, {}
        ok(http.post("/experiments", json=self.definition), 201)

    def next(self, **query):
        assignment = super().next(**query)
        self._note(assignment, query.get("unit"))
        return assignment

    def batch(self, count=None, **body):
        assignments = super().batch(count, **body)
        for place, assignment in enumerate(assignments):
            unit = body["units"][place] if "units" in body else None
            self._note(assignment, unit["unit"] if isinstance(unit, dict) else unit)
        return assignments

    def batch_without(self, arm, count):
        return self.batch(units=[f"without-{arm}-{n}" for n in range(count)], exclude=[arm])

    def reply(self, assignments):
        """Report a draw from the truth for each."""
        self.report_all(
            [
                {"experiment_id": self.id, "assignment_id": one["assignment_id"]}
                | self.truth.feedback(one["action"], self.rng)
                for one in assignments
                if one["assignment_id"]
            ]
        )

    def reply_in_part(self, assignment):
        """Report only its first arm."""
        values = self.truth.feedback(assignment["action"][:1], self.rng)
        ok(self.report(values["rewards"], assignment))

    def run(self, rounds):
        for done in range(0, rounds, BATCH):
            self.reply(self.batch(min(BATCH, rounds - done)))
        return self

    def run_until(self, is_reached):
        """`is_reached` is asked about the view."""
        for _ in range(0, MOST_ROUNDS, BATCH):
            if is_reached(self.view()):
                return self
            self.run(BATCH)
        raise AssertionError(f"{self.id} did not get there: {self.view()}")

    def run_half_way(self):
        return self.run_until(lambda view: view["evidence"]["progress"] >= HALF_WAY)

    def run_to_decision(self):
        return self.run_until(lambda view: view["decision"])

    def take_out(self, verb, *units):
        ok(self.http.post(f"/units/{verb}", json={"units": units}))
        self._units = {unit: id for unit, id in self._units.items() if unit not in units}

    def amend(self, **fields):
        return ok(self.http.patch(self.path, json=fields))

    def leave_open(self):
        """A unit that was answered and one that was not, and open rounds around an answered one."""
        assert self.view()["status"] == "running", f"{self.id} has ended"
        self.reply([self.next(unit="answered")])
        self.next(unit="waiting")
        self.reply(self.batch(3)[1:2])
        assert self.view()["status"] == "running", f"{self.id} has ended"
        return self

    def record(self):
        """What the service says of it now, and what a later test needs to go on with it."""
        assignments = self.http.get(f"{self.path}/assignments")
        assert assignments.status_code == 200
        rows = list(csv.DictReader(io.StringIO(assignments.text, newline="")))
        status_of = {row["assignment_id"]: row["status"] for row in rows}
        return {
            "definition": self.definition,
            "truth": asdict(self.truth),
            "can_decide": self.can_decide,
            "open": [self._unfinished(row) for row in rows if row["status"] == "pending"],
            "expired": [self._unfinished(row) for row in rows if row["status"] == "expired"],
            "units": {unit: id for unit, id in self._units.items() if status_of[id] != "withdrawn"},
            "imports": self.imports,
            "view": self.view(),
            "history": ok(self.http.get(f"{self.path}/history")),
            "export": self.export().decode(),
            "assignments": assignments.text,
            "assignments_cursor": assignments.headers["Next-Cursor"],
        }

    def _note(self, assignment, unit):
        if id := assignment["assignment_id"]:
            self._issued.setdefault(id, assignment | {"unit": unit})
            if unit is not None:
                self._units[unit] = id

    def _unfinished(self, row):
        """The reply that first gave it out, with its unit and the values that it has."""
        values = {name: json.loads(row[name] or "null") for name in ("reward", "rewards")}
        return self._issued[row["assignment_id"]] | values
