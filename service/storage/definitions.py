"""Experiments' definitions, and their edits."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import JsonValue, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Connection, insert, select

from pfws_engine.hosting import Change
from service.errors import damaged
from service.experiments.model.conventions import Conventions
from service.experiments.model.experiment import Experiment
from service.storage.codec import Codec
from service.storage.dialects.base import Write, fetch
from service.storage.tables import changes, definitions, experiments


@dataclass(frozen=True, slots=True)
class StoredChange:
    at: float
    change: dict[str, JsonValue]

    @classmethod
    def of(cls, change: Change, at: float) -> Self:
        return cls(at, change.model_dump(mode="json", exclude_defaults=True))


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """Not yet validated, since that can take seconds."""

    uid: str
    definition: dict[str, JsonValue]
    conventions: Conventions
    changes: tuple[StoredChange, ...] = ()

    @property
    def size(self) -> int:
        """In bytes."""
        return len(to_json([self.definition, self.changes]))

    def is_of(self, experiment: Experiment) -> bool:
        times = tuple(one.at for one in self.changes)
        return (self.uid, times) == (experiment.uid, experiment.change_times)


_CODEC = Codec(
    "definition", ["definition", "conventions"], TypeAdapter(StoredDefinition).validate_python
)
_CHANGES = Codec("definition", ["change"], TypeAdapter(StoredChange).validate_python)


def add(connection: Connection, stored: StoredDefinition) -> None:
    row = _CODEC.encode(
        {"uid": stored.uid, "definition": stored.definition, "conventions": stored.conventions}
    )
    connection.execute(insert(definitions).values(row))


def to_write(experiment: Experiment, first: int) -> Write:
    """Its changes, from the `first` on."""
    dated = list(zip(experiment.edits, experiment.change_times, strict=True))[first:]
    return changes, [
        _CHANGES.encode({"experiment": experiment.uid, "at": one.at, "change": one.change})
        for one in (StoredChange.of(change, at) for change, at in dated)
    ]


def find(connection: Connection, experiment_id: str) -> StoredDefinition | None:
    query = select(definitions, experiments.c.changed_at)
    query = query.join(experiments, experiments.c.uid == definitions.c.uid)
    rows = fetch(connection.execute(query.where(experiments.c.id == experiment_id)))
    if not rows:
        return None
    changed_at, stored = rows[0]["changed_at"], _CODEC.decode(rows[0])
    if changed_at is None:
        return stored
    query = select(changes).where(changes.c.experiment == stored.uid, changes.c.at <= changed_at)
    found = tuple(map(_CHANGES.decode, fetch(connection.execute(query.order_by(changes.c.at)))))
    if found and found[-1].at == changed_at:
        return replace(stored, changes=found)
    if connection.scalar(select(experiments.c.id).where(experiments.c.uid == stored.uid)):
        raise damaged("definition", LookupError("its last change is missing"))
    return None  # deleted between the two queries
