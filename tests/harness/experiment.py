"""One experiment, driven over HTTP."""

import csv
import io
import os
import zlib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

GAUSSIAN = {"model": "gaussian", "sigma": 1.0}
CLICKS = {"model": "bernoulli"}
ONE = {"kind": "top_m", "m": 1}
_ids_given = Counter()


def new_id():
    """Unique, yet the same in every run of a test, since a seed's draws depend on the id."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    _ids_given[test] += 1
    return f"t{zlib.crc32(test.encode()):08x}{_ids_given[test]:04x}"


def definition(**fields):
    """Two of three arms with Gaussian rewards, unless `fields` say otherwise."""
    return {
        "id": new_id(),
        "structure": {"kind": "top_m", "m": 2},
        "arms": ["a", "b", "c"],
        "reward": GAUSSIAN,
        **fields,
    }


def edge(name, source, target):
    return {"name": name, "source": str(source), "target": str(target)}


def edges(*pairs):
    return [edge(pair, pair[0], pair[1]) for pair in pairs]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """Check that it is a problem, and return its detail."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert code in (None, problem["code"]), problem
    return problem["detail"]


def at_once(count, call):
    """`call(0)` to `call(count - 1)`, each in its own thread, all released together."""
    barrier = Barrier(count)

    def run(place):
        barrier.wait()
        return call(place)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


class Experiment:
    def __init__(self, http, id):
        self.http, self.id, self.path = http, id, f"/experiments/{id}"

    @classmethod
    def create(cls, http, **fields):
        return cls(http, ok(http.post("/experiments", json=definition(**fields)), 201)["id"])

    def view(self):
        return ok(self.http.get(self.path))

    def arms(self, field):
        return {arm["name"]: arm[field] for arm in self.view()["arms"]}

    def do(self, verb, **body):
        return self.http.post(f"{self.path}/{verb}", json=body or None)

    def accept(self, *codes):
        return self.http.post(f"{self.path}/accept", json={"codes": codes})

    def add(self, *arms, **fields):
        return self.http.post(f"{self.path}/arms", json={"arms": arms, **fields})

    def retire(self, *arms, **fields):
        return self.http.post(f"{self.path}/arms/retire", json={"arms": arms, **fields})

    def next(self, **query):
        return ok(self.http.get(f"{self.path}/next", params=query))

    def batch(self, count=None, **body):
        body |= {"count": count} if count else {}
        return ok(self.http.post(f"{self.path}/assignments", json=body))["assignments"]

    def withdraw(self, assignment):
        return self.http.delete(f"{self.path}/assignments/{assignment['assignment_id']}")

    def item(self, rewards, assignment=None, **round):
        if assignment is not None:
            round["assignment_id"] = assignment["assignment_id"]
        return {"experiment_id": self.id, "rewards": rewards, **round}

    def report(self, rewards, assignment=None, **round):
        return self.http.post("/feedback", json=self.item(rewards, assignment, **round))

    def report_all(self, items):
        results = ok(self.http.post("/feedback/batch", json={"items": items}))["results"]
        assert all("accepted" in result for result in results), results
        return results

    def answer(self, assignments, reward_of):
        return self.report_all(
            [
                self.item({arm: reward_of(arm) for arm in one["action"]}, one)
                for one in assignments
                if one["assignment_id"]
            ]
        )

    def play(self, means, draw=None, batch=50, seed=0, most_batches=400):
        """Until it is no longer running. `draw(rng, mean)` gives a reward."""
        rng, draw = np.random.default_rng(seed), draw or (lambda rng, mean: rng.normal(mean))
        for _ in range(most_batches):
            assignments = self.batch(batch)
            if assignments[0]["status"] != "running":
                return self.view()
            self.answer(assignments, lambda arm: float(draw(rng, means[arm])))
        raise AssertionError(f"still running: {self.view()}")

    def upload(self, content, **query):
        return self.http.post(f"{self.path}/observations", content=content, params=query)

    def export(self):
        response = self.http.get(f"{self.path}/observations")
        assert response.status_code == 200
        return response.content

    def observations(self):
        """Each exported (event, arm) and its reward."""
        rows = list(csv.DictReader(io.StringIO(self.export().decode(), newline="")))
        rewards = {(row["event_id"], row["arm"]): float(row["reward"]) for row in rows}
        assert len(rewards) == len(rows)
        return rewards

    def events(self):
        """Each exported event's rewards, whatever its id, in the order of their arms."""
        by_event = defaultdict(dict)
        for (event, arm), reward in self.observations().items():
            by_event[event][arm] = reward
        return sorted(by_event.values(), key=sorted)

    def assignments(self, since=None):
        """The export's rows by id, and its next cursor."""
        reply = self.http.get(f"{self.path}/assignments", params={"since": since} if since else {})
        assert reply.status_code == 200
        rows = csv.DictReader(io.StringIO(reply.text, newline=""))
        return {row["assignment_id"]: row for row in rows}, reply.headers["next-cursor"]
