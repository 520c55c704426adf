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
    """An unready replica gets no traffic to show its recovery, so it tries the write again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._failed_write: Callable[[Connection], object] | None = None
        self._failed_at = -math.inf

    @property
    def are_going_on(self) -> bool:
        return self._failed_write is not None or self.seconds_since_last < QUIET_SECONDS

    @property
    def seconds_since_last(self) -> float:
        return time.monotonic() - self._failed_at

    def note(self, error: Exception | None, write: Callable[[Connection], object]) -> None:
        """One that was refused for its own data says nothing of the others."""
        is_own_fault = isinstance(error, DataError | IntegrityError)
        if isinstance(error, Unavailable | DBAPIError) and not is_own_fault:
            self._failed_write, self._failed_at = write, time.monotonic()
        else:
            self._failed_write = None

    async def try_again(self) -> None:
        if (write := self._failed_write) is None:
            return
        failure = None
        try:
            await self._database.rehearse(write)
        except Exception as error:
            failure = error
        if self._failed_write is write:
            self.note(failure, write)
