"""Show a visitor two modules, and report a click.

Usage: page.py VISITOR [POSITION], where POSITION is 1 or 2 if the visitor clicks that module.
"""

import os
import sys
import time

import httpx2

EXPERIMENT = "page-modules"
FALLBACK = ["news", "sport"]
TIMEOUT = float(os.environ.get("PAGE_TIMEOUT_SECONDS", "0.5"))

http = httpx2.Client(
    base_url=os.environ.get("PFWS_URL", "http://127.0.0.1:8000"),
    headers={"X-API-Key": os.environ.get("PFWS_API_KEY", "")},
)


def choose_modules(visitor: str) -> tuple[list[str], bool]:
    """The modules to show, and whether clicks on them are part of the experiment."""
    try:
        reply = http.get(
            f"/experiments/{EXPERIMENT}/next", params={"unit": visitor}, timeout=TIMEOUT
        )
        turn = reply.raise_for_status().json()
    except (httpx2.HTTPError, ValueError) as error:
        print(f"showing the fallback: {error}", file=sys.stderr)
        return FALLBACK, False
    return turn["action"], turn["assignment_id"] is not None


def report_click(visitor: str, module: str) -> None:
    """No page waits for this, so it can retry. A repeat counts once."""
    click = {"experiment_id": EXPERIMENT, "unit": visitor, "rewards": {module: 1}}
    for pause in (0, 1, 2, 4):
        time.sleep(pause)
        try:
            reply = http.post("/feedback", json=click, timeout=10)
        except httpx2.TransportError:
            continue
        if reply.status_code < 500:
            reply.raise_for_status()
            return
    raise ConnectionError("the click was not stored")


if __name__ == "__main__":
    visitor, *clicked = sys.argv[1:] or sys.exit(__doc__)
    modules, is_measured = choose_modules(visitor)
    print(*modules)
    if clicked and is_measured:
        report_click(visitor, modules[int(clicked[0]) - 1])
