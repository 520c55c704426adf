"""Counts of what clients sent and what became of it, from which warnings are drawn."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

DAY = 86_400
UNDECLARED = ""  # in place of the name of an attribute that the definition lacks

IgnoreReason = Literal[
    "late",  # after its window closed
    "unknown_unit",
    "placeholder_unit",  # a repeat by a unit called "undefined", or the like
    "changed",  # a unit's second, different value
    "repeat",  # a unit's same value again
    "default",  # a window's default, after another value
    "interrupted",  # for a void window, or for the action that an interruption showed
    "substitute",  # for an arm that stood in for a retired or excluded one
    "not_enrolling",  # while visitors were getting no assignments
    "not_enrolled",  # a unit left out or removed, or an event for an arm that it was not shown
    "outside_window",  # an event that happened before or after it
    "superseded",  # an event that is not the first, or not the largest
    "refused_event",
]


@dataclass(frozen=True, slots=True)
class Overlap:
    """Imported events that may not be new observations, by the sign that says so."""

    units: int = 0  # the event's id is that of a unit with an assignment
    during_live: int = 0  # its time lies within that of the live traffic
    undated: int = 0  # it has no time, and there are live rewards
    reused_ids: int = 0  # its id is known, but with another time or other arms

    def __add__(self, other: "Overlap") -> "Overlap":
        return Overlap(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True, slots=True)
class Withdrawals:
    """Withdrawals without a window. The rewards of refused ones stay in the data."""

    granted: int = 0
    refused: int = 0
    excess: float = 0.0  # Σ (reward - its arm's mean), over the refused
    variance: float = 0.0  # of that sum, if they are ordinary rewards


@dataclass(frozen=True, slots=True)
class Intake:
    """A *signal* is a reward other than the window's default, or other than 0.

    Signals are counted apart, so that a flood of zeros cannot hide the loss of the few clicks.
    """

    accepted: int = 0
    accepted_signals: int = 0
    ignored: Mapping[IgnoreReason, int] = field(default_factory=dict)
    ignored_signals: Mapping[IgnoreReason, int] = field(default_factory=dict)
    missed_signals: Mapping[str, int] = field(default_factory=dict)  # late, early or refused
    slow_signals: Mapping[str, int] = field(default_factory=dict)  # in a window's second half
    early_signals: int = 0  # events dated before their assignment
    clipped_sums: int = 0  # of a window's events, which fell outside the range
    conflicts: int = 0  # signals that got a 409, having come after a blank reward
    placeholder_visits: int = 0
    pending_outside_test: int = 0
    heard: int = 0  # assignments before the last accepted reward
    unheard: int = 0  # assignments since the last accepted reward
    unheard_since: float | None = None  # when they became too many to be chance
    first_assigned_at: float | None = None
    last_assigned_at: float | None = None
    marks: tuple[tuple[float, int], ...] = ()  # two recent times, with the test's assignments then
    voided_at: float | None = None  # the last time
    withdrawals: Withdrawals = Withdrawals()
    overlap: Overlap = Overlap()
    crowded_events: int = 0  # imported with more arms than an action has
    has_trials: bool = False  # imported as totals
    unfit_attributes: Mapping[str, int] = field(default_factory=dict)  # visits, by the name
    removed: int = 0  # assignments
    support: float = 1.0  # the decision's progress, at the last removal after it

    @property
    def assigned(self) -> int:
        return self.heard + self.unheard


# The counts that news adds to, under the same names.
SUMMED = (
    "accepted",
    "accepted_signals",
    "ignored",
    "ignored_signals",
    "missed_signals",
    "slow_signals",
    "early_signals",
    "clipped_sums",
    "conflicts",
    "placeholder_visits",
    "pending_outside_test",
    "unfit_attributes",
)


def plus(counts: Any, more: Any) -> Any:
    """For two numbers, or two mappings to numbers."""
    return counts + more if isinstance(more, int) else dict(Counter(counts) + Counter(more))


def after_assigning(
    intake: Intake, count: int, in_test: int, times: tuple[float, float], suspect_after: float
) -> Intake:
    """The counts after `count` more assignments, which bring the test's own to `in_test`.

    `times` are the first one's and the last one's. Once `suspect_after` assignments in a row have
    had no reward, the silence starts to be timed.
    """
    first, last = intake.first_assigned_at or times[0], times[1]
    # The pace is taken over the last day or two, or while it is young, about its later half.
    marks = tuple(mark for mark in intake.marks if mark[0] != last)
    if len(marks) < max(len(intake.marks), 1) or last - marks[-1][0] > min((last - first) / 3, DAY):
        marks = (*marks[-1:], (last, in_test))
    unheard = intake.unheard + count
    return replace(
        intake,
        unheard=unheard,
        unheard_since=intake.unheard_since or (last if unheard >= suspect_after else None),
        first_assigned_at=first,
        last_assigned_at=last,
        marks=marks,
    )
