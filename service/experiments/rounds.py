"""One assignment or outside event, with its rewards."""

from dataclasses import dataclass
from typing import Literal

from pfws_engine import Assignment

RoundStatus = Literal["pending", "counted", "expired", "void", "withdrawn"]


@dataclass(frozen=True, slots=True)
class HeldEvent:
    metric: str
    arm: str
    event_id: str | None
    value: float
    at: float


@dataclass(frozen=True, slots=True)
class Total:
    """Imported trials of one arm. Each counts as a round, and none is among the `rewards`."""

    arm: str
    successes: int
    trials: int


@dataclass(frozen=True, slots=True)
class Extras:
    """What most rounds do not have."""

    events: tuple[HeldEvent, ...] = ()
    totals: tuple[Total, ...] = ()


NO_EXTRAS = Extras()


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
    extras: Extras = NO_EXTRAS

    @property
    def action(self) -> tuple[str, ...]:
        return () if self.assignment is None else self.assignment.action

    def has_event(self, metric: str, event_id: str) -> bool:
        return any((one.metric, one.event_id) == (metric, event_id) for one in self.extras.events)
