"""Send simulated visitors through page.py until the experiment is decided."""

import random
import uuid

import page

CLICK_RATES = {"news": 0.5, "sport": 0.1, "video": 0.6, "games": 0.05}  # unknown in real use


def look() -> dict:
    return page.http.get(f"/experiments/{page.EXPERIMENT}").raise_for_status().json()


while (view := look())["status"] == "running":
    for _ in range(20):
        visitor = uuid.uuid4().hex
        modules, is_measured = page.choose_modules(visitor)
        for module in modules:
            if is_measured and random.random() < CLICK_RATES[module]:
                page.report_click(visitor, module)

if view["decision"] is None:
    raise SystemExit(f"No decision: {page.EXPERIMENT} is {view['status']}.")
print(f"Decided in {view['decision']['rounds']} rounds:", *view["decision"]["action"])
