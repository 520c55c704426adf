"""Whether requests' writes are failing, as on a full disk, where the heartbeat's may still fit."""

import math
import time
from collections.abc import Callable

from sqlalchemy import Connection
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from service.errors import Unavailable
from service.storage.database import Database

QUIET_SECONDS = 1.0  # with no failure, since a nearly full disk takes some writes and not others


class Failures:
    """The write that failed is rehearsed until it succeeds.

    Nothing else shows a recovery: an unready replica gets no traffic, and a request that does
    succeed may have written nothing.
    """

    def __init__(self, database: Database, ticks: Callable[[], float] = time.monotonic) -> None:
        self._database, self._ticks = database, ticks
        self._failed_write: Callable[[Connection], object] | None = None
        self._failed_at = -math.inf
        self._may_be_own_fault = False

    @property
    def are_going_on(self) -> bool:
        return self._failed_write is not None or self.seconds_since_last < QUIET_SECONDS

    @property
    def seconds_since_last(self) -> float:
        return self._ticks() - self._failed_at

    def note(self, error: Exception | None, write: Callable[[Connection], object]) -> None:
        """Call with the result of each transaction of requests."""
        if _may_befall_others(error):
            self._failed_write, self._failed_at = write, self._ticks()
            # An error of no known kind, such as from one corrupt page, may never pass.
            self._may_be_own_fault = not isinstance(error, Unavailable)
        elif error is None and self._may_be_own_fault:
            self._failed_write = None

    async def try_again(self) -> None:
        if (write := self._failed_write) is None:
            return
        failure = None
        try:
            await self._database.rehearse(write)
        except Exception as error:
            failure = error
        if _may_befall_others(failure):
            self.note(failure, write)
        elif self.seconds_since_last >= QUIET_SECONDS:
            self._failed_write = None


def _may_befall_others(error: Exception | None) -> bool:
    """Not if it was refused for its own data, or one experiment was held by a frozen replica."""
    if isinstance(error, Unavailable):
        return error.code != "busy"
    return isinstance(error, DBAPIError) and not isinstance(error, DataError | IntegrityError)
