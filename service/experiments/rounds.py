"""One assignment or outside event, with its rewards."""

from dataclasses import dataclass
from typing import Literal

from pfws_engine import Assignment

RoundStatus = Literal["pending", "counted", "expired", "void", "withdrawn"]


@dataclass(slots=True)
class Round:
    """Its `rewards` are in the engine's state if, and only if, `counted_at` is set."""

    id: str
    unit_key: str | None  # for an outside event, that of its `names.event_alias`
    status: RoundStatus
    assignment: Assignment | None  # None for an outside event
    rewards: dict[str, float]
    issued_at: float
    due_at: float | None
    counted_at: float | None = None

    @property
    def action(self) -> tuple[str, ...]:
        return () if self.assignment is None else self.assignment.action
