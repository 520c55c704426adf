"""The work that needs no request: folding, closing windows, and decisions that waited for a time.

Any process can do all of it. The experiment's lock makes each change happen once.
"""

import asyncio
import heapq
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

from service.errors import Failed, NotFound, Refusal, Unavailable
from service.experiments import folding
from service.experiments.outcomes import closing
from service.runtime.backlog import MOST_ROWS, Backlog, Unfolded
from service.runtime.catalog import Catalog
from service.runtime.writer import Writer
from service.storage import experiments, journal
from service.storage.database import Database

FOLD_SECONDS, TICK_SECONDS, SWEEP_SECONDS = 0.02, 0.25, 1.0
LOCK_PATIENCE = 0.25  # seconds; requests queue behind a fold that waits for a frozen replica
MOST_AT_ONCE = 6  # experiments in one transaction
MOST_ATTENDED = 200  # that one tick looks for
MOST_LOADING = 16
RETRY_SECONDS = 60  # for an experiment whose upkeep failed
REST_FACTOR, LONGEST_REST = 9.0, 1.0  # times the work's own length; seconds
ROW_SECONDS = 50e-6  # of rest that each new row cancels, so that upkeep keeps up with batches
BUSY_SWEEPS = 30  # that are passed over while this process has a backlog of its own
log = logging.getLogger(__name__)


class Pace:
    """While there are requests, background work leaves them most of the time."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._turns = backlog, asyncio.Lock()
        self._transactions = self._rows = 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._turns:
            started, backlog = time.monotonic(), self._backlog
            yield
            rest = REST_FACTOR * (time.monotonic() - started)
            rest -= ROW_SECONDS * (backlog.rows_appended - self._rows)
            is_idle = backlog.transactions == self._transactions
            self._transactions, self._rows = backlog.transactions, backlog.rows_appended
            is_behind = any(own.rows >= MOST_ROWS for own in backlog.unfolded.values())
            await asyncio.sleep(0 if is_idle or is_behind else min(rest, LONGEST_REST))


class Upkeep:
    def __init__(
        self, database: Database, catalog: Catalog, writer: Writer, backlog: Backlog, pace: Pace
    ) -> None:
        self._database, self._catalog, self._writer = database, catalog, writer
        self._backlog, self._pace = backlog, pace
        self._now = 0.0
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._places = asyncio.Semaphore(MOST_LOADING)
        self._failed_at: dict[str, float] = {}
        self._has_time_moved = False
        self._sweeps_passed = 0

    def notice_outage(self) -> None:
        """Have the windows that it voids shown as void now, and not when they fall due."""
        self._has_time_moved = True

    async def tick(self) -> None:
        """Find the experiments whose time has come."""
        self._now, due = await self._database.read(experiments.needing_attention, MOST_ATTENDED)
        if self._has_time_moved:
            # An experiment's first windows may still be in its journal, and so await nothing yet.
            due += await self._database.read(journal.experiments_with_news)
            due += await self._database.read(experiments.awaiting_time)
            self._has_time_moved = False
        self._add(due, needs_attention=True)

    async def sweep(self) -> None:
        """Find the news that other processes have left unfolded, as when they were killed."""
        self._sweeps_passed += 1
        if len(self._backlog.unfolded) <= MOST_AT_ONCE or self._sweeps_passed >= BUSY_SWEEPS:
            self._sweeps_passed = 0
            self._add(await self._database.read(journal.experiments_with_news), False)

    async def fold_due(self) -> None:
        """The most urgent go first."""
        while self._most_urgent():
            async with self._pace.turn():
                await asyncio.gather(*map(self._attend, self._most_urgent()))

    async def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
        await asyncio.gather(*self._loading.values(), return_exceptions=True)

    def _most_urgent(self) -> list[Unfolded]:
        now = time.monotonic()
        due = (own for own in self._backlog.unfolded.values() if own.is_due(now))
        return heapq.nlargest(MOST_AT_ONCE, due, key=lambda own: own.urgency(now))

    def _add(self, ids: Iterable[str], needs_attention: bool) -> None:
        retry_before = time.monotonic() - RETRY_SECONDS
        self._failed_at = {id: at for id, at in self._failed_at.items() if at > retry_before}
        for experiment_id in set(ids) - self._loading.keys() - self._failed_at.keys():
            if (entry := self._catalog.at_hand(experiment_id)) is not None:
                self._backlog.of(entry).needs_attention |= needs_attention
            else:  # preparing one can take seconds, which must not hold up the others
                loading = asyncio.create_task(self._load(experiment_id, needs_attention))
                self._loading[experiment_id] = loading

    async def _load(self, experiment_id: str, needs_attention: bool) -> None:
        try:
            async with self._places, self._containing_failure(experiment_id):
                entry = await self._catalog.get(experiment_id)
                self._backlog.of(entry).needs_attention |= needs_attention
        finally:
            del self._loading[experiment_id]

    async def _attend(self, own: Unfolded) -> None:
        """After a failure, the next tick or sweep finds it again."""
        experiment_id = own.entry.experiment.id
        self._backlog.unfolded.pop(experiment_id, None)
        async with self._containing_failure(experiment_id):
            use_case = closing.ATTEND if own.needs_attention else folding.FOLD
            has_more, _ = await self._writer.submit(experiment_id, use_case, None)
            if has_more:
                self._add([experiment_id], needs_attention=True)

    @asynccontextmanager
    async def _containing_failure(self, experiment_id: str) -> AsyncIterator[None]:
        try:
            yield
        except (NotFound, Unavailable):
            pass
        except Failed as failure:
            log.error("upkeep of experiment %s failed: %s", experiment_id, failure)
            self._failed_at[experiment_id] = time.monotonic()
            # Left due, many such experiments would take all the places of every tick.
            until = self._now + RETRY_SECONDS
            with suppress(Unavailable):
                await self._database.write(experiments.postpone_attention, experiment_id, until)


async def repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(Refusal):
                await job()
        except Exception:
            log.exception("a background job failed")
