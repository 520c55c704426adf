"""The work that needs no request: closing rounds, and decisions that waited for a time.

Every process does all of it. The experiment's lock makes each change happen once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from service.errors import Failed, NotFound, Refusal, Unavailable
from service.experiments import closing
from service.runtime.writer import Writer
from service.storage import experiments
from service.storage.database import Database

TICK_SECONDS = 0.25
MOST_AT_ONCE = 16  # experiments, since their work shares a transaction with requests
MOST_ATTENDED = 200  # experiments a tick
RETRY_SECONDS = 60  # for an experiment whose upkeep failed
log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, database: Database, writer: Writer) -> None:
        self._database, self._writer = database, writer
        self._now = 0.0
        self._attending: dict[str, asyncio.Task[None]] = {}
        self._places = asyncio.Semaphore(MOST_AT_ONCE)
        self._may_have_void_windows = False

    def notice_outage(self) -> None:
        """Have the windows that it voids shown as void now, and not when they fall due."""
        self._may_have_void_windows = True

    async def tick(self) -> None:
        self._now, due = await self._database.read(experiments.needing_attention, MOST_ATTENDED)
        if self._may_have_void_windows:
            due += await self._database.read(experiments.with_pending_rounds)
            self._may_have_void_windows = False
        for experiment_id in set(due) - self._attending.keys():
            self._attending[experiment_id] = asyncio.create_task(self._attend(experiment_id))

    async def close(self) -> None:
        for task in self._attending.values():
            task.cancel()
        await asyncio.gather(*self._attending.values(), return_exceptions=True)

    async def _attend(self, experiment_id: str) -> None:
        try:
            more = True
            while more:
                async with self._places:
                    more = await self._writer.submit_one(experiment_id, closing.ATTEND, None)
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
