"""The units that are enrolled no more, by their shared keys."""

from collections.abc import Collection

from sqlalchemy import Connection, delete

from service.storage.dialects import dialect_of
from service.storage.tables import removals

EVERY_TEAM = ""
LOCK_SECONDS = 0.2  # requests queue behind it, while it waits for a frozen replica


def of_units(connection: Connection, unit_keys: Collection[str]) -> list[tuple[str, str]]:
    """Each of these keys, with each team that has removed it."""
    sql = dialect_of(connection)
    query = f"SELECT unit_key, team FROM {removals.name} WHERE unit_key {sql.among}"
    return [(unit_key, team) for unit_key, team in sql.select(connection, query, unit_keys)]


def add(connection: Connection, unit_keys: Collection[str], team: str | None) -> None:
    """Once this commits, no enrolment of these units is still under way."""
    sql, team = dialect_of(connection), team or EVERY_TEAM
    sql.exclude_readers(connection, removals.name, LOCK_SECONDS)
    new = {*unit_keys} - {key for key, own in of_units(connection, unit_keys) if own == team}
    sql.upsert(connection, (removals, [{"unit_key": key, "team": team} for key in sorted(new)]))


def forget(connection: Connection, unit_keys: Collection[str], team: str | None) -> None:
    """With no team, those of every team go."""
    own = [] if team is None else [removals.c.team == team]
    connection.execute(delete(removals).where(removals.c.unit_key.in_(unit_keys), *own))
