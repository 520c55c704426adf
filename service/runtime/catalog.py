"""A cache of prepared experiments. Any replica may change one's arms, or use its id again."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass

from pfws_engine import InvalidInput
from service.compute import ProcessPool
from service.errors import damaged, unknown_experiment
from service.experiments.definition import ExperimentDefinition
from service.experiments.experiment import Experiment
from service.experiments.record import Record
from service.storage import definitions, experiments
from service.storage.database import Database
from service.storage.definitions import StoredDefinition

LONG_DEFINITION = 8_000  # bytes
CACHED_BYTES = 16_000_000  # of definitions
LEAST_CACHED_BYTES = 2_000


class Outdated(Exception):
    """The entry is not of the experiment that now has its id, or lacks a change to its arms."""


@dataclass(frozen=True, slots=True)
class Commit:
    """A record as this process last committed it. It is current while the row has `revision`."""

    record: Record
    revision: int
    at: float


@dataclass(slots=True)
class Entry:
    experiment: Experiment
    size: int
    last_commit: Commit | None = None
    last_demand: int = 1  # assignments in the last commit that had any

    def checked(self, record: Record) -> Record:
        """A record that was just read, once its state is known to fit the definition."""
        if (record.uid, record.changed_at) != (self.experiment.uid, self.experiment.changed_at):
            raise Outdated
        try:
            self.experiment.problem.as_started(record.state)
        except InvalidInput as error:
            raise damaged("record", error) from error
        return record


class Catalog:
    def __init__(self, database: Database, pool: ProcessPool) -> None:
        self._database, self._pool = database, pool
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._size = 0
        self._loading: dict[str, asyncio.Task[Entry]] = {}

    async def get(self, experiment_id: str) -> Entry:
        """It may be outdated: `drop` it if it turns out so."""
        if entry := self._entries.get(experiment_id):
            self._entries.move_to_end(experiment_id)
            return entry
        if experiment_id not in self._loading:
            self._loading[experiment_id] = asyncio.create_task(self._load(experiment_id))
        return await asyncio.shield(self._loading[experiment_id])

    async def current(self, experiment_id: str) -> tuple[Experiment, Record]:
        """The experiment as it was last committed, by any replica."""
        while record := await self._database.read(experiments.find, experiment_id):
            entry = await self.get(experiment_id)
            try:
                return entry.experiment, entry.checked(record)
            except Outdated:
                self.drop(entry)
        raise unknown_experiment(experiment_id)

    async def prepare(self, stored: StoredDefinition) -> Entry:
        """Raises `ValueError` if the definition cannot be used."""
        size = stored.size
        experiment = await self._pool.run_if(size > LONG_DEFINITION, prepared, stored)
        return Entry(experiment, max(size, LEAST_CACHED_BYTES))

    def keep(self, entry: Entry) -> None:
        self.forget(entry.experiment.id)
        self._entries[entry.experiment.id] = entry
        self._size += entry.size
        while self._size > CACHED_BYTES:
            self.forget(next(iter(self._entries)))

    def succeed(self, entry: Entry, changed: Experiment) -> Entry:
        """Keep the same experiment, as this process has just changed it."""
        size = entry.size + len(changed.problem.history[-1].model_dump_json(exclude_defaults=True))
        self.keep(successor := Entry(changed, size, last_demand=entry.last_demand))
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


def prepared(stored: StoredDefinition) -> Experiment:
    definition = ExperimentDefinition.model_validate(stored.definition)
    changes = [(one.change, one.at) for one in stored.changes]
    return Experiment(stored.uid, definition, stored.conventions, changes)
