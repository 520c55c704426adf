"""When rewards could not have been reported: outages of the service, and pauses."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, update

from service.storage.dialects import Write, dialect_of
from service.storage.tables import heartbeat, interruptions

WHOLE_SERVICE = "*"


def beat(connection: Connection, longest_gap: float) -> float:
    """Note that the service is up, and an outage if it was silent too long. Returns the time."""
    last = connection.scalar(select(heartbeat.c.beat_at).with_for_update())
    now = dialect_of(connection).now(connection)
    if last is not None and now - last > longest_gap:
        dialect_of(connection).upsert(connection, to_write([(WHOLE_SERVICE, last, now)]))
    connection.execute(update(heartbeat).values(beat_at=now))
    return now


def last_beat(connection: Connection) -> float:
    """Every outage before this time is on record."""
    return float(connection.scalar(select(heartbeat.c.beat_at)) or 0)


def to_write(spans: Sequence[tuple[str, float, float]]) -> Write:
    """Each interruption is a scope, a start and an end."""
    return interruptions, [(scope, end, start) for scope, start, end in spans]


def interruptions_since(
    connection: Connection, uid: str, since: float
) -> list[tuple[float, float]]:
    columns = interruptions.c
    query = select(columns.started_at, columns.ended_at).where(
        columns.scope.in_([WHOLE_SERVICE, uid]), columns.ended_at >= since
    )
    return [(start, end) for start, end in connection.execute(query)]
