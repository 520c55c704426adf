"""Assesses and plans large experiments in other processes, outside the lock.

Meanwhile their requests deal from the last plan, so no search ever holds one up.
"""

import asyncio
import logging
import time
from dataclasses import replace

import numpy as np

from pfws_engine import Problem, State
from pfws_engine.loop import Step, step
from service.compute import ProcessPool
from service.errors import Refusal
from service.experiments import judging
from service.experiments.catalog import Experiment
from service.experiments.ledger import Ledger
from service.experiments.writer import Writer
from service.storage.experiments import Judgement, Status

LEAST_REST = 0.01  # seconds between two steps of one experiment
REST_SHARE = 0.5  # of the last step's time, so that a busy experiment leaves the pool some room
FAILURE_REST = 1.0
log = logging.getLogger(__name__)


class Analyst:
    def __init__(self, writer: Writer, pool: ProcessPool) -> None:
        self._writer, self._pool = writer, pool
        self._working: dict[str, asyncio.Task[None]] = {}

    def notice(self, experiment: Experiment) -> None:
        """Call after each commit."""
        if (
            not experiment.is_light
            and experiment.uid not in self._working
            and _has_work(experiment)
        ):
            self._working[experiment.uid] = asyncio.create_task(self._work(experiment))

    async def status_once_assessed(self, experiment: Experiment, seconds: float) -> Status | None:
        """Wait, for at most so long, until the rewards committed so far have been assessed."""
        deadline, committed = time.monotonic() + seconds, experiment.record
        rewards = 0 if committed is None else judging.reward_count(committed.state)
        while (record := experiment.record) and experiment.uid in self._working:
            if record.judgement.rewards >= rewards or time.monotonic() > deadline:
                break
            await asyncio.sleep(LEAST_REST)
        return None if record is None else record.status

    async def close(self) -> None:
        for task in self._working.values():
            task.cancel()
        await asyncio.gather(*self._working.values(), return_exceptions=True)

    async def _work(self, experiment: Experiment) -> None:
        issued = None
        try:
            while (record := experiment.record) and _has_work(experiment):
                state, started = record.state, time.monotonic()
                # Plan for as many assignments as were wanted while the last plan was awaited.
                demand = max(state.issued - (issued or state.issued), experiment.last_demand)
                issued = state.issued
                rng = experiment.rng(state.issued).spawn(1)[0]
                result = await self._pool.run(
                    _analyse, experiment.problem, state, rng, demand, experiment.committed_at
                )
                await self._writer.submit_one(experiment.id, _apply, (experiment.uid, *result))
                if experiment.record is record:
                    return  # it was deleted, or evicted from the catalog
                await asyncio.sleep(max(LEAST_REST, REST_SHARE * (time.monotonic() - started)))
        except Refusal:
            await asyncio.sleep(FAILURE_REST)  # upkeep brings it back
        except Exception:
            log.exception("could not assess experiment %s", experiment.id)
            await asyncio.sleep(FAILURE_REST)
        finally:
            del self._working[experiment.uid]


def _has_work(experiment: Experiment) -> bool:
    record = experiment.record
    return record is not None and (
        judging.is_stale(record)
        or (record.status == "running" and record.state.deck.remaining <= 0)
    )


def _analyse(
    problem: Problem, state: State, rng: np.random.Generator, demand: int, at: float
) -> tuple[Step, Judgement]:
    result = step(problem, state, rng, demand)
    return result, judging.judgement_of(problem, state, result.assessment, at)


def _apply(ledger: Ledger, results: list[tuple[str, Step, Judgement]]) -> list[None]:
    record = ledger.record
    for uid, result, judgement in results:
        if uid != record.uid or not judging.is_open(record):
            continue
        if record.state.deck.remaining > 0:  # another replica was quicker
            result = replace(result, deck=None)
        record.state = result.applied_to(record.state)
        if judgement.rewards >= record.judgement.rewards:
            judging.adopt(ledger, judgement)
        judging.review(ledger)
    return [None] * len(results)
