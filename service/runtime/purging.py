"""Removing the rows of deleted experiments, and of old ones, in short transactions."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Connection

from service.errors import Failed, NotFound
from service.experiments.lifecycle import retention
from service.experiments.model.visit import BEFORE_ALL
from service.runtime.upkeep import Pace
from service.runtime.writer import Writer
from service.storage import epochs, experiments, observations, visits
from service.storage.database import Database
from service.storage.dialects import dialect_of

POLL_SECONDS = 0.25
LOOK_SECONDS = 60.0  # for old rounds, and for what a replica left when it was killed
ROWS_AT_ONCE = 2_000
Place = TypeVar("Place")


class Purger:
    def __init__(
        self, database: Database, writer: Writer, pace: Pace, kept_seconds: float | None
    ) -> None:
        self._database, self._writer, self._pace = database, writer, pace
        self._kept_seconds = kept_seconds
        self._polls_left = 0

    def notice_deletion(self) -> None:
        self._polls_left = 0

    async def poll(self) -> None:
        if self._polls_left > 0:
            self._polls_left -= 1
            return
        self._polls_left = int(min(LOOK_SECONDS, self._kept_seconds or math.inf) / POLL_SECONDS)
        deleted, old = await self._database.read(experiments.unpurged), await self._give_up_old()
        if not (uids := [*deleted, *old.values()]):
            return
        for uid in uids:
            await self._purge_rounds(uid)
        await self._in_steps(lambda db, after: dialect_of(db).purge_units(db, uids, after), "")
        for uid in deleted:
            await self._database.write(experiments.finish_purge, uid)
        for experiment_id in old:
            with suppress(NotFound):
                await self._writer.submit(experiment_id, retention.NOTE_DELETION, None)

    async def _give_up_old(self) -> dict[str, str]:
        """The uid of each experiment whose rounds are now to be dropped, by its id."""
        seconds, given_up = self._kept_seconds, {}
        for experiment_id in await self._database.read(experiments.past_retention, seconds):
            with suppress(NotFound, Failed):
                async with self._pace.turn():
                    is_due, done = await self._writer.submit(
                        experiment_id, retention.GIVE_UP_ROUNDS, seconds or math.inf
                    )
                if is_due:
                    given_up[experiment_id] = done.work.record.uid
        return given_up

    async def _purge_rounds(self, uid: str) -> None:
        await self._in_steps(
            lambda db, after: visits.purge(db, uid, after, ROWS_AT_ONCE), BEFORE_ALL
        )
        await self._in_steps(
            lambda db, after: observations.purge(db, uid, after, ROWS_AT_ONCE), observations.START
        )
        await self._in_steps(lambda db, after: epochs.purge(db, uid, after), 0)

    async def _in_steps(
        self, step: Callable[[Connection, Place], Place | None], first: Place
    ) -> None:
        place: Place | None = first
        while place is not None:
            async with self._pace.turn():
                place = await self._database.write(step, place)
