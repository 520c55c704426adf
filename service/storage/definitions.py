"""Experiments' definitions."""

from dataclasses import dataclass

from pydantic import JsonValue, TypeAdapter
from sqlalchemy import Connection, insert, select

from service.experiments.experiment import Conventions
from service.storage.codec import Codec, Row
from service.storage.dialects import fetch
from service.storage.tables import definitions, experiments


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """Not yet validated, since that can take seconds."""

    uid: str
    definition: dict[str, JsonValue]
    conventions: Conventions


def _keep_digests(row: Row) -> Row:
    """Another digest would part a unit from the assignment that it has."""
    return row | {"conventions": {"trims_units": False, "salt": None}}


_CODEC = Codec(
    "definition",
    ["definition", "conventions"],
    TypeAdapter(StoredDefinition).validate_python,
    [_keep_digests],
)


def add(connection: Connection, stored: StoredDefinition) -> None:
    row = _CODEC.encode(
        {"uid": stored.uid, "definition": stored.definition, "conventions": stored.conventions}
    )
    connection.execute(insert(definitions).values(row))


def find(connection: Connection, experiment_id: str) -> StoredDefinition | None:
    query = select(definitions).join(experiments, experiments.c.uid == definitions.c.uid)
    rows = fetch(connection.execute(query.where(experiments.c.id == experiment_id)))
    return _CODEC.decode(rows[0]) if rows else None
