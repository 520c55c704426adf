"""Editing an experiment's definition. The new one is prepared first, away from the lock."""

from dataclasses import replace

from pfws_engine import InvalidInput
from pfws_engine.hosting import Change
from service import limits
from service.errors import Conflict
from service.experiments.lifecycle import changing
from service.experiments.lifecycle.changing import Proposal, Request
from service.experiments.model.activity import Actor
from service.experiments.model.definition import Amendment
from service.experiments.model.experiment import Experiment
from service.runtime.catalog import Catalog
from service.runtime.transaction import Done
from service.runtime.writer import Writer
from service.storage import definitions
from service.storage.database import Database
from service.storage.definitions import StoredChange, StoredDefinition


class Editor:
    def __init__(self, database: Database, catalog: Catalog, writer: Writer) -> None:
        self._database, self._catalog, self._writer = database, catalog, writer

    async def change(self, experiment_id: str, request: Request, by: Actor) -> Done | None:
        """It tries again whenever another change gets in first. None if there was nothing to do."""
        while True:
            experiment, record = await self._catalog.current(experiment_id)
            if (change := changing.still_to_do(experiment, request)) is None:
                return None
            changing.require_allowed(record, change)  # to refuse before the costly part
            stored = await self._database.read(definitions.find, experiment_id)
            if stored is None or not stored.is_of(experiment):
                continue
            amendment = request if isinstance(request, Amendment) else None
            proposal = Proposal(experiment, await self._prepare(stored, change), by, amendment)
            is_applied, done = await self._writer.submit(experiment_id, changing.CHANGE, proposal)
            if is_applied:
                return done

    async def _prepare(self, stored: StoredDefinition, change: Change) -> Experiment:
        stored = replace(stored, changes=(*stored.changes, StoredChange.of(change, at=0.0)))
        most = limits.MAX_BODY_BYTES if change.is_addition else limits.MAX_DEFINITION_BYTES
        if stored.size > most:
            raise Conflict(
                "too_many_changes",
                f"the definition and its changes may have {most:,} bytes; create a new experiment",
            )
        try:
            return (await self._catalog.prepare(stored)).experiment
        except InvalidInput as error:
            raise changing.refusal_of(error) from None
