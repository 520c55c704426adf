"""Group commit. Requests that arrive during one transaction share the next, and its one fsync."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from service import limits
from service.errors import Failed, Locked, NotFound, Refusal, Unavailable, outcome_unknown
from service.experiments.use_case import Item, Outcome, UseCase
from service.runtime import transaction
from service.runtime.backlog import Backlog
from service.runtime.catalog import Catalog, Entry, Outdated
from service.runtime.transaction import Batch, Done, NeedsLock
from service.storage.database import Database
from service.storage.dialects.base import LOCK_WAIT_SECONDS, Lock
from service.telemetry import metrics

MOST_EXPERIMENTS = 64  # in one transaction, which holds all their locks
MOST_LOCK_WAITS = 2  # at once: the other write threads stay free for unlocked experiments
# Of the event loop: enough to send a reply, read that client's next request, and queue it.
QUIET_TURNS = 4


@dataclass(slots=True)
class _Queue(Batch):
    waiters: list[tuple[asyncio.Future[Done], object]] = field(default_factory=list)
    size: int = 0
    since: float = field(default_factory=time.monotonic)


class Writer:
    """Each kind of work has its own, so that a long update shares no transaction with requests.

    Attributes:
        on_result: Gets each transaction's error or None, with a way to run it again.
    """

    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        backlog: Backlog,
        lock: Lock,
        patience: float = LOCK_WAIT_SECONDS,
    ) -> None:
        self._database, self._catalog, self._backlog = database, catalog, backlog
        self._lock, self._patience = lock, patience
        self.on_result: Callable[[Exception | None, Callable[..., object]], None] = lambda *_: None
        self._queues: dict[str, _Queue] = {}
        self._blocked: set[str] = set()  # those that have a transaction of their own
        self._lock_waits = asyncio.Semaphore(MOST_LOCK_WAITS)
        self._unanswered = 0
        self._draining = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def commit(
        self, experiment_id: str, use_case: UseCase[Item, Outcome], items: Sequence[Item]
    ) -> tuple[Sequence[Outcome | Refusal], Done]:
        """Run the use case. Returns its outcomes after the commit, with all that was done."""
        while True:
            entry = self._catalog.at_hand(experiment_id) or await self._catalog.get(experiment_id)
            self._require_room()
            future, start = self._enqueue(entry, use_case, items, asyncio.current_task())
            try:
                done = await future
            except Outdated:
                continue  # nothing was done, and the entry has been dropped
            return done.outcomes[use_case][start : start + len(items)], done

    async def submit(
        self, experiment_id: str, use_case: UseCase[Item, Outcome], item: Item
    ) -> tuple[Outcome, Done]:
        """Like `commit`, for one item, whose refusal is raised."""
        (outcome,), done = await self.commit(experiment_id, use_case, [item])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome, done

    async def submit_to_each(
        self, use_case: UseCase[Item, Outcome], items: Mapping[str, Sequence[Item]]
    ) -> dict[str, Sequence[Outcome | Refusal]]:
        """The items of many experiments, and their outcomes, by id.

        An experiment that is unknown or damaged fails alone. `Unavailable` fails them all: they
        are safe to send again, and a client that reads only the status then loses nothing.
        """
        results: dict[str, Sequence[Outcome | Refusal]] = {}
        left, largest = list(items), max(map(len, items.values()), default=1)
        # A few at a time, since each may need its definition read, and room in the queue.
        step = max(min(MOST_EXPERIMENTS, 2 * limits.MAX_BATCH // largest), 1)
        try:
            while some := left[:step]:
                left = await self._submit_together(use_case, some, items, results) + left[step:]
        except Unavailable:
            if any(not isinstance(outcomes[0], Refusal) for outcomes in results.values()):
                raise outcome_unknown() from None
            raise
        return results

    async def close(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _submit_together(
        self,
        use_case: UseCase[Item, Outcome],
        ids: list[str],
        items: Mapping[str, Sequence[Item]],
        results: dict[str, Sequence[Outcome | Refusal]],
    ) -> list[str]:
        """In one commit, unless some are locked. Returns the ids that are to be tried again."""
        entries = {}
        for experiment_id in ids:
            try:
                entry = self._catalog.at_hand(experiment_id) or await self._catalog.get(
                    experiment_id
                )
                entries[experiment_id] = entry
            except (NotFound, Failed) as refusal:
                results[experiment_id] = [refusal] * len(items[experiment_id])
        self._require_room()
        again, unavailable, request = [], None, asyncio.current_task()
        waiting = {
            id: self._enqueue(one, use_case, items[id], request) for id, one in entries.items()
        }
        for experiment_id, (future, start) in waiting.items():
            count = len(items[experiment_id])
            try:
                results[experiment_id] = (await future).outcomes[use_case][start : start + count]
            except Outdated:
                again.append(experiment_id)
            except Failed as failure:
                results[experiment_id] = [failure] * count
            except Unavailable as error:
                unavailable = error
        if unavailable is not None:
            raise unavailable
        return again

    def _require_room(self) -> None:
        if self._unanswered >= limits.MAX_QUEUED_ITEMS:
            raise Unavailable("busy", "too many requests are waiting; retry shortly")

    def _enqueue(
        self, entry: Entry, use_case: UseCase[Item, Any], items: Sequence[Item], request: object
    ) -> tuple[asyncio.Future[Done], int]:
        """Returns what to wait for, and the place of the first item among those of the use case."""
        if (queue := self._queues.get(entry.experiment.uid)) is None:
            queue = self._queues[entry.experiment.uid] = _Queue(entry, self._lock)
        merged, size = queue.items.setdefault(use_case, []), len(items) * use_case.weight
        future: asyncio.Future[Done] = asyncio.Future()
        queue.waiters.append((future, request))
        merged += items
        queue.size += size
        self._unanswered += size
        self._wake()
        return future, len(merged) - len(items)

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
                requests = len({request for queue in queues for _, request in queue.waiters})
                metrics.REQUESTS_PER_COMMIT.observe(requests)
                self._backlog.before_commit(queues, requests)
                for queue in await self._commit(queues, wait=0):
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
            lock = None
            while queue.lock is not lock:  # once more, if it turns out to need a stronger one
                lock = queue.lock
                if not await self._commit([queue], self._patience):
                    break
            else:
                self._answer(queue, Outdated())  # it was deleted
        self._blocked.discard(queue.uid)
        self._wake()

    async def _commit(self, queues: list[_Queue], wait: float) -> list[_Queue]:
        """Returns the queues that are still to be committed, each alone."""
        results: Mapping[str, Done | Exception]
        failure: Exception | None = None
        attempt = partial(transaction.run, batches=queues, wait=wait)
        try:
            self._database.refuse_if_away_since(queues[0].since)
            results = await self._database.write(attempt)
        except Unavailable as error:
            if isinstance(error, Locked) and not wait:  # by a row of a frozen replica, say
                results = {queue.uid: NeedsLock() for queue in queues}
            else:
                results, failure = {queue.uid: error for queue in queues}, error
        except Exception as error:
            if not (wait and queues[0].lock is Lock.ALONE):
                # Another replica wrote one of the rows first, or the database refused just one.
                results = {queue.uid: NeedsLock() for queue in queues}
            else:
                results, failure = {queues[0].uid: transaction.failure_of(queues[0], error)}, error
        left = []
        for queue in queues:
            result = results.get(queue.uid)
            if isinstance(result, NeedsLock):
                queue.lock = Lock.ALONE
            if result is None or isinstance(result, NeedsLock):
                left.append(queue)
            else:
                self._answer(queue, result)
        if len(left) < len(queues):
            self.on_result(failure, attempt)
        return left

    def _answer(self, queue: _Queue, result: Done | Exception) -> None:
        self._unanswered -= queue.size
        if isinstance(result, Outdated):
            self._catalog.drop(queue.entry)
        elif isinstance(result, Failed):
            queue.entry.cached = None
        for future, _ in queue.waiters:
            if future.cancelled():
                continue
            if isinstance(result, Done):
                future.set_result(result)
            else:
                future.set_exception(result)
        if isinstance(result, Done):
            self._backlog.after_commit(queue.entry, result)
