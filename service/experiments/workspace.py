"""One experiment, as a use case sees it within a transaction."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Protocol

import numpy as np
from pydantic import JsonValue

from service.experiments.model import policy
from service.experiments.model.activity import Activity, ActivityType, Actor
from service.experiments.model.experiment import Experiment
from service.experiments.model.interruptions import Interruption
from service.experiments.model.news import News
from service.experiments.model.observation import Observation
from service.experiments.model.record import (
    KeptEpoch,
    Override,
    Point,
    Record,
    Terms,
    revision_after,
)
from service.experiments.model.status import NEXT_STATUSES, Ending, Status
from service.experiments.model.stock import Stock
from service.experiments.model.visit import Position, Visit


class Archive(Protocol):
    """What is stored about the experiment besides its record, and read only when needed."""

    def visits_after(self, position: Position, limit: int) -> list[Visit]:
        """In order, and as they are stored."""

    def visits_up_to(self, position: Position, limit: int) -> list[Visit]:
        """The last so many, likewise."""

    def epochs_of(self, numbers: Collection[int]) -> list[KeptEpoch]:
        """At least those that hold the assignments with these numbers."""

    def history(self) -> list[Point]:
        """In order."""

    def interruptions_since(self, since: float) -> list[Interruption]:
        """Those that ended at this time or later."""

    def known_until(self) -> float:
        """The clock has surely reached this time, and every outage before it is on record."""


class NoArchive:
    """For work that is not saved."""

    def __init__(self, now: float) -> None:
        self._now = now

    def visits_after(self, position: Position, limit: int) -> list[Visit]:
        return []

    def visits_up_to(self, position: Position, limit: int) -> list[Visit]:
        return []

    def epochs_of(self, numbers: Collection[int]) -> list[KeptEpoch]:
        return []

    def history(self) -> list[Point]:
        return []

    def interruptions_since(self, since: float) -> list[Interruption]:
        return []

    def known_until(self) -> float:
        return self._now


class Workspace:
    """Changes stay in memory. The runtime saves all of them together, or none.

    Other replicas may be at work on the same experiment, so the record is only for reading.

    Attributes:
        revision: What the rows that it saves are marked with. It is above the record's.
        removed_units: The shared keys of the removed units, among those that were looked up.
    """

    def __init__(
        self, experiment: Experiment, record: Terms, stock: Stock, now: float, archive: Archive
    ) -> None:
        self.experiment, self.problem = experiment, experiment.problem
        self.record, self.stock = record, stock
        self.now, self.archive = now, archive
        self.revision = record.revision + 1
        self.news = News()
        self.changed_visits: dict[str, Visit] = {}
        self.changed_observations: dict[str, Observation] = {}
        self.removed_units: set[str] = set()
        self._by_id: dict[str, Visit] = {}
        self._by_unit: dict[str, Visit] = {}
        self._observations: defaultdict[str, list[Observation]] = defaultdict(list)

    def know(self, visit: Visit) -> Visit:
        """Take in a stored visit. If it is known already, return that copy, which may be newer."""
        if known := self._by_id.get(visit.id):
            return known
        if self.record.has_closed(visit):
            self.experiment.close(visit)
        self._index(visit)
        return visit

    def know_observation(self, observation: Observation) -> None:
        self._observations[observation.key].append(observation)

    def visit_with_id(self, visit_id: str) -> Visit | None:
        """It finds a stored visit only if the use case's `Lookups` named it, as do the next two."""
        return self._by_id.get(visit_id)

    def visit_of(self, unit_key: str) -> Visit | None:
        visit = self._by_unit.get(unit_key)
        return visit if visit is not None and visit.unit_key is not None else None

    def observations_with(self, key: str) -> list[Observation]:
        return self._observations.get(key, [])

    def add(self, visit: Visit) -> None:
        self._index(visit)
        self.save(visit)

    def save(self, visit: Visit) -> None:
        self.changed_visits[visit.id] = visit

    def save_observation(self, observation: Observation) -> None:
        if not observation.version and observation.id not in self.changed_observations:
            self.know_observation(observation)
        self.changed_observations[observation.id] = observation

    def leave_pending(self, visit: Visit) -> None:
        """Call before its status changes, and before any rewards that it holds are counted."""
        self.news.pending -= 1
        if visit.is_in_test:
            self.news.unanswered -= visit.counted_at is None
        else:
            self.news.pending_outside_test -= 1

    def interruptions_since(self, since: float) -> list[Interruption]:
        """With the one that is still going on, if there is one."""
        found, started_at = self.archive.interruptions_since(since), self.record.interrupted_since
        return found if started_at is None else [*found, Interruption(started_at, self.now)]

    def rng(self) -> np.random.Generator:
        """For the next draws. Those of a seeded experiment are made under its lock."""
        return self.experiment.rng(0)

    def _index(self, visit: Visit) -> None:
        self._by_id[visit.id] = visit
        if visit.unit_key is not None:
            self._by_unit[visit.unit_key] = visit


