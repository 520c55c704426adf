"""API keys, of which only digests are stored, and the database's own secret."""

from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import Connection, func, insert, select, update

from service.storage.dialects.base import fetch
from service.storage.tables import api_keys, secrets

Role = Literal["admin", "client", "reader"]


@dataclass(frozen=True, slots=True)
class StoredKey:
    id: str
    digest: str
    name: str | None
    role: Role
    team: str | None
    created_at: float
    revoked_at: float | None = None


def add(connection: Connection, key: StoredKey) -> None:
    connection.execute(insert(api_keys).values(asdict(key)))


def every_key(connection: Connection) -> list[StoredKey]:
    query = select(api_keys).order_by(api_keys.c.created_at)
    return [StoredKey(**row) for row in fetch(connection.execute(query))]


def revoke(connection: Connection, key_id: str, now: float) -> bool:
    """Returns whether there is such a key."""
    change = update(api_keys).values(revoked_at=func.coalesce(api_keys.c.revoked_at, now))
    return connection.execute(change.where(api_keys.c.id == key_id)).rowcount > 0


def database_secret(connection: Connection) -> str:
    """What the digests that experiments share are keyed with."""
    secret: str = connection.execute(
        select(secrets.c.value).where(secrets.c.name == "digests")
    ).scalar_one()
    return secret
