"""What requests have done to an experiment's rounds, and its record does not yet show.

Each transaction adds its news to the journal. News adds up, in any order.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from operator import attrgetter
from typing import Literal, TypeVar

from msgspec import Struct, field

from service.experiments.model.intake import IgnoreReason
from service.experiments.model.visit import BEFORE_ALL, Group, Position, Side, Visit

Action = tuple[str, ...]
Key = TypeVar("Key")


class Draws(Struct, array_like=True):
    """New assignments of the test, which were drawn with the same exclusions."""

    excluded: frozenset[str]
    actions: list[Action]
    offsets: list[float] = []  # those that are not 0


class Described(Struct, array_like=True, gc=False):
    """A visit's values of the categories."""

    assigned_in: int
    values: dict[str, str]

    @classmethod
    def of(cls, visit: Visit) -> "Described | None":
        values = {name: value for name, value in visit.attributes.items() if isinstance(value, str)}
        return cls(visit.assigned_in, values) if values else None


class Rewards(Struct, array_like=True, omit_defaults=True, gc=False):
    """Some or all of a round's rewards, to be counted. An outside event has no `number`."""

    rewards: dict[str, float]
    action: Action
    number: int | None = None
    exclusion: int | None = None
    earlier: dict[str, float] | None = None  # if some were counted before
    is_late: bool = False  # its assignment had expired
    offset: float = 0.0


class GivenUp(Struct, array_like=True):
    """An assignment whose rewards will not come, but for those of the `settled` arms."""

    cause: Literal["lost", "unshown", "void"]
    action: Action
    number: int
    exclusion: int | None
    settled: list[str]
    offset: float = 0.0


class Compared(Struct, array_like=True, omit_defaults=True, gc=False):
    """A round's value of one metric, for the comparisons with the holdout and with the baseline.

    Attributes:
        place: In the order in which the metric's values count.
        offset: What the visitor's attributes predicted of the value.
        is_tested: Whether it is a reward that the engine compares itself.
        described: For a reward, the visit's segments.
    """

    group: Group
    metric: str  # its key
    value: float
    action: Action
    sides: tuple[Side, ...]
    place: Position = BEFORE_ALL
    offset: float = 0.0
    is_tested: bool = False
    described: Described | None = None


class News(Struct, omit_defaults=True):
    """The numbers are changes to those of the record and its intake, besides new assignments."""

    first_assigned_at: float | None = None
    last_assigned_at: float | None = None
    draws: list[Draws] = field(default_factory=list)
    fixed: list[Action] = field(default_factory=list)  # assigned outside the test
    described: list[Described] = field(default_factory=list)  # of those new visits
    rewards: list[Rewards] = field(default_factory=list)
    given_up: list[GivenUp] = field(default_factory=list)
    never_shown: list[list[str]] = field(default_factory=list)  # arms that had passed for lost
    compared: list[Compared] = field(default_factory=list)
    arrivals: list[tuple[str, str]] = field(default_factory=list)  # a metric's key, and a fate
    kept: list[Rewards] = field(default_factory=list)  # that could not be withdrawn
    pending: int = 0
    pending_outside_test: int = 0
    confirmations: int = 0
    unanswered: int = 0
    void: int = 0
    accepted: int = 0
    accepted_signals: int = 0
    early_signals: int = 0
    conflicts: int = 0
    placeholder_visits: int = 0
    withdrawn: int = 0
    clipped_sums: int = 0
    ignored: dict[IgnoreReason, int] = field(default_factory=dict)
    ignored_signals: dict[IgnoreReason, int] = field(default_factory=dict)
    missed_signals: dict[str, int] = field(default_factory=dict)
    slow_signals: dict[str, int] = field(default_factory=dict)
    unfit_attributes: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self != _NONE

    @property
    def assigned(self) -> int:
        return sum([len(draws.actions) for draws in self.draws]) + len(self.fixed)

    def assigning_at(self, now: float) -> "News":
        """Itself, to add to its `draws` or `fixed`."""
        self.first_assigned_at = self.last_assigned_at = now
        return self

    def accept(self, rewards: list[float], blank: float) -> None:
        self.accepted += len(rewards)
        self.accepted_signals += len(rewards) - rewards.count(blank)

    def ignore(self, reason: IgnoreReason, is_signal: bool) -> None:
        count(self.ignored, [reason])
        count(self.ignored_signals, [reason] * is_signal)


_NONE = News()


def count(counts: dict[Key, int], keys: Iterable[Key]) -> None:
    for key in keys:
        counts[key] = counts.get(key, 0) + 1


def added_up(journal: list[News]) -> News:
    total = News()
    for name in News.__struct_fields__:
        parts = list(filter(None, map(attrgetter(name), journal)))
        if not parts:
            continue
        if isinstance(parts[0], list):
            setattr(total, name, list(chain.from_iterable(parts)))
        elif isinstance(parts[0], dict):
            setattr(total, name, dict(sum(map(Counter, parts), Counter())))
        else:
            setattr(total, name, _ADDING.get(name, sum)(parts))
    return total


_ADDING: dict[str, Callable[[list[float]], float]] = {
    "first_assigned_at": min,
    "last_assigned_at": max,
}
