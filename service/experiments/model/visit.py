"""One assignment, with all that is known of it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from service.experiments.model.metric import REWARD, WHOLE, Metric

VisitStatus = Literal["pending", "counted", "expired", "void", "withdrawn", "removed"]
STATUSES = frozenset(get_args(VisitStatus))
DISCARDED = ("void", "withdrawn", "removed")
Phase = Literal["during", "after"]  # the decision
Values = dict[str, float | None]  # by arm, or under WHOLE; None if it was not shown


class Position(NamedTuple):
    """The order in which an experiment's visits close. Unlike a time, it never goes back."""

    revision: int
    id: str


BEFORE_ALL = Position(-1, "")


class Group(Struct, frozen=True, array_like=True):
    """Which side of the holdout's comparison a visit is on."""

    is_held_out: bool = False
    phase: Phase = "during"
    restarts: int = 0  # of the holdout's sums for that phase, before this visit


TESTED = Group()


class Side(Struct, frozen=True, array_like=True, gc=False):
    """A visit's part in one comparison of other metrics with the baseline."""

    pair: int  # its place among the record's pairs
    is_baseline: bool
    baseline_chance: float  # among the pair's two sides


class HeldEvent(Struct, frozen=True, array_like=True):
    metric: str  # its key
    part: str  # an arm, or WHOLE
    event_id: str | None
    value: float
    at: float


class Visit(Struct, gc=False):
    """Its rewards have been counted if, and only if, `counted_at` is set.

    Attributes:
        assigned_in: The experiment's revision that came after its assignment, or was to.
        unit_key: None if it had no unit, or has been withdrawn or erased. Likewise `unit_digest`.
        number: As in the engine's `Assignment`, like `weights` and `exclusion`. None for the
            holdout's action, a winner's confirmation and the decision, which are not the engine's.
        values: By the metric's key.
        events: Those that make up its values.
        substitutes: Shown on later visits, for retired or excluded arms.
        attributes: The fit ones of its first visit.
        offsets: By the metric's key, what those attributes predicted at its draw.
        counted_in: By the key of a metric with no window, the revision in which its value counted.
        version: How often it has been saved.
    """

    id: str
    assigned_at: float
    assigned_in: int
    unit_key: str | None
    unit_digest: bytes | None
    action: tuple[str, ...]
    number: int | None = None
    weights: tuple[float, ...] | None = None
    exclusion: int | None = None
    group: Group = TESTED
    sides: tuple[Side, ...] = ()
    status: VisitStatus = "pending"
    counted_at: float | None = None
    values: dict[str, Values] = {}
    events: tuple[HeldEvent, ...] = ()
    substitutes: tuple[str, ...] = ()
    attributes: dict[str, str | float] = {}
    offsets: dict[str, float] = {}
    counted_in: dict[str, int] = {}
    version: int = 0

    @property
    def position(self) -> Position:
        return Position(self.assigned_in, self.id)

    @property
    def is_in_test(self) -> bool:
        """Whether it is the engine's. The others only serve the holdout and the other metrics."""
        return self.number is not None

    @property
    def is_confirming(self) -> bool:
        return not (self.is_in_test or self.group.is_held_out) and self.group.phase == "during"

    @property
    def rewards(self) -> dict[str, float]:
        given = self.values.get(REWARD, {})
        return {part: value for part, value in given.items() if value is not None}

    @property
    def unshown(self) -> list[str]:
        return [part for part, value in self.values.get(REWARD, {}).items() if value is None]

    def values_of(self, metric: Metric) -> Values:
        return self.values.get(metric.key, {})

    def events_of(self, metric: Metric, part: str) -> list[HeldEvent]:
        return [event for event in self.events if (event.metric, event.part) == (metric.key, part)]

    def credited(self, part: str) -> tuple[str, ...]:
        """The test's arms that a reward for this part would count for."""
        if not self.is_in_test:
            return ()
        return self.action if part == WHOLE else tuple(arm for arm in self.action if arm == part)

    def close(self, due_at: float, metrics: Iterable[Metric], has_window: bool) -> None:
        """What time does to a pending visit. It is never saved, but worked out at each reading."""
        self.status = "counted" if has_window else "expired"
        for metric in metrics:
            if metric.default is not None:
                defaults = dict.fromkeys(metric.parts_of(self.action), metric.default)
                self.values[metric.key] = defaults | self.values_of(metric)
        if self.counted_at is None and (has_window or self.rewards):
            self.counted_at = due_at
