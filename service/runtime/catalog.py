"""A cache of prepared experiments. Any replica may change one's arms, or use its id again."""

import asyncio
import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from pfws_engine import InvalidInput
from service.compute import ProcessPool
from service.errors import damaged, unknown_experiment
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.news import News
from service.experiments.model.record import Record, Terms
from service.experiments.model.stock import Stock
from service.storage import definitions, experiments, journal
from service.storage.database import Database
from service.storage.definitions import StoredDefinition

LONG_DEFINITION = 8_000  # bytes
# Of definitions. Past the first size, those that are idle go; past the second, any.
USUAL_CACHED_BYTES, MOST_CACHED_BYTES = 16_000_000, 256_000_000
IDLE_SECONDS = 600
LEAST_CACHED_BYTES = 2_000
AnyRecord = TypeVar("AnyRecord", bound=Terms)


class Outdated(Exception):
    """The entry is not of the experiment that now has its id, or lacks a change to its arms."""


@dataclass(frozen=True, slots=True)
class Fold:
    """A record as this process last folded it, with the time and the assignments taken in."""

    record: Record
    at: float
    demand: int


class Cached(NamedTuple):
    """What requests need of one revision of an experiment."""

    terms: Terms
    stock: Stock


@dataclass(slots=True)
class Entry:
    """`cached` is current for as long as the experiment's row has its revision."""

    experiment: Experiment
    size: int
    cached: Cached | None = None
    last_fold: Fold | None = None
    used_at: float = 0.0

    def checked(self, record: AnyRecord) -> AnyRecord:
        """A record that was just read, once it is known to fit the definition."""
        if (record.uid, record.changed_at) != (self.experiment.uid, self.experiment.changed_at):
            raise Outdated
        try:
            if isinstance(record, Record):
                self.experiment.problem.as_started(record.state)
        except InvalidInput as error:
            raise damaged("record", error) from error
        return record

    def keep(self, terms: Terms, stock: Stock) -> None:
        if self.cached is None or self.cached.terms.revision != terms.revision:
            self.cached = Cached(terms, stock)

    def keep_folded(self, record: Record, at: float, assignments: int) -> None:
        demand = assignments or (1 if self.last_fold is None else self.last_fold.demand)
        self.cached = Cached(record, Stock(record.dealer))
        self.last_fold = Fold(record, at, demand)


class Catalog:
    def __init__(self, database: Database, pool: ProcessPool) -> None:
        self._database, self._pool = database, pool
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._size = 0
        self._loading: dict[str, asyncio.Task[Entry]] = {}

    def at_hand(self, experiment_id: str) -> Entry | None:
        """It may be outdated: `drop` it if it turns out so."""
        if entry := self._entries.get(experiment_id):
            self._entries.move_to_end(experiment_id)
            entry.used_at = time.monotonic()
        return entry

    async def get(self, experiment_id: str) -> Entry:
        """Like `at_hand`, but it loads one that is not."""
        if entry := self.at_hand(experiment_id):
            return entry
        if experiment_id not in self._loading:
            self._loading[experiment_id] = asyncio.create_task(self._load(experiment_id))
        return await asyncio.shield(self._loading[experiment_id])

    async def current(self, experiment_id: str) -> tuple[Experiment, Record]:
        """The experiment as it was last folded, by any replica."""
        experiment, record, _ = await self._read(experiment_id, with_news=False)
        return experiment, record

    async def with_journal(self, experiment_id: str) -> tuple[Experiment, Record, list[News]]:
        """Like `current`, with all the news that had been committed when it was called."""
        return await self._read(experiment_id, with_news=True)

    async def _read(
        self, experiment_id: str, with_news: bool
    ) -> tuple[Experiment, Record, list[News]]:
        while True:
            entry = await self.get(experiment_id)
            uid = entry.experiment.uid if with_news else None
            record, news = await self._database.read(_record_and_news, experiment_id, uid)
            if record is None:
                self.drop(entry)
                raise unknown_experiment(experiment_id)
            try:
                return entry.experiment, entry.checked(record), news
            except Outdated:
                self.drop(entry)

    async def prepare(self, stored: StoredDefinition) -> Entry:
        """Raises `ValueError` if the definition cannot be used."""
        size = stored.size
        experiment = await self._pool.run_if(size > LONG_DEFINITION, prepared, stored)
        return Entry(experiment, max(size, LEAST_CACHED_BYTES))

    def keep(self, entry: Entry) -> None:
        self.forget(entry.experiment.id)
        self._entries[entry.experiment.id] = entry
        self._size += entry.size
        entry.used_at = time.monotonic()
        while self._size > USUAL_CACHED_BYTES:
            oldest = next(iter(self._entries.values()))
            if entry.used_at - oldest.used_at < IDLE_SECONDS and self._size <= MOST_CACHED_BYTES:
                break
            self.forget(oldest.experiment.id)

    def succeed(self, entry: Entry, changed: Experiment) -> Entry:
        """Keep the same experiment, as this process has just changed it."""
        size = entry.size + len(changed.problem.history[-1].model_dump_json(exclude_defaults=True))
        self.keep(successor := Entry(changed, size))
        return successor

    def drop(self, entry: Entry) -> None:
        """Forget it, unless a newer one has already taken its place."""
        if self._entries.get(entry.experiment.id) is entry:
            self.forget(entry.experiment.id)

    def forget(self, experiment_id: str) -> None:
        if entry := self._entries.pop(experiment_id, None):
            self._size -= entry.size

    async def _load(self, experiment_id: str) -> Entry:
        try:
            stored = await self._database.read(definitions.find, experiment_id)
            if stored is None:
                raise unknown_experiment(experiment_id)
            self.keep(entry := await self.prepare(stored))
            return entry
        except ValueError as error:
            raise damaged("definition", error) from error
        finally:
            del self._loading[experiment_id]


def _record_and_news(
    connection: Connection, experiment_id: str, uid: str | None
) -> tuple[Record | None, list[News]]:
    """In this order, a fold between the two queries loses nothing."""
    rows = [] if uid is None else journal.rows_of(connection, [uid])[uid]
    record = experiments.find(connection, experiment_id)
    return record, [] if record is None else journal.decode(rows, after=record.revision)


def prepared(stored: StoredDefinition) -> Experiment:
    definition = ExperimentDefinition.model_validate(stored.definition)
    changes = [(one.change, one.at) for one in stored.changes]
    return Experiment(stored.uid, definition, stored.conventions, changes)
