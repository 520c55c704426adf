"""Streaming an experiment's rounds as CSV."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from service.api.experiments import ExperimentId
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.errors import Unavailable
from service.experiments import folding
from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.model.visit import BEFORE_ALL, Position, Visit
from service.experiments.results import changes
from service.runtime.process import Runtime
from service.storage import experiments, observations, visits
from service.storage.database import Database
from service.tabular import assignments, export

PAGE_REWARDS = 2_000
Place = TypeVar("Place")
Page = Callable[[Connection, Place], tuple[str, Place | None]]  # its text, and where to go on
router = APIRouter(prefix="/experiments", tags=["Observations"], route_class=GuardedRoute)


class Since(BaseModel):
    model_config = ConfigDict(extra="forbid")

    since: str | None = Field(
        None, pattern=r"^[0-9]{0,18}$", description="The last export's `Next-Cursor` header."
    )


def _csv_route(header: str) -> dict[str, Any]:
    route = guarded("reader", errors=(404, 422))
    content = {"text/csv": {"schema": {"type": "string"}, "example": header}}
    route["responses"][200] = {"content": content}
    return route | {"response_class": StreamingResponse}


@router.get("/{id}/observations", **_csv_route(export.header()))
async def export_observations(id: ExperimentId, request: Request) -> StreamingResponse:
    """Every counted reward, as `event_id,arm,reward,at`. It can be imported again."""
    runtime = runtime_of(request)
    experiment, record = await runtime.catalog.current(id)
    with_trials, size = record.intake.has_trials, _page_size(experiment)

    def outside(connection: Connection, after: observations.Place) -> tuple[str, Any]:
        found = observations.following(connection, experiment.uid, after, size)
        last = (found[-1].key, found[-1].id) if len(found) == size else None
        return export.of_observations(found, with_trials), last

    def assigned(connection: Connection, after: Position) -> tuple[str, Position | None]:
        found, last = _visits(connection, experiment, record, after, since=-1)
        return export.of_visits(found, with_trials), last

    header = export.header(not experiment.reward.is_per_arm, with_trials)
    parts = (outside, observations.START), (assigned, BEFORE_ALL)
    return await _stream(runtime.database, experiment, id, header, *parts)


@router.get("/{id}/assignments", **_csv_route(assignments.HEADER))
async def export_assignments(
    id: ExperimentId, query: Annotated[Since, Query()], request: Request
) -> StreamingResponse:
    """Who was given what, for a warehouse. The last row for an assignment wins.

    - `unit_digest`: SHA-256 of `salt:unit`, in hex. Only admins see the view's `salt`. Experiments
      from schema 0001 have none, and digests that cannot be joined. It is empty after erasing.
    - `action`, `positions`: as JSON, the arms in order, and each one's place from 1.
    - `probabilities`: as JSON, under the randomised rule, each arm's chance at the draw given any
      exclusions, or a listed action's. With a holdout, given that the unit was not in it.
    - `holdout`, `phase`: whether it was held out, and whether it came `during` the test or `after`
      the decision.
    - `status`: `pending`, `counted`, `expired`, `void`, `withdrawn` or `removed`.
    - `assigned_at`, `due_at`, `counted_at`: times in UTC.
    - `reward`, `rewards`, `metrics`: the total reward; and as JSON, each arm's, and the other
      metrics' values. A metric with its own window has no default here.
    """
    runtime, since = runtime_of(request), int(query.since or -1)
    # Read first: whatever is saved from now on has a later revision, and so comes next time.
    experiment, record = await _folded(runtime, id)

    def page(connection: Connection, after: Position) -> tuple[str, Position | None]:
        found, last = _visits(connection, experiment, record, after, since)
        return assignments.render(found, experiment.assignment_seconds), last

    name, header = f"{id}-assignments", assignments.HEADER
    response = await _stream(runtime.database, experiment, name, header, (page, BEFORE_ALL))
    response.headers["Next-Cursor"] = str(changes.cursor_of(record))
    return response


async def _folded(runtime: Runtime, experiment_id: str) -> tuple[Experiment, Record]:
    """Rows that are not yet folded would come again next time."""
    experiment, record, journal = await runtime.catalog.with_journal(experiment_id)
    with suppress(Unavailable):
        if journal:
            await runtime.updates.submit(experiment_id, folding.FOLD, None)
            return await runtime.catalog.current(experiment_id)
    return experiment, record


def _page_size(experiment: Experiment) -> int:
    return max(int(PAGE_REWARDS / experiment.problem.action_size), 1)


def _visits(
    connection: Connection, experiment: Experiment, record: Record, after: Position, since: int
) -> tuple[list[Visit], Position | None]:
    """Of one page, those that have changed `since`. An index for that would slow every commit."""
    size = _page_size(experiment)
    rows = visits.following(connection, experiment.uid, after, size)
    found = [(visits.decode(row), visits.changed_in(row)) for row in rows]
    last = found[-1][0].position if len(found) == size else None
    return changes.since(experiment, record, found, since), last


async def _stream(
    database: Database,
    experiment: Experiment,
    name: str,
    header: str,
    *parts: tuple[Page[Any], Any],
) -> StreamingResponse:
    async def pages() -> AsyncIterator[str]:
        start = header
        for page, after in parts:
            while after is not None:
                text, after = await database.read(page, after)
                yield start + text
                start = ""
        if await database.read(experiments.uid_of, experiment.id) != experiment.uid:
            # The status is already sent, so only breaking the connection can tell the client.
            raise RuntimeError(f"{experiment.id} was deleted during its export")

    rest = pages()
    first = await anext(rest)  # while a failure can still set the status

    async def whole() -> AsyncIterator[str]:
        yield first
        async for text in rest:
            yield text

    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(whole(), media_type="text/csv", headers=disposition)
