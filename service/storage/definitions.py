"""Experiments' definitions."""

from dataclasses import dataclass

from pydantic import JsonValue, TypeAdapter
from sqlalchemy import Connection, insert, select

from service.storage.codec import Codec
from service.storage.dialects import fetch
from service.storage.tables import definitions, experiments


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """Not yet validated, since that can take seconds."""

    uid: str
    definition: dict[str, JsonValue]


_CODEC = Codec("definition", ["definition"], TypeAdapter(StoredDefinition).validate_python)


def add(connection: Connection, stored: StoredDefinition) -> None:
    row = _CODEC.encode({"uid": stored.uid, "definition": stored.definition})
    connection.execute(insert(definitions).values(row))


def find(connection: Connection, experiment_id: str) -> StoredDefinition | None:
    query = select(definitions).join(experiments, experiments.c.uid == definitions.c.uid)
    rows = fetch(connection.execute(query.where(experiments.c.id == experiment_id)))
    return _CODEC.decode(rows[0]) if rows else None
