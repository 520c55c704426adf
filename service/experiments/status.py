"""An experiment's statuses, and the changes between them."""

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
