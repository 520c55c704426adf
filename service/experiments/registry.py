"""Creating and deleting experiments."""

import json
import secrets

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from pfws_engine import Assessment, State, assess, start
from service.errors import Conflict, NotFound, unknown_experiment
from service.experiments import judging
from service.experiments.catalog import Catalog, Experiment
from service.experiments.definition import ExperimentDefinition
from service.storage import experiments, rounds
from service.storage.database import Database
from service.storage.dialects import dialect_of

PURGED_AT_ONCE = 2_000


class Registry:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog

    async def create(self, definition: ExperimentDefinition) -> bool:
        """Returns False if the same experiment exists already."""
        text = definition.model_dump_json(exclude_none=True)
        experiment = Experiment(secrets.token_urlsafe(9), *await self._catalog.prepare(text))
        state = start(experiment.problem)
        assessment = assess(experiment.problem, state)
        while True:
            try:
                await self._database.write(_insert, experiment, state, assessment, text)
            except IntegrityError:
                try:
                    existing, record = await self._catalog.current(experiment.id)
                except NotFound:
                    continue  # deleted in the meantime
                _require_same(definition, existing.definition, as_amended(existing, record))
                return False
            self._catalog.keep(experiment, text)
            return True

    async def delete(self, experiment_id: str) -> None:
        uid = await self._database.write(experiments.remove, experiment_id)
        self._catalog.forget(experiment_id)
        if uid is None:
            raise unknown_experiment(experiment_id)
        await self._purge(uid)

    async def finish_deletions(self) -> None:
        """Purge what a replica left when it stopped in the middle of a deletion."""
        for uid in await self._database.read(experiments.unpurged):
            await self._purge(uid)

    async def _purge(self, uid: str) -> None:
        # In short transactions, so that other experiments' requests get their turns.
        while await self._database.write(rounds.purge, uid, PURGED_AT_ONCE):
            pass
        await self._database.write(experiments.finish_purge, uid)


def new_id(prefix: str) -> str:
    return f"{prefix}x{secrets.token_hex(6)}"


def as_amended(experiment: Experiment, record: experiments.Summary) -> ExperimentDefinition:
    amended = {"description": record.description, "max_rounds": record.max_rounds}
    return experiment.definition.model_copy(update=amended)


def _require_same(wanted: ExperimentDefinition, *accepted: ExperimentDefinition) -> None:
    def fields(definition: ExperimentDefinition) -> dict[str, str]:
        dumped = definition.model_dump(mode="json")
        return {name: json.dumps(value, sort_keys=True) for name, value in dumped.items()}

    mine, theirs = fields(wanted), [fields(definition) for definition in accepted]
    if mine not in theirs:
        differing = ", ".join(name for name in mine if mine[name] != theirs[-1][name])
        raise Conflict(
            "experiment_exists",
            f"the experiment {wanted.id!r} exists with a different {differing}; choose another id,"
            " or delete it first",
        )


def _insert(
    connection: Connection, experiment: Experiment, state: State, assessment: Assessment, text: str
) -> None:
    now = dialect_of(connection).now(connection)
    record = experiments.Record(
        uid=experiment.uid,
        id=experiment.id,
        revision=experiments.new_revision(),
        status="running",
        ended_by=None,
        created_at=now,
        attention_at=None,
        next_due_at=None,
        max_rounds=experiment.definition.max_rounds,
        rounds=0,
        pending=0,
        unanswered=0,
        void=0,
        charted_rounds=0,
        description=experiment.definition.description,
        judgement=judging.judgement_of(experiment.problem, state, assessment, now),
        decided_at=None,
        state=state,
    )
    experiments.create(connection, record, text)
