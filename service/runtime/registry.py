"""Creating and deleting experiments."""

import json
import secrets

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from pfws_engine import InvalidInput
from service.errors import Conflict, NotFound, invalid_definition, unknown_experiment
from service.experiments.lifecycle import controls
from service.experiments.model.activity import Activity, Actor
from service.experiments.model.conventions import Conventions
from service.experiments.model.definition import ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import as_amended, revision_after
from service.experiments.workspace import LockedWorkspace
from service.runtime.catalog import Catalog
from service.storage import activity, definitions, experiments, subscriptions
from service.storage.database import Database
from service.storage.definitions import StoredDefinition
from service.storage.dialects import dialect_of
from service.storage.dialects.base import LOCK_WAIT_SECONDS, Lock
from service.telemetry.activity import announce


class Registry:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog

    async def create(
        self, definition: ExperimentDefinition, secret: str, by: Actor
    ) -> LockedWorkspace | None:
        """Returns None if the same experiment exists already. `secret` is the database's."""
        uid, conventions = secrets.token_urlsafe(9), Conventions(secret)
        stored = StoredDefinition(uid, definition.to_dict(), conventions)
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
                return None
            entry.keep_folded(work.record, work.now, assignments=0)
            self._catalog.keep(entry)
            announce(entry.experiment.id, work.activity)
            return work

    async def delete(self, experiment_id: str, by: Actor) -> None:
        """Its rounds are left for the `Purger`."""
        deletion = Activity("deleted", by, "was deleted.", {})
        has_existed = await self._database.write(_remove, experiment_id, deletion)
        self._catalog.forget(experiment_id)
        if not has_existed:
            raise unknown_experiment(experiment_id)
        announce(experiment_id, [deletion])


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
) -> LockedWorkspace:
    now = dialect_of(connection).now(connection)
    work = controls.begin(experiment, now, by)
    revision = work.record.revision = work.revision
    experiments.add(connection, work.record)
    definitions.add(connection, stored)
    logged = activity.to_write(experiment.id, revision, now, work.activity)
    dialect_of(connection).upsert(connection, logged, subscriptions.to_write(experiment))
    return work


def _remove(connection: Connection, experiment_id: str, deletion: Activity) -> bool:
    if (uid := experiments.uid_of(connection, experiment_id)) is None:
        return False
    _, now = experiments.lock(connection, {uid: Lock.ALONE}, LOCK_WAIT_SECONDS)
    if (revision := experiments.remove(connection, uid)) is None:
        return False
    logged = activity.to_write(experiment_id, revision_after(revision, now), now, [deletion])
    dialect_of(connection).upsert(connection, logged)
    return True
