"""When rewards could not have been reported: outages of the service, and pauses."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, select, update

from service.experiments.model.interruptions import Interruption
from service.storage.dialects.base import Write, fetch
from service.storage.tables import activity, heartbeats, interruptions

WHOLE_SERVICE = "*"
SHORTEST_FAILURE = 2.0  # seconds; a process counts as failing for a second after its last failure
SILENT_SECONDS = 5.0  # after which a process is taken to have ended


@dataclass(frozen=True, slots=True)
class Beat:
    """A process was serving at this time. Its requests' writes may have been failing."""

    process: str
    beat_at: float
    failing_since: float | None = None


def beats(connection: Connection) -> list[Beat]:
    return [Beat(**row) for row in fetch(connection.execute(select(heartbeats)))]


def beat_to_write(beat: Beat) -> Write:
    return heartbeats, [asdict(beat)]


def known_until(connection: Connection) -> float:
    """Every outage before this time is on record. It is 0 if no process has ever served."""
    found = beats(connection)
    last = max((beat.beat_at for beat in found), default=0.0)
    live = (beat for beat in found if beat.beat_at > last - SILENT_SECONDS)
    return min((beat.failing_since or last for beat in live), default=last)


def forget_beats_before(connection: Connection, time: float) -> None:
    is_old = (heartbeats.c.beat_at < time) & heartbeats.c.failing_since.is_(None)
    connection.execute(delete(heartbeats).where(is_old))


def forget_future(connection: Connection, now: float) -> list[Interruption]:
    """The clock has gone back. What it dated later would hide outages, void windows or stall.

    Returns what is left of the outages, to be recorded again.
    """
    connection.execute(delete(heartbeats).where(heartbeats.c.beat_at > now))
    is_ahead = (interruptions.c.ended_at > now) & (interruptions.c.scope == WHOLE_SERVICE)
    ahead = delete(interruptions).where(is_ahead).returning(interruptions.c.started_at)
    starts = connection.scalars(ahead).all()
    connection.execute(update(activity).where(activity.c.deliver_at > now).values(deliver_at=now))
    return [Interruption(started_at, now) for started_at in starts if started_at < now]


def to_write(scope: str, found: Sequence[Interruption]) -> Write:
    """Of those that end together, the one that voids more is kept."""
    in_order = sorted(found, key=lambda one: (one.voids_all, -one.started_at))
    by_end = {one.ended_at: asdict(one) | {"scope": scope} for one in in_order}
    return interruptions, list(by_end.values())


def interruptions_since(connection: Connection, uid: str, since: float) -> list[Interruption]:
    """With the failures of processes that never saw them end."""
    columns = interruptions.c
    query = select(columns.started_at, columns.ended_at, columns.voids_all)
    query = query.where(columns.scope.in_([WHOLE_SERVICE, uid]), columns.ended_at >= since)
    # In this order, a failure that ends between the two queries is not missed.
    failures = [
        Interruption(beat.failing_since, beat.beat_at)
        for beat in beats(connection)
        if beat.failing_since is not None
        and beat.beat_at >= max(since, beat.failing_since + SHORTEST_FAILURE)
    ]
    return [*failures, *(Interruption(*row) for row in connection.execute(query).all())]
