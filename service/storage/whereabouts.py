"""Which experiments hold anything of some units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from service.experiments.model.conventions import Conventions, shared_unit_key
from service.experiments.model.names import plain_spelling, team_of
from service.storage import observations, visits
from service.storage.tables import definitions, experiments

MOST_LOOKUPS = 20_000  # in one query
_CONVENTIONS = TypeAdapter(Conventions)


@dataclass(frozen=True, slots=True)
class Candidate:
    """An experiment to search. `conventions` is None if they cannot be read."""

    id: str
    uid: str
    conventions: Conventions | None


def candidates(connection: Connection, prefix: str) -> list[Candidate]:
    ids = experiments.c.id
    query = select(ids, experiments.c.uid, definitions.c.conventions)
    query = query.join(definitions, definitions.c.uid == experiments.c.uid)
    rows = connection.execute(query.where(ids >= prefix, ids < prefix + "\x7f").order_by(ids)).all()
    return [Candidate(id, uid, _conventions(stored)) for id, uid, stored in rows]


def with_visits(
    connection: Connection, among: Sequence[Candidate], secret: str, units: Sequence[str]
) -> set[str]:
    """Their uids."""
    shared = [shared_unit_key(secret, unit) for unit in units]
    own = (
        [one.conventions.unit_key(one.uid, unit) for unit in units]
        for one in among
        if one.conventions is not None and not one.conventions.shares_unit_keys
    )
    return {uid for keys in chain([shared], own) for _, uid in visits.enrolments(connection, keys)}


def with_observations(
    connection: Connection, among: Sequence[Candidate], secret: str, units: Sequence[str]
) -> set[str]:
    """The uids of those with an outside event that has one of the units for its id."""
    plain, uids_of_team = [plain_spelling(unit.strip()) for unit in units], defaultdict(list)
    for one in among:
        uids_of_team[team_of(one.id)].append(one.uid)
    found, step = set[str](), max(MOST_LOOKUPS // len(units), 1)
    for team, uids in uids_of_team.items():
        keys = [*plain, *(Conventions(secret).id_digest(team, unit) for unit in plain)]
        for start in range(0, len(uids), step):
            found |= observations.experiments_with(connection, uids[start : start + step], keys)
    return found


def _conventions(stored: str | None) -> Conventions | None:
    try:
        return _CONVENTIONS.validate_json(stored or "")
    except ValueError:
        return None
