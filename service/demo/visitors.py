"""Simulated visitors, who reach the service over HTTP like any other client."""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx2

from service.demo.stories import STORIES, Story

STEPS_PER_SECOND = 2
RETRY_SECONDS = 1


def visit(url: str, key: str | None, tell: Callable[[str], None]) -> None:
    """Play every story at its own pace, until all have ended."""
    headers = {b"X-API-Key": key.encode()} if key else {}
    with httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as http:
        crowds = [crowd(http, story, tell) for story in STORIES]
        started = time.monotonic()
        for _ in itertools.zip_longest(*crowds):
            time.sleep(max(started + 1 / STEPS_PER_SECOND - time.monotonic(), 0))
            started = time.monotonic()


def crowd(http: httpx2.Client, story: Story, tell: Callable[[str], None]) -> Iterator[None]:
    """One story's visitors. It yields after each step's batch of rounds."""
    name, rng = story.definition["id"], random.Random(story.definition["seed"])
    wanted = {"count": story.rounds_per_second // STEPS_PER_SECOND}
    try:
        _call(http, "POST", "/experiments", story.definition)
        tell(f"Started {name}. {story.definition['description']}")
        while True:
            batch = _call(http, "POST", f"/experiments/{name}/assignments", wanted)
            if batch["status"] not in ("running", "paused"):
                break
            items = [
                {
                    "experiment_id": name,
                    "assignment_id": one["assignment_id"],
                    **story.feedback(rng, one["action"]),
                }
                for one in batch["assignments"]
                if one["assignment_id"]
            ]
            _call(http, "POST", "/feedback/batch", {"items": items})
            yield
        if decision := _call(http, "GET", f"/experiments/{name}")["decision"]:
            tell(
                f"Decided {name} in {decision['rounds']:,} rounds: {', '.join(decision['action'])}"
            )
    except httpx2.HTTPStatusError as error:
        needs_key = error.response.status_code == 401
        reason = "set PFWS_ADMIN_KEY" if needs_key else error.response.json()["detail"]
        tell(f"No visitors for {name}: {reason}")


def _call(http: httpx2.Client, method: str, path: str, body: object = None) -> Any:
    """Waits out a server that is starting or busy."""
    while True:
        try:
            response = http.request(method, path, json=body)
            if response.status_code != 503:
                return response.raise_for_status().json()
        except httpx2.TransportError:
            pass
        time.sleep(RETRY_SECONDS)
