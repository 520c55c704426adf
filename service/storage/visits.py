"""One row for each assignment."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from sqlalchemy import Connection, delete, select, tuple_

from service.errors import damaged
from service.experiments.model.visit import (
    STATUSES,
    TESTED,
    Group,
    HeldEvent,
    Position,
    Side,
    Values,
    Visit,
)
from service.storage.codec import Row, ascii_json
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Write, column_names
from service.storage.tables import IN_ORDER, visits

Stored = Sequence[Any]  # a row, in the order of the table's columns


class _Outcome(Struct, omit_defaults=True):
    values: dict[str, Values] = {}
    events: tuple[HeldEvent, ...] = ()
    substitutes: tuple[str, ...] = ()
    counted_in: dict[str, int] = {}


_ACTION, _WEIGHTS = Decoder(tuple[str, ...]).decode, Decoder(tuple[float, ...]).decode
_GROUP, _OUTCOME = Decoder(Group).decode, Decoder(_Outcome).decode
_SIDES = Decoder(tuple[Side, ...]).decode
_DESCRIPTION = Decoder(tuple[dict[str, str | float], dict[str, float]]).decode
_COLUMNS = ", ".join(f"{visits.name}.{name}" for name in column_names(visits))
_POSITION = tuple_(visits.c.assigned_in, visits.c.id)
_EXPERIMENT, _CHANGED_IN = map(column_names(visits).index, ("experiment", "changed_in"))


def decode(row: Stored) -> Visit:
    """Raises `Failed` if the row is damaged."""
    assigned_in, assigned_at, number, exclusion, counted_at, _, version, *texts = row
    id, _, unit_key, digest, action, weights, group, status, outcome, sides, attributes = texts
    try:
        if status not in STATUSES:
            raise ValueError(f"it has the status {status!r}")
        visit = Visit(
            id,
            assigned_at,
            assigned_in,
            unit_key,
            digest and b64decode(digest),
            _ACTION(action),
            number,
            weights and _WEIGHTS(weights),
            exclusion,
            TESTED if group is None else _GROUP(group),
            () if sides is None else _SIDES(sides),
            status,
            counted_at,
            version=version,
        )
        if outcome is not None:
            held = _OUTCOME(outcome)
            visit.values, visit.events = held.values, held.events
            visit.substitutes, visit.counted_in = held.substitutes, held.counted_in
        if attributes is not None:
            visit.attributes, visit.offsets = _DESCRIPTION(attributes)
    except (ValueError, TypeError) as error:
        raise damaged("round", error) from error
    return visit


def _encode(uid: str, visit: Visit, revision: int) -> Row:
    outcome = attributes = None
    if visit.attributes or visit.offsets:
        attributes = ascii_json((visit.attributes, visit.offsets))
    if visit.values or visit.events or visit.substitutes:
        outcome = ascii_json(
            _Outcome(visit.values, visit.events, visit.substitutes, visit.counted_in)
        )
    return {
        "assigned_in": visit.assigned_in,
        "assigned_at": visit.assigned_at,
        "number": visit.number,
        "exclusion": visit.exclusion,
        "counted_at": visit.counted_at,
        "changed_in": revision if visit.version else None,
        "version": visit.version + 1,
        "id": visit.id,
        "experiment": uid,
        "unit_key": visit.unit_key,
        "unit_digest": visit.unit_digest and b64encode(visit.unit_digest).decode(),
        "action": ascii_json(visit.action),
        "weights": visit.weights and ascii_json(visit.weights),
        "holdout_group": None if visit.group == TESTED else ascii_json(visit.group),
        "status": visit.status,
        "outcome": outcome,
        "sides": ascii_json(visit.sides) if visit.sides else None,
        "attributes": attributes,
    }


def to_write(uid: str, changed: Iterable[Visit], revision: int) -> Write:
    """By id, so that a withdrawal frees its unit before a new visit takes it."""
    return visits, [
        _encode(uid, visit, revision) for visit in sorted(changed, key=attrgetter("id"))
    ]


def experiment_of(row: Stored) -> str:
    uid: str = row[_EXPERIMENT]
    return uid


def changed_in(row: Stored) -> int:
    """The revision that it was last saved with."""
    revision: int = row[0] if row[_CHANGED_IN] is None else row[_CHANGED_IN]
    return revision


def with_ids(
    connection: Connection, uids: Collection[str], ids: Collection[str]
) -> Sequence[Stored]:
    """Still to `decode`, so that a damaged row fails alone. So are the next two."""
    sql = dialect_of(connection)
    query = f"SELECT {_COLUMNS} FROM {visits.name} WHERE id {sql.among}"
    return sql.select(connection, f"{query} AND {sql.only_filter}experiment {sql.among}", ids, uids)


def of_units(
    connection: Connection, uids: Collection[str], unit_keys: Collection[str]
) -> Sequence[Stored]:
    sql = dialect_of(connection)
    query = f"SELECT {_COLUMNS} FROM {sql.visits_by_unit} WHERE {sql.units}.unit_key {sql.among}"
    own = f"{sql.only_filter}{sql.units}.experiment {sql.among}"
    return sql.select(connection, f"{query} AND {own}", unit_keys, uids)


def following(connection: Connection, uid: str, position: Position, limit: int) -> Sequence[Stored]:
    query = select(visits).where(*_after(uid, position)).order_by(*_POSITION.clauses)
    return connection.execute(query.limit(limit)).all()


def up_to(connection: Connection, uid: str, position: Position, limit: int) -> Sequence[Stored]:
    """The last so many, in order."""
    is_near = visits.c.assigned_in <= position.revision
    query = select(visits).where(visits.c.experiment == uid, IN_ORDER, is_near)
    query = query.where(tuple_(*position) >= _POSITION)
    query = query.order_by(*(column.desc() for column in _POSITION.clauses))
    return connection.execute(query.limit(limit)).all()[::-1]


def enrolments(connection: Connection, unit_keys: Collection[str]) -> list[tuple[str, str]]:
    """Each of these keys, with the uid of each experiment in which it has a visit."""
    sql = dialect_of(connection)
    query = f"SELECT unit_key, experiment FROM {sql.units} WHERE unit_key {sql.among}"
    return [(unit_key, uid) for unit_key, uid in sql.select(connection, query, unit_keys)]


def purge(connection: Connection, uid: str, after: Position, size: int) -> Position | None:
    """Delete the next so many. Returns where to go on, if more may be left."""
    query = select(*_POSITION.clauses).where(*_after(uid, after)).order_by(*_POSITION.clauses)
    last = connection.execute(query.offset(size - 1).limit(1)).first()
    within = [] if last is None else [visits.c.assigned_in <= last[0], tuple_(*last) >= _POSITION]
    connection.execute(delete(visits).where(*_after(uid, after), *within))
    return None if last is None else Position(*last)


def _after(uid: str, position: Position) -> list[Any]:
    # An index can find this. It comes before `IN_ORDER`, since SQLite seeks by the first bound.
    is_near = visits.c.assigned_in >= position.revision
    return [visits.c.experiment == uid, is_near, IN_ORDER, tuple_(*position) < _POSITION]
