"""Find a graph's best spanning tree, with concurrent clients that outlast a server's restart.

The CSV file has the columns name, source, target and mean. Rewards are the means plus noise.
"""

import argparse
import csv
import os
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx2

SIGMA = 1.0
PATIENCE_SECONDS = 60

http = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": os.environ.get("PFWS_API_KEY", "")},
    timeout=30,
)


def call(method: str, path: str, **options: object) -> dict:
    """Send the same request until it is answered. Every request here is safe to repeat."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            reply = http.request(method, path, **options)
            if reply.is_success:
                return reply.json()
            if reply.status_code < 500:
                raise SystemExit(f"{method} {path}: {reply.text}")
        except httpx2.TransportError:
            pass
        time.sleep(random.uniform(0.1, 0.5))
    raise SystemExit(f"{http.base_url} has not answered for {PATIENCE_SECONDS} seconds")


def play(name: str, means: dict[str, float]) -> int:
    """One client. Returns how many rounds it reported."""
    reported = 0
    while True:
        # With a unit, a repeated request gets the same assignment, so none is left dangling.
        turn = call("GET", f"/experiments/{name}/next", params={"unit": uuid.uuid4().hex})
        if turn["assignment_id"] is None:
            return reported
        # Drawn once: a retry must carry the same values, and then counts only once.
        rewards = {arm: random.gauss(means[arm], SIGMA) for arm in turn["action"]}
        feedback = {"experiment_id": name, "assignment_id": turn["assignment_id"]}
        call("POST", "/feedback", json={**feedback, "rewards": rewards})
        reported += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType(encoding="utf-8-sig"))
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--delta", type=float, default=0.05)
    parser.add_argument("--id", default=f"tree-{uuid.uuid4().hex[:8]}")
    arguments = parser.parse_args()

    rows = list(csv.DictReader(arguments.file))
    means = {row["name"]: float(row["mean"]) for row in rows}
    definition = {
        "id": arguments.id,
        "structure": {"kind": "spanning_tree"},
        "arms": [{field: row[field] for field in ("name", "source", "target")} for row in rows],
        "reward": {"model": "gaussian", "sigma": SIGMA},
        "delta": arguments.delta,
    }
    call("POST", "/experiments", json=definition)
    pool = ThreadPoolExecutor(arguments.clients)
    clients = [pool.submit(play, arguments.id, means) for _ in range(arguments.clients)]
    reported = sum(client.result() for client in clients)

    view = call("GET", f"/experiments/{arguments.id}")
    print(f"Reported {reported} rounds; the service counted {view['rounds']}.")
    if view["decision"] is None:
        raise SystemExit(f"No decision: {arguments.id} is {view['status']}.")
    print(f"Decided in {view['decision']['rounds']} rounds:", *view["decision"]["action"])


if __name__ == "__main__":
    with http:  # closing it also ends the clients, after Ctrl-C
        main()
