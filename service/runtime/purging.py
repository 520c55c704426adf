"""Removing the rows of deleted experiments, in short transactions."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from service.experiments.model.visit import BEFORE_ALL
from service.runtime.upkeep import Pace
from service.storage import experiments, observations, visits
from service.storage.database import Database
from service.storage.dialects import dialect_of

POLL_SECONDS, LOOK_EVERY = 0.25, 240  # polls, for what a replica left when it was killed
ROWS_AT_ONCE = 2_000
Place = TypeVar("Place")


class Purger:
    def __init__(self, database: Database, pace: Pace) -> None:
        self._database, self._pace = database, pace
        self._polls_left = 0

    def notice_deletion(self) -> None:
        self._polls_left = 0

    async def poll(self) -> None:
        if self._polls_left > 0:
            self._polls_left -= 1
            return
        self._polls_left = LOOK_EVERY
        if not (uids := await self._database.read(experiments.unpurged)):
            return
        for uid in uids:
            await self._purge_rounds(uid)
        await self._in_steps(lambda db, after: dialect_of(db).purge_units(db, uids, after), "")
        for uid in uids:
            await self._database.write(experiments.finish_purge, uid)

    async def _purge_rounds(self, uid: str) -> None:
        await self._in_steps(
            lambda db, after: visits.purge(db, uid, after, ROWS_AT_ONCE), BEFORE_ALL
        )
        await self._in_steps(
            lambda db, after: observations.purge(db, uid, after, ROWS_AT_ONCE), observations.START
        )

    async def _in_steps(
        self, step: Callable[[Connection, Place], Place | None], first: Place
    ) -> None:
        place: Place | None = first
        while place is not None:
            async with self._pace.turn():
                place = await self._database.write(step, place)
