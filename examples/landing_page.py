"""A whole web test: the best page of 12, by one purchase for each visitor.

Purchases come as events from a shop that knows only the visitor. A real window is hours or days.
"""

import os
import random
import time

import httpx2

# The invented truth: a page converts at BASE plus its variants' effects.
BASE = 0.10
EFFECTS = {
    "headline": {"Plain": 0.0, "Benefit": 0.09, "Question": 0.02},
    "image": {"Product": 0.0, "People": 0.07},
    "button": {"Buy": 0.0, "Try it free": 0.08},
}
EFFECT_OF = {name: effect for slot in EFFECTS.values() for name, effect in slot.items()}

key = os.environ.get("PFWS_API_KEY")
pfws = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": key} if key else {},
    timeout=30,
)


def call(method, path, body=None):
    return pfws.request(method, path, json=body).raise_for_status().json()


definition = {
    "arms": [{"name": name, "slot": slot} for slot in EFFECTS for name in EFFECTS[slot]],
    "feedback": "total",
    "metric": "purchase",
    "window": {"seconds": 2, "default_reward": 0},
    "baseline": ["Plain", "Product", "Buy"],
    "epsilon": 0.01,
    "delta": 0.01,
}
path = f"/experiments/{call('POST', '/experiments', definition)['id']}"

visitors, rng = 0, random.Random(0)
while (view := call("GET", path))["status"] == "running":
    units = [f"visitor-{number}" for number in range(visitors, visitors + 500)]
    visitors += len(units)
    pages = call("POST", f"{path}/assignments", {"units": units})["assignments"]
    purchases = [
        {"unit": unit, "metric": "purchase", "event_id": f"order-{unit}"}
        for unit, page in zip(units, pages, strict=True)
        if rng.random() < BASE + sum(EFFECT_OF[name] for name in page["action"])
    ]
    call("POST", "/events", {"events": purchases})
    time.sleep(0.2)

conclusion = view["conclusion"]
print(conclusion["text"], *conclusion["conditions"], conclusion["next_step"], sep="\n")
