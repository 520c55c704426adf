"""An experiment's row, which holds its record."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, exists, func, insert, null, select, update

from pfws_engine import State
from service.errors import Failed
from service.experiments.intake import Intake
from service.experiments.record import Checked, Holdout, Record, Summary
from service.storage.codec import Codec, Row
from service.storage.dialects import Write, dialect_of, fetch
from service.storage.tables import (
    changes,
    definitions,
    experiments,
    history,
    interruptions,
    subscriptions,
)

_SUMMARY = TypeAdapter(Summary)
_PARTS: dict[str, TypeAdapter[Any]] = {
    "intake": TypeAdapter(Intake),
    "checked": TypeAdapter(Checked),
    "holdout": TypeAdapter(Holdout | None),
}
_HAS_WARNINGS = experiments.c.warnings != "[]"
_SUMMARY_FIELDS = [field.name for field in fields(Summary)]
_DURATION_FIELDS = ["evidence_since", "early_assignments"]


def _summary(row: Row) -> Summary:
    summary = _SUMMARY.validate_python(row)
    if (summary.status == "decided") != (summary.decision is not None):
        raise ValueError("its status and its decision disagree")
    return summary


def _record(row: Row) -> Record:
    summary = _summary(row)
    values = {name: getattr(summary, name) for name in _SUMMARY_FIELDS}
    values |= {name: row[name] for name in _DURATION_FIELDS}
    values |= {name: part.validate_python(row[name]) for name, part in _PARTS.items()}
    return Record(**values, state=State.from_dict(row["state"]))


_SUMMARY_JSON = ["serve", "snapshot", "accepted", "decision", "warnings"]
_SUMMARIES = Codec("record", _SUMMARY_JSON, _summary)
_RECORDS = Codec("record", [*_SUMMARY_JSON, *_PARTS, "state"], _record)
decode = _RECORDS.decode


def next_revision(last: int, now: float) -> int:
    """Names one version of a row. It follows the clock, so that no restore can repeat one."""
    return max(last + 1, int(now * 1e6))


def _encode(record: Record, revision: int) -> Row:
    row = {name: getattr(record, name) for name in (*_SUMMARY_FIELDS, *_DURATION_FIELDS, *_PARTS)}
    return _RECORDS.encode(row | {"state": record.state.to_dict(), "revision": revision})


def add(connection: Connection, record: Record, revision: int) -> None:
    """Raises `IntegrityError` if the id is taken."""
    connection.execute(insert(experiments).values(_encode(record, revision)))


def to_write(record: Record, revision: int) -> Write:
    return experiments, [_encode(record, revision)]


def find(connection: Connection, experiment_id: str) -> Record | None:
    rows = fetch(connection.execute(select(experiments).where(experiments.c.id == experiment_id)))
    return decode(rows[0]) if rows else None


def revision_of(connection: Connection, uid: str) -> int | None:
    found: int | None = connection.scalar(
        select(experiments.c.revision).where(experiments.c.uid == uid)
    )
    return found


def lock(connection: Connection, uids: Sequence[str], wait: bool) -> tuple[dict[str, int], float]:
    """The revision of each row that is now locked, and the time after locking."""
    query = f"SELECT uid, revision FROM {experiments.name} WHERE uid"
    rows, now = dialect_of(connection).lock_where_in(connection, query, uids, wait)
    return {row["uid"]: row["revision"] for row in rows}, now


def rows_of(connection: Connection, uids: Sequence[str]) -> dict[str, Row]:
    """Still to `decode`, so that a damaged row fails alone."""
    query = f"SELECT * FROM {experiments.name} WHERE uid"
    rows = dialect_of(connection).select_where_in(connection, query, uids)
    return {row["uid"]: row for row in rows}


def index(
    connection: Connection, prefix: str, with_descriptions: bool
) -> list[tuple[str, str, bool, str | None]]:
    """The id, status, whether it has warnings, and description of each, in the order of the ids."""
    ids, description = experiments.c.id, experiments.c.description if with_descriptions else null()
    query = select(ids, experiments.c.status, _HAS_WARNINGS, description)
    rows = connection.execute(query.where(ids >= prefix, ids < prefix + "\x7f").order_by(ids)).all()
    return [(id, status, bool(has_warnings), text) for id, status, has_warnings, text in rows]


def summaries(connection: Connection, ids: Sequence[str]) -> tuple[list[Summary], list[str]]:
    """Those that can be read, and the ids of the damaged."""
    query = select(*(experiments.c[name] for name in _SUMMARY_FIELDS))
    query = query.where(experiments.c.id.in_(ids)).order_by(experiments.c.id)
    found, damaged = [], []
    for row in fetch(connection.execute(query)):
        try:
            found.append(_SUMMARIES.decode(row))
        except Failed:
            damaged.append(row["id"])
    return found, damaged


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


def with_pending_rounds(connection: Connection) -> list[str]:
    return list(connection.scalars(select(experiments.c.id).where(experiments.c.pending > 0)).all())


def postpone_attention(connection: Connection, experiment_id: str, until: float) -> None:
    change = update(experiments).where(experiments.c.id == experiment_id)
    connection.execute(change.values(attention_at=until))


def remove(connection: Connection, experiment_id: str) -> tuple[str, int] | None:
    """Returns its last revision, after the uid, whose other rows are still to be purged."""
    query = delete(experiments).where(experiments.c.id == experiment_id)
    rows = fetch(connection.execute(query.returning(experiments.c.uid, experiments.c.revision)))
    return (rows[0]["uid"], rows[0]["revision"]) if rows else None


def unpurged(connection: Connection) -> list[str]:
    live = exists().where(experiments.c.uid == definitions.c.uid)
    return list(connection.scalars(select(definitions.c.uid).where(~live)).all())


def finish_purge(connection: Connection, uid: str) -> None:
    for column in (
        history.c.experiment,
        interruptions.c.scope,
        subscriptions.c.experiment,
        changes.c.experiment,
        definitions.c.uid,
    ):
        connection.execute(delete(column.table).where(column == uid))