class LockedWorkspace(Workspace):
    """No other work on the experiment is under way, so its record can change.

    Attributes:
        journal: The news of earlier transactions, until it is folded.
        own_news: This transaction's, once it is folded.
        epochs: Those to store, by their first assignment.
        replaces_history: Whether `points` are all of it.
    """

    record: Record

    def __init__(
        self,
        experiment: Experiment,
        record: Record,
        journal: list[News],
        now: float,
        archive: Archive,
    ) -> None:
        super().__init__(experiment, record.copy(), Stock(record.dealer), now, archive)
        self.revision = revision_after(record.revision, now)
        self.journal = journal
        self.own_news: list[News] = []
        self.has_unreviewed_news = False
        self.epochs: dict[int, KeptEpoch] = {}
        self.points: list[Point] = []
        self.replaces_history = False
        self.deleted_observations: list[str] = []  # their keys
        self.activity: list[Activity] = []
        self.interruptions: list[Interruption] = []
        self.changes_made = 0  # to the definition
        self.rewards_in_totals = self.assignments_folded = 0

    def interruptions_since(self, since: float) -> list[Interruption]:
        return [*super().interruptions_since(since), *self.interruptions]

    def rng(self) -> np.random.Generator:
        return self.experiment.rng(self.record.intake.assigned)

    def delete_observations(self, key: str) -> list[Observation]:
        if found := self._observations.pop(key, []):
            self.deleted_observations.append(key)
        for observation in found:
            self.changed_observations.pop(observation.id, None)
        return found

    def needs_attention(self, at: float) -> None:
        """Have upkeep come back at this time, even if no request does."""
        if self.record.attention_at is None or at < self.record.attention_at:
            self.record.attention_at = at

    def serve(self, override: Override | None) -> None:
        """Give everyone one action, or with None end that. To the statistics it is a pause."""
        self.record.serve = override
        self.follow_enrolment()

    def go_on_as(self, changed: Experiment) -> None:
        """Take up the same experiment with one more change. The state must already be its own."""
        changed.date_last_change(self.now)
        self.experiment, self.problem = changed, changed.problem
        self.record.changed_at = self.experiment.changed_at
        self.changes_made += 1

    def follow_enrolment(self) -> None:
        """Call when visitors may from now on be shown other actions, or their own again."""
        record, is_interrupted = self.record, policy.is_interrupted(self.record)
        self.forget_pace()
        record.ended_at = (record.ended_at or self.now) if policy.has_ended(record) else None
        if record.interrupted_since is None and is_interrupted:
            record.interrupted_since = self.now
        elif record.interrupted_since is not None and policy.enrols(record):
            self.interruptions.append(Interruption(record.interrupted_since, self.now))
            record.interrupted_since = None
        else:
            return
        if record.pending:
            self.needs_attention(self.now)  # for the windows that it voids

    def forget_pace(self) -> None:
        """Call when the traffic is about to change."""
        self.record.intake = replace(self.record.intake, marks=())

    def note(self, type: ActivityType, by: Actor, summary: str, **details: JsonValue) -> None:
        """Add to the activity log, which is saved with the change."""
        self.activity.append(Activity(type, by, summary, details))

    def change_status(self, status: Status, by: Actor, summary: str) -> None:
        """Like `set_status`, with an item in the activity log."""
        if self.set_status(status):
            self.note("resumed" if status == "running" else status, by, summary)

    def set_status(self, status: Status, ended_by: Ending | None = None) -> bool:
        """The one way to change a status. Returns whether it was another."""
        record = self.record
        if (status, ended_by) == (record.status, record.ended_by):
            return False
        if status not in NEXT_STATUSES[record.status]:
            raise RuntimeError(f"an experiment that is {record.status} cannot become {status}")
        record.status, record.ended_by = status, ended_by
        self.follow_enrolment()
        return True
