"""Counts of what clients sent and what became of it, from which warnings are drawn."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Literal

DAY = 86_400

IgnoreReason = Literal[
    "late",  # after its window closed
    "unknown_unit",
    "placeholder_unit",  # a repeat by a unit called "undefined", or the like
    "changed",  # a unit's second, different value
    "repeat",  # a unit's same value again
    "default",  # a window's default, after another value
    "interrupted",  # for a void window, or for the action that an interruption showed
    "not_enrolling",  # while visitors were getting no assignments
    "not_enrolled",  # a unit that was left out, or an event of one that never came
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
    late_signals: Mapping[str, int] = field(default_factory=dict)  # by arm
    conflicts: int = 0  # signals that got a 409, having come after a blank reward
    placeholder_visits: int = 0
    heard: int = 0  # assignments before the last accepted reward
    unheard: int = 0  # assignments since the last accepted reward
    unheard_since: float | None = None  # when they became too many to be chance
    first_assigned_at: float | None = None
    last_assigned_at: float | None = None
    marks: tuple[tuple[float, int], ...] = ()  # two recent times, with the test's assignments then
    voided_at: float | None = None  # the last time
    withdrawals: Withdrawals = Withdrawals()
    overlap: Overlap = Overlap()

    @property
    def assigned(self) -> int:
        return self.heard + self.unheard


@dataclass(slots=True)
class RewardCounts:
    """What became of the rewards of one transaction."""

    blank: float  # the reward that is no signal
    accepted: int = 0
    accepted_signals: int = 0
    ignored: Counter[IgnoreReason] = field(default_factory=Counter)
    ignored_signals: Counter[IgnoreReason] = field(default_factory=Counter)
    late_signals: Counter[str] = field(default_factory=Counter)
    conflicts: int = 0

    def accept(self, rewards: list[float]) -> None:
        self.accepted += len(rewards)
        self.accepted_signals += len(rewards) - rewards.count(self.blank)

    def ignore(self, reason: IgnoreReason, reward: float | None, arms: Iterable[str] = ()) -> None:
        """`arms` would have been credited with it."""
        self.ignored[reason] += 1
        if reward not in (None, self.blank):
            self.ignored_signals[reason] += 1
            if reason == "late":
                self.late_signals.update(arms)

    def added_to(self, intake: Intake) -> Intake:
        if self.ignored:
            intake = replace(
                intake,
                ignored=dict(self.ignored + Counter(intake.ignored)),
                ignored_signals=dict(self.ignored_signals + Counter(intake.ignored_signals)),
                late_signals=dict(self.late_signals + Counter(intake.late_signals)),
            )
        if self.conflicts:
            intake = replace(intake, conflicts=intake.conflicts + self.conflicts)
        if self.accepted:
            intake = replace(
                intake,
                accepted=intake.accepted + self.accepted,
                accepted_signals=intake.accepted_signals + self.accepted_signals,
                heard=intake.heard + intake.unheard,
                unheard=0,
                unheard_since=None,
            )
        return intake


def after_assigning(
    intake: Intake, count: int, in_test: int, now: float, suspect_after: float
) -> Intake:
    """The counts after `count` more assignments, which bring the test's own to `in_test`.

    `suspect_after` so many with no reward, the silence starts to be timed.
    """
    # The pace is taken over the last day or two, or while it is young, about its later half.
    marks, age = intake.marks, now - (intake.first_assigned_at or now)
    if not marks or now - marks[-1][0] > min(age / 3, DAY):
        marks = (*marks[-1:], (now, in_test))
    unheard = intake.unheard + count
    return replace(
        intake,
        unheard=unheard,
        unheard_since=intake.unheard_since or (now if unheard >= suspect_after else None),
        first_assigned_at=intake.first_assigned_at or now,
        last_assigned_at=now,
        marks=marks,
    )
