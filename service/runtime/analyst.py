"""Assesses large experiments and chooses their next actions, in other processes.

Meanwhile their requests deal by the last choice, so no search ever holds one up.
"""

import asyncio
import logging
import time

from service.compute import ProcessPool
from service.errors import Refusal
from service.experiments import deciding
from service.experiments.status import Status
from service.runtime.catalog import Entry
from service.runtime.writer import Writer

LEAST_REST = 0.01  # seconds between two steps of one experiment
REST_SHARE = 0.5  # of the last step's time, so that a busy experiment leaves the pool some room
FAILURE_REST = 1.0
log = logging.getLogger(__name__)


class Analyst:
    def __init__(self, writer: Writer, pool: ProcessPool) -> None:
        self._writer, self._pool = writer, pool
        self._working: dict[str, asyncio.Task[None]] = {}

    def notice(self, entry: Entry) -> None:
        """Call after each commit."""
        experiment, commit = entry.experiment, entry.last_commit
        if experiment.is_light or experiment.uid in self._working or commit is None:
            return
        if deciding.needs_analysis(commit.record):
            self._working[experiment.uid] = asyncio.create_task(self._work(entry))

    async def status_once_assessed(self, entry: Entry, seconds: float) -> Status | None:
        """Wait, for at most so long, until the rewards committed so far have been assessed."""
        if entry.last_commit is None:
            return None
        deadline, revision = time.monotonic() + seconds, entry.last_commit.record.state.revision
        while (
            entry.experiment.uid in self._working
            and entry.last_commit.record.snapshot.revision < revision
            and time.monotonic() < deadline
        ):
            await asyncio.sleep(LEAST_REST)
        return entry.last_commit.record.status

    async def close(self) -> None:
        for task in self._working.values():
            task.cancel()
        await asyncio.gather(*self._working.values(), return_exceptions=True)

    async def _work(self, entry: Entry) -> None:
        experiment, assigned = entry.experiment, None
        try:
            while (commit := entry.last_commit) and deciding.needs_analysis(commit.record):
                state, started = commit.record.state, time.monotonic()
                # Provide for as many assignments as were wanted while the last step was awaited.
                demand = max(state.assigned - (assigned or state.assigned), entry.last_demand)
                assigned = state.assigned
                rng = experiment.rng(assigned).spawn(1)[0]
                arguments = (experiment.uid, experiment.problem, state, rng, demand, commit.at)
                analysis = await self._pool.run(deciding.analyse, *arguments)
                await self._writer.submit_one(experiment.id, deciding.APPLY_ANALYSIS, analysis)
                if entry.last_commit is commit:
                    return  # it was deleted or changed, or evicted from the catalog
                await asyncio.sleep(max(LEAST_REST, REST_SHARE * (time.monotonic() - started)))
        except Refusal:
            await asyncio.sleep(FAILURE_REST)  # upkeep brings it back
        except Exception:
            log.exception("could not assess experiment %s", experiment.id)
            await asyncio.sleep(FAILURE_REST)
        finally:
            del self._working[experiment.uid]
