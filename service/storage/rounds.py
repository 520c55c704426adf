"""The ledger: one row for each assignment or outside event."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, delete, select

from pfws_engine import Assignment
from service.storage.dialects import Write, dialect_of
from service.storage.tables import IS_PENDING, rounds

RoundStatus = Literal["pending", "counted", "expired", "void", "withdrawn"]


@dataclass(slots=True)
class Round:
    """Its `rewards` are in the engine's state if, and only if, `counted_at` is set."""

    experiment: str  # the uid
    id: str
    unit_key: str | None
    status: RoundStatus
    assignment: Assignment | None  # None for an outside event
    rewards: dict[str, float]
    issued_at: float
    due_at: float | None
    counted_at: float | None = None


def round_key(uid: str, round_id: str) -> str:
    """One column finds a round, and one range holds all of an experiment's."""
    return f"{uid}:{round_id}"


def unit_key(uid: str, unit: str) -> str:
    """Units are often people, so only a digest is kept."""
    return hashlib.blake2b(f"{uid}:{unit}".encode(), digest_size=16).hexdigest()


def _encode(round: Round) -> tuple[Any, ...]:
    assignment = round.assignment
    return (
        round_key(round.experiment, round.id),
        round.experiment,
        round.unit_key,
        round.status,
        assignment and to_json(assignment.action).decode(),
        assignment and assignment.weights and to_json(assignment.weights).decode(),
        to_json(round.rewards).decode(),
        round.issued_at,
        round.due_at,
        round.counted_at,
    )


def _decode(row: Sequence[Any]) -> Round:
    key, uid, unit, status, action, weights, rewards, *times = row
    assignment = action and Assignment(
        tuple(from_json(action)), weights and tuple(from_json(weights))
    )
    return Round(uid, key[len(uid) + 1 :], unit, status, assignment, from_json(rewards), *times)


def find(connection: Connection, keys: Sequence[str], unit_keys: Sequence[str]) -> list[Round]:
    select_in = dialect_of(connection).select_where_in
    return [
        _decode(row)
        for column, values in (("key", keys), ("unit_key", unit_keys))
        if values
        for row in select_in(connection, f"SELECT * FROM {rounds.name} WHERE {column}", values)
    ]


def to_write(changed: Sequence[Round]) -> Write:
    return rounds, [_encode(round) for round in changed]


def oldest_pending(connection: Connection, uid: str, limit: int) -> list[Round]:
    query = select(rounds).where(rounds.c.experiment == uid, IS_PENDING)
    return [
        _decode(row) for row in connection.execute(query.order_by(rounds.c.due_at).limit(limit))
    ]


def page(connection: Connection, uid: str, after: str, limit: int) -> list[Round]:
    query = select(rounds).where(_following(uid, after)).order_by(rounds.c.key).limit(limit)
    return [_decode(row) for row in connection.execute(query)]


def purge(connection: Connection, uid: str, limit: int) -> bool:
    """Delete up to `limit` of an experiment's rounds. Returns whether more are left."""
    own = _following(uid, "")
    last = connection.scalar(
        select(rounds.c.key).where(own).order_by(rounds.c.key).offset(limit).limit(1)
    )
    connection.execute(delete(rounds).where(own if last is None else own & (rounds.c.key < last)))
    return last is not None


def _following(uid: str, round_id: str) -> ColumnElement[bool]:
    return (rounds.c.key > round_key(uid, round_id)) & (rounds.c.key < f"{uid};")  # ';' follows ':'
