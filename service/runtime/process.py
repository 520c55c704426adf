"""The parts of one serving process, wired together."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from service import access, limits
from service.compute import ProcessPool
from service.errors import Unavailable
from service.runtime import purging, upkeep, webhook
from service.runtime.analyst import Analyst
from service.runtime.backlog import Backlog
from service.runtime.catalog import Catalog
from service.runtime.editor import Editor
from service.runtime.failures import Failures
from service.runtime.heartbeat import BEAT_SECONDS, Heartbeat
from service.runtime.registry import Registry
from service.runtime.units import UnitFinder
from service.runtime.writer import Writer
from service.settings import Settings, is_loopback
from service.storage import activity, keys
from service.storage.activity import Logged
from service.storage.database import Database
from service.storage.dialects import DIALECTS
from service.storage.dialects.base import Lock
from service.storage.encoding import Repertoire, repertoire_of

DROP_SECONDS = 60
RETRY_SECONDS = 1.0  # while the database is away at the start
MOST_ANALYSES = 256  # waiting at once; each experiment has at most one


class Runtime:
    def __init__(self, settings: Settings, render_activity: Callable[[Logged], bytes]) -> None:
        self.database = Database(settings.database_url)
        self.repertoire, self.secret = Repertoire(), ""
        # Apart, so that a long plan cannot delay a decision or the loading of an experiment.
        self.analyses = ProcessPool(min(max(os.cpu_count() or 1, 2), 4), MOST_ANALYSES)
        self.preparations = ProcessPool(2, limits.MAX_QUEUED_READS)
        self.plans = ProcessPool(1, limits.MAX_QUEUED_PLANS)
        self.catalog = Catalog(self.database, self.preparations)
        self.registry = Registry(self.database, self.catalog)
        self.backlog = backlog = Backlog(self.catalog)
        self.appends = Writer(self.database, self.catalog, backlog, Lock.SHARED)
        self.updates = Writer(self.database, self.catalog, backlog, Lock.ALONE)
        self._folds = Writer(self.database, self.catalog, backlog, Lock.ALONE, upkeep.LOCK_PATIENCE)
        self.editor = Editor(self.database, self.catalog, self.updates)
        self.analyst = Analyst(self.catalog, self._folds, self.analyses)
        backlog.after_fold = self.analyst.notice
        self.failures = Failures(self.database)
        self.appends.on_result = self.failures.note
        pace = upkeep.Pace(backlog)
        self.upkeep = upkeep.Upkeep(self.database, self.catalog, self._folds, backlog, pace)
        self.purger = purging.Purger(self.database, self._folds, pace, settings.retention_seconds)
        self.units = UnitFinder(self.database, self.catalog, self.updates, pace)
        # Where writes can run side by side, the heartbeat waits behind no other.
        has_one_writer = DIALECTS[self.database.engine.name].write_threads == 1
        self._pulse = self.database if has_one_writer else Database(settings.database_url)
        self.heartbeat = Heartbeat(
            self._pulse, self.failures, settings.outage_seconds, self.upkeep.notice_outage
        )
        self.webhook = None
        if settings.webhook_url is not None:
            url, secret = settings.webhook_url.get_secret_value(), settings.webhook_key
            self.webhook = webhook.Webhook(self.database, url, secret, render_activity)
        admin_key = settings.admin_key.get_secret_value() if settings.admin_key else None
        self.keyring = access.Keyring(self.database, admin_key, is_loopback(settings.host))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._wait_for_database()
        chores = [
            asyncio.create_task(upkeep.repeat(job, seconds))
            for job, seconds in (
                (self.heartbeat.beat, BEAT_SECONDS),
                (self.upkeep.tick, upkeep.TICK_SECONDS),
                (self.upkeep.fold_due, upkeep.FOLD_SECONDS),
                (self.upkeep.sweep, upkeep.SWEEP_SECONDS),
                (self.failures.try_again, BEAT_SECONDS),
                (self.keyring.refresh, access.REFRESH_SECONDS),
                (self.purger.poll, purging.POLL_SECONDS),
                (self._drop_unclaimed, DROP_SECONDS)
                if self.webhook is None
                else (self.webhook.deliver_due, webhook.POLL_SECONDS),
            )
        ]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*chores, return_exceptions=True)
            self.backlog.after_fold = lambda _: None
            if self.webhook is not None:
                await self.webhook.close()
            await self.upkeep.close()
            await self.analyst.close()
            for writer in (self.appends, self.updates, self._folds):
                await writer.close()
            for pool in (self.analyses, self.preparations, self.plans):
                pool.close()
            for database in {self.database, self._pulse}:
                database.close()

    async def _wait_for_database(self) -> None:
        """A worker that failed to start would end its whole replica."""
        while True:
            with suppress(Unavailable):
                self.repertoire = await self.database.read(repertoire_of)
                self.secret = await self.database.read(keys.database_secret)
                await self.keyring.refresh()
                return await self.heartbeat.beat()
            await asyncio.sleep(RETRY_SECONDS)

    async def _drop_unclaimed(self) -> None:
        await self.database.write(activity.drop_unclaimed, webhook.UNCLAIMED_SECONDS)
