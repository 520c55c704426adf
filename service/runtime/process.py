"""The parts of one serving process, wired together."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from service import access, limits
from service.compute import ProcessPool
from service.runtime import upkeep
from service.runtime.analyst import Analyst
from service.runtime.catalog import Catalog
from service.runtime.registry import Registry
from service.runtime.writer import Writer
from service.settings import Settings, is_loopback
from service.storage.database import Database
from service.storage.encoding import Repertoire, repertoire_of

PURGE_SECONDS = 60
MOST_ANALYSES = 256  # waiting at once; each experiment has at most one


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings.database_url)
        self.repertoire = Repertoire()
        # Apart, so that a long plan cannot delay a decision or the loading of an experiment.
        self.analyses = ProcessPool(min(max(os.cpu_count() or 1, 2), 4), MOST_ANALYSES)
        self.preparations = ProcessPool(2, limits.MAX_QUEUED_READS)
        self.plans = ProcessPool(1, limits.MAX_QUEUED_PLANS)
        self.catalog = Catalog(self.database, self.preparations)
        self.registry = Registry(self.database, self.catalog)
        self.writer = Writer(self.database, self.catalog)
        self.analyst = Analyst(self.writer, self.analyses)
        self.writer.after_commit = self.analyst.notice
        self.upkeep = upkeep.Upkeep(self.database, self.writer, settings.outage_seconds)
        admin_key = settings.admin_key.get_secret_value() if settings.admin_key else None
        self.keyring = access.Keyring(self.database, admin_key, is_loopback(settings.host))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.repertoire = await self.database.read(repertoire_of)
        await self.keyring.refresh()
        await self.upkeep.beat()
        chores = [
            asyncio.create_task(upkeep.repeat(job, seconds))
            for job, seconds in (
                (self.upkeep.tick, upkeep.TICK_SECONDS),
                (self.keyring.refresh, access.REFRESH_SECONDS),
                (self.registry.finish_deletions, PURGE_SECONDS),
            )
        ]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*chores, return_exceptions=True)
            self.writer.after_commit = lambda _: None
            await self.upkeep.close()
            await self.analyst.close()
            await self.writer.close()
            for pool in (self.analyses, self.preparations, self.plans):
                pool.close()
            self.database.close()
