"""Which experiments hold anything of some units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from service.experiments.model.conventions import Conventions, shared_unit_key
from service.experiments.model.names import plain_spelling, team_of
from service.storage import observations, visits
from service.storage.tables import definitions, experiments, starts_with

MOST_LOOKUPS = 20_000  # in one query
_CONVENTIONS = TypeAdapter(Conventions)


@dataclass(frozen=True, slots=True)
class Candidate:
    """An experiment to search. `conventions` is None if they cannot be read."""

    id: str
    uid: str
    conventions: Conventions | None


class Trace(NamedTuple):
    unit: str
    uid: str  # of an experiment that has something of it


def candidates(connection: Connection, prefix: str) -> list[Candidate]:
    ids = experiments.c.id
    query = select(ids, experiments.c.uid, definitions.c.conventions)
    query = query.join(definitions, definitions.c.uid == experiments.c.uid)
    rows = connection.execute(query.where(starts_with(ids, prefix)).order_by(ids)).all()
    return [Candidate(id, uid, _conventions(stored)) for id, uid, stored in rows]


def with_visits(
    connection: Connection, among: Sequence[Candidate], secret: str, units: Sequence[str]
) -> set[Trace]:
    """Where the units have assignments."""
    shared = {shared_unit_key(secret, unit): unit for unit in units}
    older = (
        {candidate.conventions.unit_key(candidate.uid, unit): unit for unit in units}
        for candidate in among
        if candidate.conventions is not None and not candidate.conventions.shares_unit_keys
    )
    uids = {candidate.uid for candidate in among}
    return {
        Trace(unit_of[key], uid)
        for unit_of in chain([shared], older)
        for key, uid in visits.enrolments(connection, [*unit_of])
        if uid in uids
    }


def with_observations(
    connection: Connection, among: Sequence[Candidate], secret: str, units: Sequence[str]
) -> set[Trace]:
    """Where an outside event has one of the units for its id."""
    plain, uids_of_team = {plain_spelling(unit.strip()): unit for unit in units}, defaultdict(list)
    for one in among:
        uids_of_team[team_of(one.id)].append(one.uid)
    found, step = set[Trace](), max(MOST_LOOKUPS // len(units), 1)
    for team, uids in uids_of_team.items():
        digest = Conventions(secret).id_digest
        unit_of = plain | {digest(team, spelt): unit for spelt, unit in plain.items()}
        for start in range(0, len(uids), step):
            stored = observations.keys_among(connection, uids[start : start + step], [*unit_of])
            found |= {Trace(unit_of[key], uid) for key, uid in stored}
    return found


def _conventions(stored: str | None) -> Conventions | None:
    try:
        return _CONVENTIONS.validate_json(stored or "")
    except ValueError:
        return None
