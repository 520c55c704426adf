"""Simulated shoppers for the guide's test of a checkout. They come until it ends."""

import os
import random
import time
import uuid

import httpx2

ORDER_RATES = {"control": 0.10, "one-page": 0.12}  # unknown in real use
SHOPPERS_AT_ONCE = 500

key = os.environ.get("PFWS_API_KEY")
pfws = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": key} if key else {},
    timeout=30,
)


def call(method, path, body=None):
    return pfws.request(method, path, json=body).raise_for_status().json()


while (view := call("GET", "/experiments/checkout"))["status"] == "running":
    print(f"{view['visitors']:,} visitors so far", flush=True)
    units = [uuid.uuid4().hex for _ in range(SHOPPERS_AT_ONCE)]
    shown = call("POST", "/experiments/checkout/assignments", {"units": units})["assignments"]
    orders = [
        {"unit": unit, "metric": "order"}
        for unit, assignment in zip(units, shown, strict=True)
        if random.random() < ORDER_RATES[assignment["action"][0]]
    ]
    call("POST", "/events", {"events": orders})
    time.sleep(0.5)

print(f"The experiment is {view['status']}.")
