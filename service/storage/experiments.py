"""An experiment's row, which holds its record."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, exists, func, insert, null, select, update

from pfws_engine import State
from pfws_engine.hosting import Dealer
from service.errors import Failed
from service.experiments.model.intake import Intake
from service.experiments.model.interruptions import Rewind
from service.experiments.model.measures import Measures, Measuring
from service.experiments.model.record import Checked, Holdout, Record, Summary, Terms
from service.experiments.model.visit import Position
from service.storage.codec import Codec, Row
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Lock, Write, fetch
from service.storage.tables import (
    changes,
    definitions,
    experiments,
    history,
    interruptions,
    journal,
    starts_with,
    subscriptions,
)

_SUMMARY = TypeAdapter(Summary)
_PARTS: dict[str, TypeAdapter[Any]] = {
    "closed_to": TypeAdapter(Position),
    "holdout": TypeAdapter(Holdout | None),
    "rewinds": TypeAdapter(tuple[Rewind, ...]),
    "intake": TypeAdapter(Intake),
    "checked": TypeAdapter(Checked),
    "measuring": TypeAdapter(Measuring),
    "measures": TypeAdapter(Measures),
}
_HAS_WARNINGS = experiments.c.warnings.contains('"is_note":false')
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in (Summary, Terms, Record)}
_JSON = {"serve", "snapshot", "accepted", "candidate", "decision", "warnings", "dealer", "state"}
_JSON |= _PARTS.keys()


def _summary(row: Row) -> Summary:
    summary = _SUMMARY.validate_python(row)
    if (summary.status == "decided") != (summary.decision is not None):
        raise ValueError("its status and its decision disagree")
    return summary


def _values(row: Row, kind: type[Terms]) -> Row:
    summary, values = _summary(row), {name: row[name] for name in _FIELDS[kind]}
    values |= {name: getattr(summary, name) for name in _FIELDS[Summary]}
    values |= {
        name: part.validate_python(row[name]) for name, part in _PARTS.items() if name in values
    }
    return values | {"dealer": Dealer.from_dict(row["dealer"])}


def _terms(row: Row) -> Terms:
    return Terms(**_values(row, Terms))


def _record(row: Row) -> Record:
    row["state"] = State.from_dict(row["state"])
    return Record(**_values(row, Record))


def _json_of(kind: type[Summary]) -> list[str]:
    return [name for name in _FIELDS[kind] if name in _JSON]


_SUMMARIES = Codec("record", _json_of(Summary), _summary)
_TERMS, _RECORDS = (
    Codec("record", _json_of(Terms), _terms),
    Codec("record", _json_of(Record), _record),
)


def decode(row: Row) -> Terms:
    """A whole `Record`, if the row has one."""
    return (_RECORDS if "state" in row else _TERMS).decode(row)


def _encode(record: Record) -> Row:
    row = {name: getattr(record, name) for name in _FIELDS[Record]}
    return _RECORDS.encode(
        row | {"dealer": record.dealer.to_dict(), "state": record.state.to_dict()}
    )


def add(connection: Connection, record: Record) -> None:
    """Raises `IntegrityError` if the id is taken."""
    connection.execute(insert(experiments).values(_encode(record)))


def to_write(record: Record) -> Write:
    return experiments, [_encode(record)]


def find(connection: Connection, experiment_id: str) -> Record | None:
    rows = fetch(connection.execute(select(experiments).where(experiments.c.id == experiment_id)))
    return _RECORDS.decode(rows[0]) if rows else None


def uid_of(connection: Connection, experiment_id: str) -> str | None:
    uid: str | None = connection.scalar(
        select(experiments.c.uid).where(experiments.c.id == experiment_id)
    )
    return uid


def lock(
    connection: Connection, wanted: Mapping[str, Lock], wait: float
) -> tuple[dict[str, tuple[int, bool]], float]:
    """For each that exists and is now locked, its revision and whether it is held alone.

    Both those and the time are read after locking.
    """
    sql = dialect_of(connection)
    held = sql.lock_experiments(connection, wanted, wait)
    query = f"SELECT uid, revision, {sql.clock} FROM {experiments.name} WHERE uid {sql.among}"
    rows = sql.select(connection, query, held)
    now = max((row[2] for row in rows), default=0.0)
    return {uid: (revision, held[uid]) for uid, revision, _ in rows}, now


def rows_of(connection: Connection, uids: Collection[str], kind: type[Terms]) -> dict[str, Row]:
    """Still to decode, so that a damaged row fails alone."""
    sql, names = dialect_of(connection), _FIELDS[kind]
    query = f"SELECT {', '.join(names)} FROM {experiments.name} WHERE uid {sql.among}"
    rows = (dict(zip(names, row, strict=True)) for row in sql.select(connection, query, uids))
    return {row["uid"]: row for row in rows}


def index(
    connection: Connection, prefix: str, with_descriptions: bool
) -> list[tuple[str, str, bool, str | None]]:
    """The id, status, whether it has warnings, and description of each, in the order of the ids."""
    ids, description = experiments.c.id, experiments.c.description if with_descriptions else null()
    query = select(ids, experiments.c.status, _HAS_WARNINGS, description)
    rows = connection.execute(query.where(starts_with(ids, prefix)).order_by(ids)).all()
    return [(id, status, bool(has_warnings), text) for id, status, has_warnings, text in rows]


def summaries(connection: Connection, ids: Sequence[str]) -> tuple[list[Summary], list[str]]:
    """Those that can be read, and the ids of the damaged."""
    query = select(*(experiments.c[name] for name in _FIELDS[Summary]))
    query = query.where(experiments.c.id.in_(ids)).order_by(experiments.c.id)
    found, damaged = [], []
    for row in fetch(connection.execute(query)):
        try:
            found.append(_SUMMARIES.decode(row))
        except Failed:
            damaged.append(row["id"])
    return found, damaged


def damaged_among(connection: Connection, ids: Sequence[str]) -> list[str]:
    """The ids of those whose whole record cannot be read."""
    damaged = []
    for row in fetch(connection.execute(select(experiments).where(experiments.c.id.in_(ids)))):
        try:
            _RECORDS.decode(row)
        except Failed:
            damaged.append(row["id"])
    return damaged


def count_by_status(connection: Connection) -> dict[str, int]:
    query = select(experiments.c.status, func.count()).group_by(experiments.c.status)
    return dict(connection.execute(query).all())


def count_running_with_warnings(connection: Connection) -> int:
    query = select(func.count()).where(experiments.c.status == "running", _HAS_WARNINGS)
    return connection.scalar(query) or 0


def count_switched_off(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(experiments.c.serve.is_not(None))) or 0


def needing_attention(connection: Connection, limit: int) -> tuple[float, list[str]]:
    """The time, and the ids that are due by then."""
    now, due = dialect_of(connection).now(connection), experiments.c.attention_at
    query = select(experiments.c.id).where(due <= now).order_by(due).limit(limit)
    return now, list(connection.scalars(query).all())


def awaiting_time(connection: Connection) -> list[str]:
    """The ids of those that have open windows, or anything else to come back for."""
    query = select(experiments.c.id).where(experiments.c.attention_at.is_not(None))
    return list(connection.scalars(query).all())


def postpone_attention(connection: Connection, experiment_id: str, until: float) -> None:
    change = update(experiments).where(experiments.c.id == experiment_id)
    connection.execute(change.values(attention_at=until))


def remove(connection: Connection, uid: str) -> int | None:
    """Returns its last revision. Its other rows are still to be purged."""
    query = delete(experiments).where(experiments.c.uid == uid)
    return next(iter(connection.scalars(query.returning(experiments.c.revision)).all()), None)


def past_retention(connection: Connection, seconds: float | None) -> list[str]:
    """The ids of those whose rounds are to go, if those are kept for so many seconds."""
    is_due = experiments.c.retention == "dropping"
    if seconds is not None:
        before = dialect_of(connection).now(connection) - seconds
        is_due |= (experiments.c.retention == "kept") & (experiments.c.ended_at <= before)
    return list(connection.scalars(select(experiments.c.id).where(is_due)).all())


def unpurged(connection: Connection) -> list[str]:
    live = exists().where(experiments.c.uid == definitions.c.uid)
    return list(connection.scalars(select(definitions.c.uid).where(~live)).all())


def finish_purge(connection: Connection, uid: str) -> None:
    for column in (
        journal.c.experiment,
        history.c.experiment,
        interruptions.c.scope,
        subscriptions.c.experiment,
        changes.c.experiment,
        definitions.c.uid,
    ):
        connection.execute(delete(column.table).where(column == uid))
