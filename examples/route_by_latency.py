"""Find the fastest route through a network, from each hop's latency."""

import os
import random

import httpx2

TIMEOUT_MS = 100
# Unknown in real use: each hop's usual latency in ms, and how often it hangs.
HOPS = {
    ("edge", "paris"): (10, 0.0),
    ("edge", "london"): (30, 0.0),
    ("paris", "frankfurt"): (8, 0.4),
    ("paris", "zurich"): (15, 0.0),
    ("london", "frankfurt"): (25, 0.0),
    ("frankfurt", "origin"): (10, 0.0),
    ("zurich", "origin"): (16, 0.0),
}
ARMS = {f"{source}>{target}": (source, target) for source, target in HOPS}


def probe(hop: str) -> float:
    """Stands in for a real request."""
    usual, hangs = HOPS[ARMS[hop]]
    latency = usual * random.lognormvariate(0, 0.2)
    if random.random() < hangs or latency > TIMEOUT_MS:
        raise TimeoutError
    return latency


def cost(hop: str) -> float:
    try:
        return probe(hop)
    except TimeoutError:
        return TIMEOUT_MS  # left unreported, time-outs would make a flaky hop look fast


http = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": os.environ.get("PFWS_API_KEY", "")},
    timeout=30,
)
definition = {
    "structure": {"kind": "path", "source": "edge", "target": "origin", "directed": True},
    "arms": [{"name": name, "source": ends[0], "target": ends[1]} for name, ends in ARMS.items()],
    "goal": "minimize",
    "reward": {"model": "bounded", "low": 0, "high": TIMEOUT_MS},
}
name = http.post("/experiments", json=definition).raise_for_status().json()["id"]

while (turn := http.get(f"/experiments/{name}/next").raise_for_status().json())["assignment_id"]:
    feedback = {
        "experiment_id": name,
        "assignment_id": turn["assignment_id"],
        "rewards": {hop: cost(hop) for hop in turn["action"]},
    }
    http.post("/feedback", json=feedback).raise_for_status()

decision = http.get(f"/experiments/{name}").raise_for_status().json()["decision"]
print(f"Decided in {decision['rounds']} rounds:", *decision["action"])
print(f"It takes about {decision['value']:.0f} ms.")
