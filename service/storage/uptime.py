"""When rewards could not have been reported: outages of the service, and pauses."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, select, update

from service.experiments.workspace import Interruption
from service.storage.dialects import Write, dialect_of, fetch
from service.storage.tables import heartbeat, interruptions

WHOLE_SERVICE = "*"


def beat(connection: Connection, longest_gap: float) -> float:
    """Note that the service is up, and an outage if it was silent too long. Returns the time."""
    last = connection.scalar(select(heartbeat.c.beat_at).with_for_update())
    now = dialect_of(connection).now(connection)
    if last is not None and now - last > longest_gap:
        dialect_of(connection).upsert(
            connection, to_write(WHOLE_SERVICE, [Interruption(last, now)])
        )
    connection.execute(update(heartbeat).values(beat_at=now))
    return now


def last_beat(connection: Connection) -> float:
    """Every outage before this time is on record."""
    return float(connection.scalar(select(heartbeat.c.beat_at)) or 0)


def to_write(scope: str, found: Sequence[Interruption]) -> Write:
    return interruptions, [{"scope": scope, **asdict(one)} for one in found]


def interruptions_since(connection: Connection, uid: str, since: float) -> list[Interruption]:
    columns = interruptions.c
    query = select(columns.started_at, columns.ended_at).where(
        columns.scope.in_([WHOLE_SERVICE, uid]), columns.ended_at >= since
    )
    return [Interruption(**row) for row in fetch(connection.execute(query))]
