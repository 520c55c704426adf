"""Assesses large experiments and chooses their next actions, in other processes.

Meanwhile their requests draw by the last choice, so no search holds up a visitor.
"""

import asyncio
import logging
import time
from collections.abc import Iterable

from service.compute import ProcessPool
from service.errors import Refusal
from service.experiments.outcomes.feedback import Receipt
from service.experiments.results import analysing
from service.runtime.catalog import Catalog, Entry
from service.runtime.writer import Writer

LEAST_REST = 0.01  # seconds between two steps of one experiment
REST_SHARE = 0.5  # of the last step's time, so that a busy experiment leaves the pool some room
FAILURE_REST = 1.0
LONGEST_WAIT, POLL_SECONDS = 8.0, 0.002  # for an assessment; clients give up after 10 s
log = logging.getLogger(__name__)


class Analyst:
    def __init__(self, catalog: Catalog, writer: Writer, pool: ProcessPool) -> None:
        self._catalog, self._writer, self._pool = catalog, writer, pool
        self._warming: asyncio.Task[bool] | None = None
        self._working: dict[str, asyncio.Task[None]] = {}

    def notice(self, entry: Entry) -> None:
        """Call after each fold."""
        experiment, fold = entry.experiment, entry.last_fold
        if experiment.is_light or experiment.uid in self._working or fold is None:
            return
        if analysing.needs_analysis(fold.record):
            self._working[experiment.uid] = asyncio.create_task(self._work(entry))
        elif self._warming is None:  # a process takes a second or two to start
            self._warming = asyncio.create_task(
                self._pool.run(analysing.needs_analysis, fold.record)
            )

    async def keep_in_step(self, experiment_id: str, receipts: Iterable[Receipt | Refusal]) -> None:
        """A client that has answered all its assignments would else run ahead of the search."""
        entry = self._catalog.at_hand(experiment_id)
        if entry and entry.last_fold and not entry.last_fold.record.unanswered:
            await self.await_assessment(experiment_id, receipts)

    async def await_assessment(
        self, experiment_id: str, receipts: Iterable[Receipt | Refusal]
    ) -> None:
        """Wait, though not for long, until the last fold is assessed. Update the receipts."""
        entry = self._catalog.at_hand(experiment_id)
        if not (entry and entry.last_fold and entry.experiment.uid in self._working):
            return
        deadline, revision = time.monotonic() + LONGEST_WAIT, entry.last_fold.record.state.revision
        while (
            entry.experiment.uid in self._working
            and entry.last_fold.record.snapshot.revision < revision
            and time.monotonic() < deadline
        ):
            await asyncio.sleep(POLL_SECONDS)
        for receipt in receipts:
            if isinstance(receipt, Receipt):
                receipt.status = entry.last_fold.record.status

    async def close(self) -> None:
        tasks = [*self._working.values(), *filter(None, [self._warming])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, entry: Entry) -> None:
        experiment, assigned = entry.experiment, None
        try:
            while (fold := entry.last_fold) and analysing.needs_analysis(fold.record):
                state, started = fold.record.state, time.monotonic()
                # Provide for as many assignments as were wanted while the last step was awaited.
                demand = max(state.assigned - (assigned or state.assigned), fold.demand)
                assigned = state.assigned
                rng = experiment.rng(assigned).spawn(1)[0]
                arguments = (experiment.uid, experiment.problem, state, rng, demand, fold.at)
                analysis = await self._pool.run(analysing.analyse, *arguments)
                await self._writer.submit(experiment.id, analysing.APPLY_ANALYSIS, analysis)
                if entry.last_fold is fold:
                    return  # it was deleted or changed, or evicted from the catalog
                await asyncio.sleep(max(LEAST_REST, REST_SHARE * (time.monotonic() - started)))
        except Refusal:
            await asyncio.sleep(FAILURE_REST)  # upkeep brings it back
        except Exception:
            log.exception("could not assess experiment %s", experiment.id)
            await asyncio.sleep(FAILURE_REST)
        finally:
            del self._working[experiment.uid]
