"""When rewards could not have been reported: outages of the service, and pauses."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, select

from service.experiments.interruptions import Interruption
from service.storage.dialects import Write, fetch
from service.storage.tables import heartbeats, interruptions

WHOLE_SERVICE = "*"


def last_beat(connection: Connection) -> float:
    """Every outage before this time is on record. It is 0 if no process has ever served."""
    return float(connection.scalar(select(func.max(heartbeats.c.beat_at))) or 0)


def beat_to_write(process: str, at: float) -> Write:
    return heartbeats, [{"process": process, "beat_at": at}]


def forget_beats_before(connection: Connection, time: float) -> None:
    connection.execute(delete(heartbeats).where(heartbeats.c.beat_at < time))


def to_write(scope: str, found: Sequence[Interruption]) -> Write:
    rows = [{"started_at": one.started_at, "ended_at": one.ended_at} for one in found]
    return interruptions, [row | {"scope": scope} for row in rows]


def interruptions_since(connection: Connection, uid: str, since: float) -> list[Interruption]:
    columns = interruptions.c
    query = select(interruptions).where(
        columns.scope.in_([WHOLE_SERVICE, uid]), columns.ended_at >= since
    )
    return [
        Interruption(row["started_at"], row["ended_at"], is_pause=row["scope"] == uid)
        for row in fetch(connection.execute(query))
    ]
