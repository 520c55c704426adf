"""Evidence that some process was serving, from whose gaps outages are put on record."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from service.errors import Unavailable
from service.experiments.model.interruptions import Interruption
from service.runtime.failures import Failures
from service.storage import uptime
from service.storage.database import Database
from service.storage.dialects import dialect_of
from service.storage.uptime import Beat

BEAT_SECONDS = 0.25
# A process that starts, or regains the database, knows that it was away. So it counts a silence of
# this length as an outage, once it is sure that no other process was serving.
ABSENCE_SECONDS = 1.0
DOUBT_SECONDS = 10.0  # for which a clock that has jumped ahead is given time to come back
KEPT_SECONDS = 86_400  # the rows of processes that have ended


@dataclass(frozen=True, slots=True)
class _Pulse:
    """What a process remembers of its last beat. A `tick` is of its own clock, which never jumps.

    Attributes:
        at: By the shared clock.
        tick: Just before that was read.
        vouched_for: No window may close past this time, on this process's word.
        unexplained: The silence that it came back to.
        doubted_since: The tick at which the shared clock jumped ahead.
    """

    at: float
    tick: float
    vouched_for: float
    unexplained: Interruption | None = None
    doubted_since: float | None = None
    failing_since: float | None = None


class Heartbeat:
    """A silence of all processes for `outage_seconds` is always an outage.

    `after_outage` is also called when the clock has gone back.
    """

    def __init__(
        self,
        database: Database,
        failures: Failures,
        outage_seconds: float,
        after_outage: Callable[[], None],
        ticks: Callable[[], float] = time.monotonic,
    ) -> None:
        self._database, self._failures, self._outage_seconds = database, failures, outage_seconds
        self._after_outage, self._ticks = after_outage, ticks
        self._process = secrets.token_hex(8)
        self._pulse: _Pulse | None = None
        self.is_beating = False  # whether the last write was committed
        self._has_stopped = False

    def stop(self) -> None:
        """The process takes no more connections."""
        self._has_stopped, self.is_beating = True, False

    async def beat(self) -> None:
        if self._has_stopped:
            return
        try:
            self._pulse, has_news = await self._database.write(self._write)
        except Unavailable:
            self.is_beating = False
            raise
        self.is_beating = True
        if has_news:
            self._after_outage()

    def _write(self, connection: Connection) -> tuple[_Pulse, bool]:
        dialect, before = dialect_of(connection), self._pulse if self.is_beating else None
        # In this order, a process that freezes in between sees no gap that was not there.
        tick, now = self._ticks(), dialect.now(connection)
        times = [beat.beat_at for beat in uptime.beats(connection)]
        last = max(times, default=now)
        # Another process may have beaten since `now` was read, so the clock is asked again.
        limit = max(last, before.at if before else now) - ABSENCE_SECONDS
        cut_short: list[Interruption] = []
        if is_back := now < limit and dialect.now(connection) < limit:
            cut_short = uptime.forget_future(connection, now)
            last = max((at for at in times if at <= now), default=0.0)
            before = before and replace(before, at=now - (tick - before.tick))
        if before is None:
            uptime.forget_beats_before(connection, last - KEPT_SECONDS)

        if before and is_back:
            pulse, outages = self._after_return(before, now, tick)
        elif before and (doubted_since := self._doubted_since(before, now, tick)) is not None:
            pulse, outages = replace(before, at=now, tick=tick, doubted_since=doubted_since), []
        else:
            pulse, outages = self._after_silence(before, last, now, tick)
        failing_since, failure = self._after_failures(now, tick)
        dialect.upsert(
            connection,
            uptime.beat_to_write(Beat(self._process, pulse.vouched_for, failing_since)),
            uptime.to_write(uptime.WHOLE_SERVICE, cut_short + outages + failure),
        )
        return replace(pulse, failing_since=failing_since), is_back or bool(outages + failure)

    def _after_silence(
        self, before: _Pulse | None, last: float, now: float, tick: float
    ) -> tuple[_Pulse, list[Interruption]]:
        """`last` is the last beat of any process."""
        if before is None:
            silence = Interruption(last, now) if now - last > ABSENCE_SECONDS else None
        elif (silence := before.unexplained) is not None and last > silence.started_at:
            silence = None  # another process was only slow, or has recorded the outage
        if now - last <= self._outage_seconds:
            return _Pulse(now, tick, now if silence is None else last, silence), []
        outages = [silence or Interruption(last, now)]
        if silence and before and now - before.at > self._outage_seconds:
            outages.append(Interruption(before.at, now))  # it stalled while it waited
        return _Pulse(now, tick, now), outages

    def _doubted_since(self, before: _Pulse, now: float, tick: float) -> float | None:
        """To believe a jump at once would void every open window."""
        if before.doubted_since is not None:
            return before.doubted_since if tick - before.doubted_since < DOUBT_SECONDS else None
        # The ticks enclose both readings of the clock, so that a freeze never looks like a jump.
        has_jumped = (now - before.at) - (self._ticks() - before.tick) > self._outage_seconds
        return tick if has_jumped else None

    def _after_return(
        self, before: _Pulse, now: float, tick: float
    ) -> tuple[_Pulse, list[Interruption]]:
        """While the clock was ahead, rewards were taken for late."""
        ahead_for = tick - (before.tick if before.doubted_since is None else before.doubted_since)
        started_at = now - ahead_for
        if before.unexplained is not None:
            started_at = min(started_at, before.unexplained.started_at)
        outages = [Interruption(started_at, now)] if now - started_at > ABSENCE_SECONDS else []
        return _Pulse(now, tick, now), outages

    def _after_failures(self, now: float, tick: float) -> tuple[float | None, list[Interruption]]:
        """Since when requests' writes have been failing, and the outage that has just ended."""
        before, quiet_for = self._pulse, self._failures.seconds_since_last
        anew = now if self._failures.are_going_on else None
        if before is None or (since := before.failing_since) is None:
            return anew, []
        # With neither a beat nor a failure, it was frozen, and no write of its own was failing.
        was_frozen = ABSENCE_SECONDS < tick - before.tick <= quiet_for
        if self._failures.are_going_on and not was_frozen:
            return min(since, now), []
        ended_at = now - quiet_for
        return anew, [Interruption(since, ended_at)] if ended_at - since > ABSENCE_SECONDS else []
