"""An experiment's row: its counters, its last judgement and the engine's state."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, exists, func, insert, select

from pfws_engine import Assessment, State
from service.storage.dialects import Write, dialect_of
from service.storage.tables import definitions, experiments, history, interruptions

Status = Literal["running", "paused", "decided", "inconclusive"]
Ending = Literal["budget", "hand"]


@dataclass(frozen=True, slots=True)
class Judgement:
    """An assessment, and the snapshot that it was made on."""

    assessment: Assessment
    rewards: int
    at: float
    value: float | None  # the leader's, once it is certified


@dataclass(slots=True)
class Summary:
    """The row without the state, in the order of its columns."""

    uid: str  # unlike the id, never shared with a deleted experiment
    id: str
    revision: int  # random, so that no rollback or restore can repeat one
    status: Status
    ended_by: Ending | None
    created_at: float
    attention_at: float | None  # when upkeep should next look at it
    next_due_at: float | None  # no pending assignment is due before this
    max_rounds: int | None
    rounds: int
    pending: int
    unanswered: int  # pending assignments that are not yet rounds
    void: int
    charted_rounds: int  # at the last point of the history
    description: str | None
    judgement: Judgement
    decided_at: float | None


@dataclass(slots=True)
class Record(Summary):
    state: State


_JUDGEMENT = TypeAdapter(Judgement)
_values = attrgetter(*(field.name for field in fields(Record)))
_SUMMARY_COLUMNS = [experiments.c[field.name] for field in fields(Summary)]


def copy_of(record: Record) -> Record:
    return Record(*_values(record))


def _encode(record: Record) -> tuple[Any, ...]:
    *plain, judgement, decided_at, state = _values(record)
    judgement, state = _JUDGEMENT.dump_json(judgement), to_json(state.to_dict())
    return (*plain, judgement.decode(), decided_at, state.decode())


def _summary_values(row: Sequence[Any]) -> list[Any]:
    *plain, judgement, decided_at = row
    return [*plain, _JUDGEMENT.validate_json(judgement), decided_at]


def _decode(row: Sequence[Any]) -> Record:
    values: list[Any] = [*_summary_values(row[:-1]), State.from_dict(from_json(row[-1]))]
    return Record(*values)


def new_revision() -> int:
    return random.getrandbits(62)


def create(connection: Connection, record: Record, definition: str) -> None:
    """Raises `IntegrityError` if the id is taken."""
    connection.execute(insert(experiments).values(_encode(record)))
    connection.execute(insert(definitions).values(uid=record.uid, definition=definition))


def find(connection: Connection, experiment_id: str) -> Record | None:
    row = connection.execute(select(experiments).where(experiments.c.id == experiment_id)).first()
    return None if row is None else _decode(row)


def find_definition(connection: Connection, experiment_id: str) -> tuple[str, str] | None:
    """The uid and the definition."""
    query = select(definitions).join(experiments, experiments.c.uid == definitions.c.uid)
    row = connection.execute(query.where(experiments.c.id == experiment_id)).first()
    return None if row is None else (row.uid, row.definition)


def lock(
    connection: Connection, known: Mapping[str, Record | None], wait: bool
) -> tuple[dict[str, Record], float]:
    """The records with these uids, and the time. A known one is reused if it is still current."""
    dialect = dialect_of(connection)
    query = f"SELECT uid, revision FROM {experiments.name} WHERE uid"
    revisions, now = dialect.lock_where_in(connection, query, list(known), wait)
    records, outdated = {}, []
    for uid, revision in revisions:
        if (record := known[uid]) is not None and record.revision == revision:
            records[uid] = record
        else:
            outdated.append(uid)
    if outdated:
        query = f"SELECT * FROM {experiments.name} WHERE uid"
        records |= {
            row[0]: _decode(row) for row in dialect.select_where_in(connection, query, outdated)
        }
    return records, now


def to_write(records: Sequence[Record]) -> Write:
    return experiments, [_encode(record) for record in records]


def page(
    connection: Connection, prefix: str, after: str, status: Status | None, limit: int
) -> list[Summary]:
    ids = experiments.c.id
    query = select(*_SUMMARY_COLUMNS).where(ids > after, ids >= prefix, ids < prefix + "\x7f")
    if status is not None:
        query = query.where(experiments.c.status == status)
    rows = connection.execute(query.order_by(ids).limit(limit))
    return [Summary(*_summary_values(row)) for row in rows]


def count_by_status(connection: Connection) -> dict[str, int]:
    query = select(experiments.c.status, func.count()).group_by(experiments.c.status)
    return dict(connection.execute(query).all())


def needing_attention(connection: Connection, now: float, limit: int) -> list[str]:
    due = experiments.c.attention_at
    query = select(experiments.c.id).where(due <= now).order_by(due).limit(limit)
    return list(connection.scalars(query))


def remove(connection: Connection, experiment_id: str) -> str | None:
    """Returns the uid, whose other rows are still to be purged."""
    query = delete(experiments).where(experiments.c.id == experiment_id)
    uid: str | None = connection.scalar(query.returning(experiments.c.uid))
    return uid


def unpurged(connection: Connection) -> list[str]:
    live = exists().where(experiments.c.uid == definitions.c.uid)
    return list(connection.scalars(select(definitions.c.uid).where(~live)))


def finish_purge(connection: Connection, uid: str) -> None:
    for column in (history.c.experiment, interruptions.c.scope, definitions.c.uid):
        connection.execute(delete(column.table).where(column == uid))
