"""An experiment's statuses, and the changes between them."""

from typing import Literal

Status = Literal["running", "paused", "decided", "inconclusive"]
Ending = Literal["budget", "hold", "hand"]  # why an experiment is inconclusive
Retention = Literal["kept", "dropping", "dropped"]  # of its rounds

NEXT_STATUSES: dict[Status, tuple[Status, ...]] = {
    "running": ("paused", "decided", "inconclusive"),
    "paused": ("running", "inconclusive"),
    "decided": (),
    # A budget can be raised and a hold accepted. A stop makes either ending final.
    "inconclusive": ("running", "inconclusive"),
}
