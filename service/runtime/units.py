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


@dataclass(slots=True)
class Changed:
    """What a removal or an erasure did. Both mappings are by the experiment's id."""

    units_found: int
    rounds: dict[str, int] = field(default_factory=dict)
    unreached: dict[str, Refusal] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Places:
    experiment_ids: list[str]  # of those that have some of the units, or are too damaged to tell
    units_found: int


class UnitFinder:
    """Each experiment changes whole or not at all, so a call that was cut short can be repeated."""

    def __init__(self, database: Database, catalog: Catalog, writer: Writer, pace: Pace) -> None:
        self._database, self._catalog, self._writer, self._pace = database, catalog, writer, pace

    async def look_up(self, unit: str, secret: str, caller: Caller) -> Found:
        teams = await self._database.read(removals.of_units, [shared_unit_key(secret, unit)])
        found = Found(any(caller.team in (None, team) or not team for _, team in teams))
        places = await self._database.read(_places, caller, secret, [unit], False)
        for experiment_id in places.experiment_ids:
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

    async def remove(self, units: Sequence[str], secret: str, caller: Caller) -> Changed:
        keys = [shared_unit_key(secret, unit) for unit in units]
        await self._database.write(removals.add, keys, caller.team)
        places = await self._database.read(_places, caller, secret, units, False)
        return await self._in_each(places, removing.REMOVE, Units(units, caller.actor))

    async def erase(self, units: Sequence[str], secret: str, caller: Caller) -> Changed:
        places = await self._database.read(_places, caller, secret, units, True)
        changed = await self._in_each(places, erasing.ERASE, Units(units, caller.actor))
        keys = [shared_unit_key(secret, unit) for unit in units]
        await self._database.write(removals.forget, keys, caller.team)
        return changed

    async def _in_each(
        self, places: _Places, use_case: Update[Units, int], request: Units
    ) -> Changed:
        changed, ids = Changed(places.units_found), places.experiment_ids
        for start in range(0, len(ids), MOST_AT_ONCE):
            items = {id: [request] for id in ids[start : start + MOST_AT_ONCE]}
            async with self._pace.turn():
                done = await self._writer.submit_to_each(use_case, items)
            for experiment_id, (outcome,) in done.items():
                if isinstance(outcome, int) and outcome:
                    changed.rounds[experiment_id] = outcome
                elif isinstance(outcome, Refusal) and not isinstance(outcome, NotFound):
                    changed.unreached[experiment_id] = outcome
        return changed


def _places(
    connection: Connection, caller: Caller, secret: str, units: Sequence[str], in_logs_too: bool
) -> _Places:
    among = whereabouts.candidates(connection, caller.prefix)
    traces = whereabouts.with_visits(connection, among, secret, units)
    if in_logs_too:
        traces |= whereabouts.with_observations(connection, among, secret, units)
    uids = {trace.uid for trace in traces}
    ids = [place.id for place in among if place.uid in uids or place.conventions is None]
    return _Places(ids, len({trace.unit for trace in traces}))
