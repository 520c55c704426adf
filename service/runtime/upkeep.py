"""The work that needs no request: the heartbeat, closing rounds, and finishing deletions.

Every process does all of it. The experiment's lock makes each change happen once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from service.errors import Failed, NotFound, Refusal, Unavailable
from service.experiments import closing
from service.runtime.writer import Writer
from service.storage import experiments, uptime
from service.storage.database import Database

TICK_SECONDS = 0.25
# A process that starts, or regains the database, knows that it was away. If no other process has
# beaten in this time, none was serving.
ABSENCE_SECONDS = 1.0
MOST_ATTENDED = 200  # experiments a tick
RETRY_SECONDS = 60  # for an experiment whose upkeep failed
log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, database: Database, writer: Writer, outage_seconds: float) -> None:
        self._database, self._writer = database, writer
        self._outage_seconds = outage_seconds
        self.is_beating = False  # whether the last heartbeat was committed
        self._now = 0.0
        self._attending: dict[str, asyncio.Task[None]] = {}

    async def beat(self) -> None:
        longest_gap = self._outage_seconds if self.is_beating else ABSENCE_SECONDS
        try:
            self._now = await self._database.write(uptime.beat, longest_gap)
        except Unavailable:
            self.is_beating = False
            raise
        self.is_beating = True

    async def tick(self) -> None:
        await self.beat()
        due = await self._database.read(experiments.needing_attention, self._now, MOST_ATTENDED)
        for experiment_id in set(due) - self._attending.keys():
            self._attending[experiment_id] = asyncio.create_task(self._attend(experiment_id))

    async def close(self) -> None:
        for task in self._attending.values():
            task.cancel()
        await asyncio.gather(*self._attending.values(), return_exceptions=True)

    async def _attend(self, experiment_id: str) -> None:
        try:
            while await self._writer.submit_one(experiment_id, closing.ATTEND, None):
                pass
        except (NotFound, Unavailable):
            pass  # deleted, or for the next tick
        except Failed as failure:
            log.error("upkeep of experiment %s failed: %s", experiment_id, failure)
            # Left due, a few such experiments would take all the places of every tick.
            until = self._now + RETRY_SECONDS
            with suppress(Unavailable):
                await self._database.write(experiments.postpone_attention, experiment_id, until)
        finally:
            del self._attending[experiment_id]


async def repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(Refusal):
                await job()
        except Exception:
            log.exception("a background job failed")
