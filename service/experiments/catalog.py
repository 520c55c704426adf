"""A cache of prepared definitions. They never change, but an id may be deleted and reused."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from pydantic_core import to_json

from pfws_engine import Problem
from service.compute import ProcessPool
from service.errors import unknown_experiment
from service.experiments.definition import ExperimentDefinition, prepare_stored
from service.storage import experiments as stored
from service.storage.database import Database

LIGHT_WORK = 25_000  # array entries: a step of about a millisecond, which may run under the lock
PAPER_SAMPLER_COST = 30
LONG_DEFINITION = 8_000  # characters
CACHED_CHARACTERS = 16_000_000
LEAST_CACHED_SIZE = 2_000


class Experiment:
    """An experiment's fixed part, and the last record of it that this process committed."""

    def __init__(self, uid: str, definition: ExperimentDefinition, problem: Problem) -> None:
        self.uid, self.id = uid, str(definition.id)
        self.definition, self.problem = definition, problem
        self.record: stored.Record | None = None
        self.committed_at = 0.0
        self.last_demand = 1  # assignments in the last commit that had any
        cost = PAPER_SAMPLER_COST if definition.sampler == "pfws_paper" else 1
        self.is_light = cost * problem.structure.step_work <= LIGHT_WORK
        window = definition.window
        self.lifetime = window.seconds if window else definition.assignment_ttl_seconds
        self._payloads = {a.name: a.payload for a in definition.arms if a.payload is not None}
        self._rng = np.random.default_rng()

    @cached_property
    def assignment_bytes(self) -> int:
        """Of the names and payloads in its largest action."""
        names = self.problem.names
        sizes = np.array([len(to_json([name, self.payloads([name])])) for name in names], float)
        return int(sizes @ self.problem.exploration.best(sizes))

    def payloads(self, action: Iterable[str]) -> dict[str, Any]:
        payloads = self._payloads
        return {name: payloads[name] for name in action if name in payloads} if payloads else {}

    def rng(self, issued: int) -> np.random.Generator:
        seed = self.definition.seed
        return self._rng if seed is None else np.random.default_rng([seed, issued])


class Catalog:
    def __init__(self, database: Database, pool: ProcessPool) -> None:
        self._database, self._pool = database, pool
        self._cached: OrderedDict[str, tuple[Experiment, int]] = OrderedDict()
        self._size = 0
        self._loading: dict[str, asyncio.Task[Experiment]] = {}

    async def get(self, experiment_id: str) -> Experiment:
        """It may be outdated: compare its uid with the row's, and `forget` it if they differ."""
        if entry := self._cached.get(experiment_id):
            self._cached.move_to_end(experiment_id)
            return entry[0]
        if experiment_id not in self._loading:
            self._loading[experiment_id] = asyncio.create_task(self._load(experiment_id))
        return await asyncio.shield(self._loading[experiment_id])

    async def current(self, experiment_id: str) -> tuple[Experiment, stored.Record]:
        """The experiment as it was last committed, by any replica."""
        while record := await self._database.read(stored.find, experiment_id):
            experiment = await self.get(experiment_id)
            if experiment.uid == record.uid:
                return experiment, record
            self.forget(experiment_id)
        raise unknown_experiment(experiment_id)

    async def prepare(self, text: str) -> tuple[ExperimentDefinition, Problem]:
        return await self._pool.run_if(len(text) > LONG_DEFINITION, prepare_stored, text)

    def keep(self, experiment: Experiment, text: str) -> None:
        self.forget(experiment.id)
        size = max(len(text), LEAST_CACHED_SIZE)
        self._cached[experiment.id] = experiment, size
        self._size += size
        while self._size > CACHED_CHARACTERS:
            self.forget(next(iter(self._cached)))

    def forget(self, experiment_id: str) -> None:
        if entry := self._cached.pop(experiment_id, None):
            self._size -= entry[1]

    async def _load(self, experiment_id: str) -> Experiment:
        try:
            found = await self._database.read(stored.find_definition, experiment_id)
            if found is None:
                raise unknown_experiment(experiment_id)
            uid, text = found
            experiment = Experiment(uid, *await self.prepare(text))
            self.keep(experiment, text)
            return experiment
        finally:
            del self._loading[experiment_id]
