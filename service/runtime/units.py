"""Finding, removing and erasing units, in all the experiments that a caller can see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from service.access import Caller
from service.errors import Failed, NotFound, Refusal
from service.experiments.lifecycle import erasing, removing
from service.experiments.lifecycle.units import Units
from service.experiments.model.conventions import shared_unit_key
from service.experiments.model.experiment import Experiment
from service.experiments.model.visit import Visit
from service.experiments.use_case import Update
from service.runtime.catalog import Catalog
from service.runtime.upkeep import MOST_AT_ONCE, Pace
from service.runtime.writer import Writer
from service.storage import removals, visits, whereabouts
from service.storage.database import Database


@dataclass(slots=True)
class Found:
    is_removed: bool
    visits: list[tuple[Experiment, Visit]] = field(default_factory=list)
    unreached: dict[str, Refusal] = field(default_factory=dict)


class UnitFinder:
    """Each experiment changes whole or not at all, so a call that was cut short can be repeated."""

    def __init__(self, database: Database, catalog: Catalog, writer: Writer, pace: Pace) -> None:
        self._database, self._catalog, self._writer, self._pace = database, catalog, writer, pace

    async def look_up(self, unit: str, secret: str, caller: Caller) -> Found:
        teams = await self._database.read(removals.of_units, [shared_unit_key(secret, unit)])
        found = Found(any(caller.team in (None, team) or not team for _, team in teams))
        for experiment_id in await self._database.read(_holding, caller, secret, [unit], False):
            try:
                experiment, record = await self._catalog.current(experiment_id)
                keys = [experiment.unit_key(unit)]
                rows = await self._database.read(visits.of_units, [experiment.uid], keys)
                for visit in map(visits.decode, rows):
                    if record.has_closed(visit):
                        experiment.close(visit)
                    found.visits.append((experiment, visit))
            except NotFound:
                continue  # it was deleted meanwhile
            except Failed as failure:
                found.unreached[experiment_id] = failure
        return found

    async def remove(
        self, units: Sequence[str], secret: str, caller: Caller
    ) -> dict[str, int | Refusal]:
        """For each experiment that had any of them, how many rounds have changed."""
        keys = [shared_unit_key(secret, unit) for unit in units]
        await self._database.write(removals.add, keys, caller.team)
        ids = await self._database.read(_holding, caller, secret, units, False)
        return await self._in_each(ids, removing.REMOVE, Units(units, caller.actor))

    async def erase(
        self, units: Sequence[str], secret: str, caller: Caller
    ) -> dict[str, int | Refusal]:
        """Likewise."""
        ids = await self._database.read(_holding, caller, secret, units, True)
        outcomes = await self._in_each(ids, erasing.ERASE, Units(units, caller.actor))
        keys = [shared_unit_key(secret, unit) for unit in units]
        await self._database.write(removals.forget, keys, caller.team)
        return outcomes

    async def _in_each(
        self, ids: list[str], use_case: Update[Units, int], request: Units
    ) -> dict[str, int | Refusal]:
        outcomes: dict[str, int | Refusal] = {}
        for start in range(0, len(ids), MOST_AT_ONCE):
            items = {id: [request] for id in ids[start : start + MOST_AT_ONCE]}
            async with self._pace.turn():
                done = await self._writer.submit_to_each(use_case, items)
            outcomes |= {id: own for id, (own,) in done.items() if not isinstance(own, NotFound)}
        return outcomes


def _holding(
    connection: Connection, caller: Caller, secret: str, units: Sequence[str], in_logs_too: bool
) -> list[str]:
    """The ids of the experiments that have the units, or are too damaged to tell."""
    among = whereabouts.candidates(connection, caller.prefix)
    uids = whereabouts.with_visits(connection, among, secret, units)
    if in_logs_too:
        uids |= whereabouts.with_observations(connection, among, secret, units)
    return [one.id for one in among if one.uid in uids or one.conventions is None]
