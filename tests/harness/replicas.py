"""One experiment in a real database, served by replicas that take the turns a test gives them."""

from service.experiments.lifecycle import controls
from service.experiments.model.conventions import Conventions
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.use_case import Update
from service.runtime import transaction
from service.runtime.backlog import Backlog
from service.runtime.catalog import Catalog, Entry, Outdated, prepared
from service.runtime.transaction import Batch, NeedsLock
from service.storage import definitions, experiments, uptime
from service.storage.definitions import StoredDefinition
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Lock
from tests.harness.experiment import definition
from tests.harness.in_process import ADMIN, START, InProcess


class Replicas(InProcess):
    """The database's clock must follow `now`. Unlike its parent, it folds only when told to.

    Attributes:
        turn: Which replica takes the next request.
        lock: How it holds the experiment for that, unless it needs more.
    """

    def __init__(self, database, count=2, **fields):
        defined = ExperimentDefinition(**definition(**fields))
        stored = StoredDefinition(defined.id, defined.to_dict(), Conventions("secret"))
        self.database, self.id, self.now = database, defined.id, START
        self.turn, self.lock = 0, Lock.SHARED
        self._catalogs = [Catalog(database, pool=None) for _ in range(count)]
        with database.writing() as connection:
            experiments.add(connection, controls.begin(prepared(stored), START, ADMIN).record)
            definitions.add(connection, stored)

    @property
    def experiment(self):
        with self.database.reading() as connection:
            return prepared(definitions.find(connection, self.id))

    @property
    def record(self):
        with self.database.reading() as connection:
            return experiments.find(connection, self.id)

    def restart(self):
        self._catalogs[self.turn].forget(self.id)

    def run_all(self, use_case, items):
        catalog = self._catalogs[self.turn]
        lock = Lock.ALONE if isinstance(use_case, Update) else self.lock
        while True:
            if (entry := catalog.at_hand(self.id)) is None:
                catalog.keep(entry := Entry(self.experiment, size=1))
            with self.database.writing() as connection:
                beat = uptime.beat_to_write(uptime.Beat("replica", self.now))
                dialect_of(connection).upsert(connection, beat)
                batch = Batch(entry, lock, {use_case: list(items)})
                result = transaction.run(connection, [batch], wait=1)[batch.uid]
            if isinstance(result, NeedsLock):
                lock = Lock.ALONE
            elif isinstance(result, Outdated):
                catalog.drop(entry)
            elif isinstance(result, Exception):
                raise result
            else:
                Backlog(catalog).after_commit(entry, result)
                return result.outcomes[use_case]
