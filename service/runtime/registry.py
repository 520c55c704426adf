"""Creating and deleting experiments."""

import json
import secrets

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from pfws_engine import InvalidInput
from service.errors import Conflict, NotFound, invalid_definition, unknown_experiment
from service.experiments import lifecycle
from service.experiments.activity import Activity, Actor
from service.experiments.definition import ExperimentDefinition, as_amended
from service.experiments.experiment import Conventions, Experiment
from service.experiments.workspace import Workspace
from service.runtime.catalog import Catalog
from service.runtime.transaction import StoredArchive
from service.storage import activity, definitions, experiments, rounds, subscriptions
from service.storage.database import Database
from service.storage.definitions import StoredDefinition
from service.storage.dialects import dialect_of
from service.telemetry.activity import announce

PURGED_AT_ONCE = 2_000


class Registry:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog

    async def create(self, definition: ExperimentDefinition, by: Actor) -> bool:
        """Returns False if the same experiment exists already."""
        stored = StoredDefinition(secrets.token_urlsafe(9), definition.to_dict(), Conventions())
        try:
            entry = await self._catalog.prepare(stored)
        except InvalidInput as error:
            raise invalid_definition(error) from None
        while True:
            try:
                work = await self._database.write(_insert, entry.experiment, stored, by)
            except IntegrityError:
                try:
                    existing, record = await self._catalog.current(entry.experiment.id)
                except NotFound:
                    continue  # deleted in the meantime
                first, present = existing.definition_at_start, existing.definition
                accepted = first, as_amended(first, record), as_amended(present, record)
                _require_same(definition, *accepted)
                return False
            self._catalog.keep(entry)
            announce(entry.experiment.id, work.activity)
            return True

    async def delete(self, experiment_id: str, by: Actor) -> None:
        deletion = Activity("deleted", by, "was deleted.", {})
        uid = await self._database.write(_remove, experiment_id, deletion)
        self._catalog.forget(experiment_id)
        if uid is None:
            raise unknown_experiment(experiment_id)
        announce(experiment_id, [deletion])
        await self._purge(uid)

    async def finish_deletions(self) -> None:
        """Purge what a replica left when it stopped in the middle of a deletion."""
        for uid in await self._database.read(experiments.unpurged):
            await self._purge(uid)

    async def _purge(self, uid: str) -> None:
        # In short transactions, so that other experiments' requests get their turns.
        while await self._database.write(rounds.purge, uid, PURGED_AT_ONCE):
            pass
        await self._database.write(experiments.finish_purge, uid)


def new_id(prefix: str) -> str:
    return f"{prefix}x{secrets.token_hex(6)}"


def _require_same(wanted: ExperimentDefinition, *accepted: ExperimentDefinition) -> None:
    def fields(definition: ExperimentDefinition) -> dict[str, str]:
        dumped = definition.model_dump(mode="json")
        return {name: json.dumps(value, sort_keys=True) for name, value in dumped.items()}

    for started in accepted:
        mine, theirs = fields(wanted.filled_from(started)), fields(started)
        if mine == theirs:
            return
    differing = ", ".join(name for name in mine if mine[name] != theirs[name])
    raise Conflict(
        "experiment_exists",
        f"the experiment {wanted.id!r} exists with a different {differing}; choose another id, or"
        " delete it first",
    )


def _insert(
    connection: Connection, experiment: Experiment, stored: StoredDefinition, by: Actor
) -> Workspace:
    now = dialect_of(connection).now(connection)
    work = lifecycle.begin(experiment, now, StoredArchive(connection, experiment.uid), by)
    revision = experiments.next_revision(0, now)
    experiments.add(connection, work.record, revision)
    definitions.add(connection, stored)
    subscriptions.add(connection, experiment.uid, experiment.definition.metrics)
    logged = activity.to_write(experiment.id, revision, now, work.activity)
    dialect_of(connection).upsert(connection, logged)
    return work


def _remove(connection: Connection, experiment_id: str, deletion: Activity) -> str | None:
    if (removed := experiments.remove(connection, experiment_id)) is None:
        return None
    (uid, revision), now = removed, dialect_of(connection).now(connection)
    logged = activity.to_write(
        experiment_id, experiments.next_revision(revision, now), now, [deletion]
    )
    dialect_of(connection).upsert(connection, logged)
    return uid
