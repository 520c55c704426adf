"""What happened to an experiment, and who asked for it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

ActivityType = Literal[
    "created",
    "deleted",
    "paused",
    "resumed",
    "held",
    "confirming",
    "decided",
    "inconclusive",
    "amended",
    "accepted",
    "arms_added",
    "arms_retired",
    "imported",
    "warning",
    "guardrail_harmed",
    "lift_confirmed",
    "lift_refuted",
    "holdout_ended",
    "units_removed",
    "units_erased",
    "rounds_dropped",
]


@dataclass(frozen=True, slots=True)
class Actor:
    """Who asked for a change: a caller, with its key if the service has keys, or pfws itself."""

    kind: Literal["caller", "service"]
    key_id: str | None = None


SERVICE = Actor("service")


@dataclass(frozen=True, slots=True)
class Activity:
    """`summary` completes a sentence that starts with the experiment's id."""

    type: ActivityType
    by: Actor
    summary: str
    details: dict[str, JsonValue]
