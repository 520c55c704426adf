"""Evidence that some process was serving, from whose gaps outages are put on record."""

import secrets
from collections.abc import Callable

from sqlalchemy import Connection

from service.errors import Unavailable
from service.experiments.interruptions import Interruption
from service.storage import uptime
from service.storage.database import Database
from service.storage.dialects import dialect_of

BEAT_SECONDS = 0.25
# A process that starts, or regains the database, knows that it was away. So it counts a silence of
# this length as an outage, once it is sure that no other process was serving.
ABSENCE_SECONDS = 1.0
KEPT_SECONDS = 86_400  # the rows of processes that have ended


class Heartbeat:
    """A silence of all processes for `outage_seconds` is always an outage."""

    def __init__(
        self, database: Database, outage_seconds: float, after_outage: Callable[[], None]
    ) -> None:
        self._database, self._outage_seconds = database, outage_seconds
        self._after_outage = after_outage
        self._process = secrets.token_hex(8)
        self.is_beating = False  # whether the last write was committed
        self._unexplained: Interruption | None = None  # the silence that it came back to
        self._written_at = 0.0
        self._has_stopped = False

    def stop(self) -> None:
        """The process takes no more connections."""
        self._has_stopped, self.is_beating = True, False

    async def beat(self) -> None:
        if self._has_stopped:
            return
        try:
            self._unexplained, outage = await self._database.write(self._write)
        except Unavailable:
            self.is_beating = False
            raise
        self.is_beating = True
        if outage:
            self._after_outage()

    def _write(self, connection: Connection) -> tuple[Interruption | None, bool]:
        """Returns the silence that is still unexplained, and whether it recorded an outage."""
        # In this order, a process that freezes between the two sees no gap that was not there.
        now = dialect_of(connection).now(connection)
        last = uptime.last_beat(connection) or now
        silence = self._unexplained
        if not self.is_beating:
            uptime.forget_beats_before(connection, last - KEPT_SECONDS)
            silence = Interruption(last, now) if now - last > ABSENCE_SECONDS else None
        elif silence is not None and last > silence.started_at:
            silence = None  # another process was only slow, or has recorded the outage

        outages, beat_at = [], now
        if now - last > self._outage_seconds:
            outages = [silence or Interruption(last, now)]
            if silence and self.is_beating and now - self._written_at > self._outage_seconds:
                outages.append(Interruption(self._written_at, now))  # it stalled while it waited
            silence = None
        elif silence is not None:
            beat_at = last  # no window may close until the silence is explained
        dialect_of(connection).upsert(
            connection,
            uptime.beat_to_write(self._process, beat_at),
            uptime.to_write(uptime.WHOLE_SERVICE, outages),
        )
        self._written_at = now
        return silence, bool(outages)
