"""One row for each assignment or outside event."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, select

from pfws_engine import Assignment
from service.experiments.rounds import NO_EXTRAS, Extras, FixedAssignment, Round
from service.storage.codec import Codec, Row
from service.storage.dialects import Write, dialect_of, fetch
from service.storage.tables import IS_PENDING, rounds

_ROUND, _EXTRAS = TypeAdapter(Round), TypeAdapter(Extras)
_DRAWN, _FIXED = TypeAdapter(Assignment), TypeAdapter(FixedAssignment)


def round_key(uid: str, round_id: str) -> str:
    """One column finds a round, and one range holds all of an experiment's."""
    return f"{uid}:{round_id}"


def _round(row: Row) -> Round:
    row["id"] = row["key"][len(row["experiment"]) + 1 :]
    kind = _FIXED if row["number"] is None else _DRAWN
    row["assignment"] = None if row["action"] is None else kind.validate_python(row)
    row["extras"] = row["extras"] or NO_EXTRAS
    return _ROUND.validate_python(row)


_CODEC = Codec("round", ["action", "weights", "rewards", "extras"], _round)
decode = _CODEC.decode


def _encode(uid: str, round: Round, revision: int) -> Row:
    assignment, drawn, extras = round.assignment, round.drawn, None
    if round.extras is not NO_EXTRAS:
        extras = _EXTRAS.dump_python(round.extras, exclude_defaults=True)
    return _CODEC.encode(
        {
            "key": round_key(uid, round.id),
            "experiment": uid,
            "unit_key": round.unit_key,
            "status": round.status,
            "action": assignment and assignment.action,
            "weights": drawn and drawn.weights,
            "number": drawn and drawn.number,
            "exclusion": drawn and drawn.exclusion,
            "rewards": round.rewards,
            "issued_at": round.issued_at,
            "due_at": round.due_at,
            "counted_at": round.counted_at,
            "extras": extras,
            "revision": revision,
        }
    )


def to_write(uid: str, changed: Iterable[Round], revision: int) -> Write:
    return rounds, [_encode(uid, round, revision) for round in changed]


def rows_of(
    connection: Connection, keys: Sequence[str], unit_keys: Sequence[str]
) -> defaultdict[str, list[Row]]:
    """By their experiment's uid, and still to `decode`, so that a damaged row fails alone."""
    found = defaultdict(list)
    for column, values in (("key", keys), ("unit_key", unit_keys)):
        query = f"SELECT * FROM {rounds.name} WHERE {column}"
        for row in dialect_of(connection).select_where_in(connection, query, values):
            found[row["experiment"]].append(row)
    return found


def pending_due_by(connection: Connection, uid: str, time: float, limit: int) -> list[Round]:
    query = select(rounds).where(rounds.c.experiment == uid, IS_PENDING, rounds.c.due_at <= time)
    query = query.order_by(rounds.c.due_at).limit(limit)
    return [decode(row) for row in fetch(connection.execute(query))]


def first_due_after(connection: Connection, uid: str, time: float) -> float | None:
    due = rounds.c.due_at
    query = select(due).where(rounds.c.experiment == uid, IS_PENDING, due > time)
    first: float | None = connection.scalar(query.order_by(due).limit(1))
    return first


def page(
    connection: Connection, uid: str, after: str, size: int, since: int = -1
) -> tuple[list[Round], str | None]:
    """Of the next `size` rounds by id, those saved after revision `since`; and the next `after`.

    A filter on every row would have no bound on its time. An index would slow every commit.
    """
    within, last = _next_range(connection, uid, after, size)
    query = select(rounds).where(within, rounds.c.revision > since).order_by(rounds.c.key)
    return [decode(row) for row in fetch(connection.execute(query))], last


def purge(connection: Connection, uid: str, size: int) -> bool:
    """Delete up to `size` of an experiment's rounds. Returns whether more may be left."""
    within, last = _next_range(connection, uid, "", size)
    connection.execute(delete(rounds).where(within))
    return last is not None


def _next_range(
    connection: Connection, uid: str, after: str, size: int
) -> tuple[ColumnElement[bool], str | None]:
    """The condition for the next `size` rounds, and the last one's id if there are so many."""
    own, key = _following(uid, after), rounds.c.key
    last = connection.scalar(select(key).where(own).order_by(key).offset(size - 1).limit(1))
    if last is None:
        return own, None
    return (key > round_key(uid, after)) & (key <= last), last[len(uid) + 1 :]


def _following(uid: str, round_id: str) -> ColumnElement[bool]:
    return (rounds.c.key > round_key(uid, round_id)) & (rounds.c.key < f"{uid};")  # ';' follows ':'
