"""Group commit. Requests that arrive during one transaction share the next, and its one fsync."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from service import limits
from service.errors import Failed, NotFound, Refusal, Unavailable
from service.experiments.use_case import Item, Outcome, UseCase
from service.runtime import transaction
from service.runtime.catalog import Catalog, Entry
from service.runtime.transaction import Batch, Done
from service.storage.database import Database
from service.telemetry import metrics
from service.telemetry.activity import announce

MOST_EXPERIMENTS = 64  # in one transaction, which holds all their locks
EXPERIMENTS_AT_ONCE = 50  # from one request
MOST_LOCK_WAITS = 4  # at once: the other write threads stay free for unlocked experiments
# Of the event loop: enough to send a reply, read that client's next request, and queue it.
QUIET_TURNS = 4
log = logging.getLogger(__name__)


class _Gone(Exception):
    """The experiment was deleted. Its id may name a new one by now."""


@dataclass(slots=True)
class _Queue(Batch):
    waiters: list[tuple[asyncio.Future[Any], UseCase[Any, Any], slice]] = field(
        default_factory=list
    )
    size: int = 0
    since: float = field(default_factory=time.monotonic)

    def add(
        self, use_case: UseCase[Item, Outcome], items: Sequence[Item], size: int
    ) -> asyncio.Future[Sequence[Outcome | Refusal]]:
        merged = self.items.setdefault(use_case, [])
        future: asyncio.Future[Sequence[Outcome | Refusal]] = asyncio.Future()
        self.waiters.append((future, use_case, slice(len(merged), len(merged) + len(items))))
        merged += items
        self.size += size
        return future


class Writer:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self.after_commit: Callable[[Entry], None] = lambda _: None
        self._queues: dict[str, _Queue] = {}
        self._blocked: set[str] = set()  # those that have a transaction of their own
        self._lock_waits = asyncio.Semaphore(MOST_LOCK_WAITS)
        self._unanswered = 0
        self._draining = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(
        self, experiment_id: str, use_case: UseCase[Item, Outcome], items: Sequence[Item]
    ) -> Sequence[Outcome | Refusal]:
        """Run the use case under the experiment's lock. Returns once it is committed."""
        while True:
            entry = await self._catalog.get(experiment_id)
            if self._unanswered >= limits.MAX_QUEUED_ITEMS:
                raise Unavailable("busy", "too many requests are waiting; retry shortly")
            queue = self._queues.get(entry.experiment.uid)
            if queue is None:
                queue = self._queues[entry.experiment.uid] = _Queue(entry)
            size = len(items) * use_case.weight
            future = queue.add(use_case, items, size)
            self._unanswered += size
            self._wake()
            try:
                return await future
            except _Gone:
                self._catalog.forget(experiment_id)

    async def submit_one(
        self, experiment_id: str, use_case: UseCase[Item, Outcome], item: Item
    ) -> Outcome:
        """Like `submit`, but a refusal is raised."""
        (outcome,) = await self.submit(experiment_id, use_case, [item])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def submit_to_each(
        self, use_case: UseCase[Item, Outcome], items: Mapping[str, Mapping[int, Item]]
    ) -> dict[tuple[str, int], Outcome | Refusal]:
        """Numbered items for many experiments, and the outcome for each id and number.

        An experiment that is unknown or damaged fails alone. `Unavailable` fails them all: they
        are safe to send again, and a client that reads only the status then loses nothing.
        """
        results: dict[tuple[str, int], Outcome | Refusal] = {}

        async def submit(experiment_id: str) -> None:
            own = items[experiment_id]
            try:
                outcomes = await self.submit(experiment_id, use_case, list(own.values()))
            except (NotFound, Failed) as refusal:
                outcomes = [refusal] * len(own)
            results.update(zip(((experiment_id, n) for n in own), outcomes, strict=True))

        # A few at a time, since each may need its definition read, and room in the queue.
        ids, largest = list(items), max(map(len, items.values()), default=1)
        step = max(min(EXPERIMENTS_AT_ONCE, 2 * limits.MAX_BATCH // largest), 1)
        for start in range(0, len(ids), step):
            await asyncio.gather(*map(submit, ids[start : start + step]))
        return results

    async def close(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _wake(self) -> None:
        if not self._draining:
            self._draining = True
            self._start(self._drain())

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _drain(self) -> None:
        try:
            while self._queues.keys() - self._blocked:
                await self._let_queue_fill()
                ready = (uid for uid in self._queues if uid not in self._blocked)
                queues = [self._queues.pop(uid) for uid in list(islice(ready, MOST_EXPERIMENTS))]
                for queue in await self._commit(queues, wait=False):
                    self._blocked.add(queue.uid)
                    self._start(self._commit_alone(queue))
        finally:
            self._draining = False

    async def _let_queue_fill(self) -> None:
        """Yield while requests keep coming, so that those on the wire share the commit."""
        quiet = 0
        while quiet < QUIET_TURNS and self._unanswered < limits.MAX_BATCH:
            before = self._unanswered
            await asyncio.sleep(0)
            quiet = quiet + 1 if self._unanswered == before else 0

    async def _commit_alone(self, queue: _Queue) -> None:
        """Wait for one experiment's lock, without holding up the others."""
        async with self._lock_waits:
            if await self._commit([queue], wait=True):
                self._answer(queue, _Gone())
        self._blocked.discard(queue.uid)
        self._wake()

    async def _commit(self, queues: list[_Queue], wait: bool) -> list[_Queue]:
        """Returns the queues that are still to be committed, each alone."""
        results: Mapping[str, Done | Exception]
        try:
            self._database.refuse_if_away_since(queues[0].since)
            results = await self._database.write(transaction.run, queues, wait)
        except Unavailable as error:
            results = {queue.uid: error for queue in queues}
        except Exception as error:
            if not wait:
                return queues  # the database may have refused the data of just one of them
            results = {queue.uid: transaction.failure_of(queue, error) for queue in queues}
        metrics.REQUESTS_PER_COMMIT.observe(sum(len(queue.waiters) for queue in queues))
        for queue in queues:
            if result := results.get(queue.uid):
                self._answer(queue, result)
        return [queue for queue in queues if queue.uid not in results]

    def _answer(self, queue: _Queue, result: Done | Exception) -> None:
        self._unanswered -= queue.size
        for future, use_case, own in queue.waiters:
            if future.cancelled():
                continue
            if isinstance(result, Done):
                future.set_result(result.outcomes[use_case][own])
            else:
                future.set_exception(result)
        if isinstance(result, Done):
            self._note_commit(queue.entry, result)

    def _note_commit(self, entry: Entry, done: Done) -> None:
        work = done.work
        entry.last_commit = done.commit
        entry.last_demand = work.assignments_issued or entry.last_demand
        metrics.ASSIGNMENTS.inc(work.assignments_issued)
        metrics.REWARDS.inc(work.rewards_counted)
        if work.windows_voided:
            metrics.WINDOWS_VOIDED.inc(work.windows_voided)
            log.warning("%d windows of %s are void", work.windows_voided, entry.experiment.id)
        for reason, count in work.rewards_ignored.items():
            metrics.REWARDS_IGNORED.labels(reason).inc(count)
        announce(entry.experiment.id, work.activity)
        self.after_commit(entry)
