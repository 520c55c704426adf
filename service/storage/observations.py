"""One row for each outside event."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.json import Decoder
from sqlalchemy import Connection, delete, select, tuple_

from service.errors import damaged
from service.experiments.model.observation import Observation, Total
from service.storage.codec import Row, ascii_json
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Write, column_names
from service.storage.tables import observations

Stored = Sequence[Any]  # a row, in the order of the table's columns
Place = tuple[str, str]  # a key and an id
START: Place = ("", "")
_REWARDS, _ACTION = Decoder(dict[str, float]).decode, Decoder(tuple[str, ...]).decode
_TOTALS = Decoder(tuple[Total, ...]).decode
_PLACE = tuple_(observations.c.key, observations.c.id)


def decode(row: Stored) -> Observation:
    """Raises `Failed` if the row is damaged."""
    _, key, id, at, version, rewards, action, totals = row
    try:
        action, totals = _ACTION(action) if action else (), _TOTALS(totals) if totals else ()
        return Observation(key, id, at, _REWARDS(rewards), action, totals, version)
    except (ValueError, TypeError) as error:
        raise damaged("round", error) from error


def _encode(uid: str, observation: Observation) -> Row:
    return {
        "experiment": uid,
        "key": observation.key,
        "id": observation.id,
        "at": observation.at,
        "version": observation.version + 1,
        "rewards": ascii_json(observation.rewards),
        "action": ascii_json(observation.action) if observation.action else None,
        "totals": ascii_json(observation.totals) if observation.totals else None,
    }


def to_write(uid: str, changed: Iterable[Observation]) -> Write:
    in_order = sorted(changed, key=lambda observation: observation.key)
    return observations, [_encode(uid, observation) for observation in in_order]


def with_keys(connection: Connection, uid: str, keys: Collection[str]) -> Sequence[Stored]:
    sql, columns = dialect_of(connection), ", ".join(column_names(observations))
    query = f"SELECT {columns} FROM {observations.name} WHERE experiment {sql.among}"
    return sql.select(connection, f"{query} AND key {sql.among}", [uid], keys)


def following(connection: Connection, uid: str, after: Place, limit: int) -> list[Observation]:
    query = select(observations).where(observations.c.experiment == uid, tuple_(*after) < _PLACE)
    return list(map(decode, connection.execute(query.order_by(*_PLACE.clauses).limit(limit)).all()))


def experiments_with(
    connection: Connection, uids: Collection[str], keys: Collection[str]
) -> set[str]:
    sql = dialect_of(connection)
    query = f"SELECT experiment FROM {observations.name} WHERE experiment {sql.among}"
    return {uid for (uid,) in sql.select(connection, f"{query} AND key {sql.among}", uids, keys)}


def delete_keys(connection: Connection, uid: str, keys: Collection[str]) -> None:
    own = observations.c.experiment == uid
    connection.execute(delete(observations).where(own, observations.c.key.in_(keys)))


def purge(connection: Connection, uid: str, after: Place, size: int) -> Place | None:
    """Delete the next so many. Returns where to go on, if more may be left."""
    own = [observations.c.experiment == uid, tuple_(*after) < _PLACE]
    query = select(*_PLACE.clauses).where(*own).order_by(*_PLACE.clauses)
    last = connection.execute(query.offset(size - 1).limit(1)).first()
    within = [] if last is None else [tuple_(*last) >= _PLACE]
    connection.execute(delete(observations).where(*own, *within))
    return None if last is None else (last[0], last[1])
