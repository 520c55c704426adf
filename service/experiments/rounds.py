"""One assignment or outside event, with its rewards."""

from dataclasses import dataclass, field
from typing import Literal

from pfws_engine import Assignment

RoundStatus = Literal["pending", "counted", "expired", "void", "withdrawn"]
Phase = Literal["during", "after"]  # the decision
TOTAL = ""  # in place of an arm, for a whole action's reward


@dataclass(frozen=True, slots=True)
class FixedAssignment:
    """The holdout's action or the decision. The engine did not draw it, and never hears of it."""

    action: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class HeldEvent:
    metric: str
    key: str | None  # in the round's rewards, unless it is for a guardrail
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
    metrics: dict[str, float] = field(default_factory=dict)  # guardrails' values
    unshown: tuple[str, ...] = ()
    is_held_out: bool = False
    phase: Phase = "during"
    restarts: int = 0  # of the holdout's sums for that phase, before this round
    substitutes: tuple[str, ...] = ()  # shown on later visits, for retired or excluded arms
    action: tuple[str, ...] = ()  # that earned an outside event's total reward
    totals: tuple[Total, ...] = ()

    @property
    def is_in_test(self) -> bool:
        return not self.is_held_out and self.phase == "during"


NO_EXTRAS = Extras()


@dataclass(slots=True)
class Round:
    """Its `rewards` have been counted if, and only if, `counted_at` is set."""

    id: str
    unit_key: str | None  # for an outside event, that of its `names.event_alias`
    status: RoundStatus
    assignment: Assignment | FixedAssignment | None  # None for an outside event
    rewards: dict[str, float]
    issued_at: float
    due_at: float | None
    counted_at: float | None = None
    extras: Extras = NO_EXTRAS

    @property
    def action(self) -> tuple[str, ...]:
        return self.extras.action if self.assignment is None else self.assignment.action

    @property
    def drawn(self) -> Assignment | None:
        """Its assignment, if the engine made it."""
        return self.assignment if isinstance(self.assignment, Assignment) else None

    @property
    def is_in_test(self) -> bool:
        """Whether it is the engine's. The others are only compared with the holdout."""
        return self.extras.is_in_test

    def credited(self, key: str) -> tuple[str, ...]:
        """The test's arms that a value under this key would count for."""
        if not self.is_in_test:
            return ()
        return self.action if key == TOTAL else tuple(arm for arm in self.action if arm == key)

    def has_event(self, metric: str, event_id: str) -> bool:
        return any((one.metric, one.event_id) == (metric, event_id) for one in self.extras.events)
