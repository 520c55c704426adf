"""Group commit. Requests that arrive during one transaction share the next, and its one fsync."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from service import limits
from service.errors import Refusal, Unavailable
from service.experiments import transaction
from service.experiments.catalog import Catalog, Experiment
from service.experiments.transaction import Batch, Done, Item, Outcome, UseCase
from service.storage.database import Database
from service.telemetry import metrics

MOST_EXPERIMENTS = 64  # in one transaction, which holds all their locks
MOST_LOCK_WAITS = 4  # at once: the other write threads stay free for unlocked experiments
# Of the event loop: enough to send a reply, read that client's next request, and queue it.
QUIET_TURNS = 4


class _Gone(Exception):
    """The experiment was deleted. Its id may name a new one by now."""


@dataclass(slots=True)
class _Queue(Batch):
    waiters: list[tuple[asyncio.Future[Any], UseCase[Any, Any], slice]] = field(
        default_factory=list
    )
    size: int = 0


class Writer:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog
        self.after_commit: Callable[[Experiment], None] = lambda _: None
        self._queues: dict[str, _Queue] = {}
        self._blocked: set[str] = set()  # waiting for a lock that another replica holds
        self._lock_waits = asyncio.Semaphore(MOST_LOCK_WAITS)
        self._unanswered = 0
        self._draining = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(
        self,
        experiment_id: str,
        use_case: UseCase[Item, Outcome],
        items: Sequence[Item],
        round_ids: Sequence[str] = (),
        units: Sequence[str] = (),
    ) -> Sequence[Outcome | Refusal]:
        """Run the use case under the experiment's lock. Returns once it is committed."""
        while True:
            experiment = await self._catalog.get(experiment_id)
            if self._unanswered >= limits.MAX_QUEUED_ITEMS:
                raise Unavailable("busy", "too many requests are waiting; retry shortly")
            queue = self._queues.get(experiment.uid)
            if queue is None:
                queue = self._queues[experiment.uid] = _Queue(experiment)
            merged = queue.items.setdefault(use_case, [])
            future: asyncio.Future[Sequence[Outcome | Refusal]] = asyncio.Future()
            queue.waiters.append((future, use_case, slice(len(merged), len(merged) + len(items))))
            merged += items
            queue.round_ids += round_ids
            queue.units += units
            # An import counts as one batch, or it alone would fill the queue.
            queue.size += (size := min(max(len(items), len(round_ids)), limits.MAX_BATCH))
            self._unanswered += size
            self._wake()
            try:
                return await future
            except _Gone:
                self._catalog.forget(experiment_id)

    async def submit_one(
        self,
        experiment_id: str,
        use_case: UseCase[Item, Outcome],
        item: Item,
        round_ids: Sequence[str] = (),
        units: Sequence[str] = (),
    ) -> Outcome:
        (outcome,) = await self.submit(experiment_id, use_case, [item], round_ids, units)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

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
                    self._blocked.add(queue.experiment.uid)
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
        self._blocked.discard(queue.experiment.uid)
        self._wake()

    async def _commit(self, queues: list[_Queue], wait: bool) -> list[_Queue]:
        """Returns the queues whose experiment could not be locked."""
        results: dict[str, Done | Exception]
        try:
            results = await self._database.write(transaction.run, queues, wait)
        except Exception as error:
            results = {queue.experiment.uid: error for queue in queues}
        metrics.REQUESTS_PER_COMMIT.observe(sum(len(queue.waiters) for queue in queues))
        for queue in queues:
            if result := results.get(queue.experiment.uid):
                self._answer(queue, result)
        return [queue for queue in queues if queue.experiment.uid not in results]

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
            experiment = queue.experiment
            experiment.record, experiment.committed_at = result.record, result.at
            experiment.last_demand = result.assignments or experiment.last_demand
            metrics.ASSIGNMENTS.inc(result.assignments)
            metrics.REWARDS.inc(result.rewards)
            self.after_commit(experiment)
