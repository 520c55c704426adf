"""An experiment's statuses, and the changes between them."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["running", "paused", "decided", "inconclusive"]
Ending = Literal["budget", "hand"]  # why an experiment is inconclusive

NEXT_STATUSES: dict[Status, tuple[Status, ...]] = {
    "running": ("paused", "decided", "inconclusive"),
    "paused": ("running", "inconclusive"),
    "decided": (),
    # A spent budget can be raised, or made final by a stop.
    "inconclusive": ("running", "inconclusive"),
}


@dataclass(frozen=True, slots=True)
class Actor:
    """Who asked for a change: a caller, with its key if the service has keys, or pfws itself."""

    kind: Literal["caller", "service"]
    key_id: str | None = None


SERVICE = Actor("service")


@dataclass(frozen=True, slots=True)
class StatusChange:
    before: Status
    after: Status
    by: Actor
