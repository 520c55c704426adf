"""Find the two best of four page modules. Start a server with `make run` first."""

import json
import os
import random
from urllib.error import URLError
from urllib.request import Request, urlopen

URL = os.environ.get("PFWS_URL", "http://127.0.0.1:8000").rstrip("/")
HEADERS = {"Content-Type": "application/json", "X-API-Key": os.environ.get("PFWS_API_KEY", "")}
TRUE_MEANS = {"news": 2.0, "sport": 1.0, "video": 1.7, "games": 0.2}  # unknown in real use


def call(path: str, body: dict | None = None) -> dict:
    data = json.dumps(body).encode() if body else None
    try:
        with urlopen(Request(URL + path, data, HEADERS), timeout=30) as reply:
            return json.load(reply)
    except URLError as error:
        raise SystemExit(f"{URL}: {error.reason}. Check `make run` and PFWS_API_KEY.") from None


top_two, noisy = {"kind": "top_m", "m": 2}, {"model": "gaussian", "sigma": 1.0}
name = call("/experiments", {"arms": list(TRUE_MEANS), "structure": top_two, "reward": noisy})["id"]

while (turn := call(f"/experiments/{name}/next"))["status"] == "running":
    rewards = {arm: random.gauss(TRUE_MEANS[arm], 1.0) for arm in turn["action"]}
    which = {"experiment_id": name, "assignment_id": turn["assignment_id"]}
    call("/feedback", {**which, "rewards": rewards})

decision = call(f"/experiments/{name}")["decision"]
print(f"Decided in {decision['rounds']} rounds, at 95% confidence:", *decision["action"])
print(f"See the evidence for {name} at {URL}/")
