"""Streaming an experiment's rounds as CSV."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from service.api.experiments import ExperimentId
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.errors import unknown_experiment
from service.experiments.experiment import Experiment
from service.experiments.rounds import Round
from service.storage import experiments, rounds
from service.storage.database import Database
from service.tabular import assignments, export

PAGE_REWARDS = 2_000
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
    with_trials = record.intake.has_trials
    header = export.header(experiment.has_total_reward, with_trials)
    render = partial(export.render, with_trials=with_trials)
    return await _stream(runtime.database, experiment, id, header, render)


@router.get("/{id}/assignments", **_csv_route(assignments.HEADER))
async def export_assignments(
    id: ExperimentId, query: Annotated[Since, Query()], request: Request
) -> StreamingResponse:
    """Who was given what, for a warehouse. The last row for an assignment wins."""
    runtime = runtime_of(request)
    experiment, _ = await runtime.catalog.current(id)
    # Read first: whatever is saved from now on has a later revision, and so comes next time.
    cursor = await runtime.database.read(experiments.revision_of, experiment.uid)
    if cursor is None:
        raise unknown_experiment(id)
    since, name = int(query.since or -1), f"{id}-assignments"
    response = await _stream(
        runtime.database, experiment, name, assignments.HEADER, assignments.render, since
    )
    response.headers["Next-Cursor"] = str(cursor)
    return response


async def _stream(
    database: Database,
    experiment: Experiment,
    name: str,
    header: str,
    render: Callable[[list[Round]], str],
    since: int = -1,
) -> StreamingResponse:
    size = max(int(PAGE_REWARDS / experiment.problem.action_size), 1)

    def page(connection: Connection, after: str) -> tuple[str, str | None]:
        found, last = rounds.page(connection, experiment.uid, after, size, since)
        return render(found), last

    async def pages(text: str, after: str | None) -> AsyncIterator[str]:
        yield header + text
        while after is not None:
            text, after = await database.read(page, after)
            yield text
        if await database.read(experiments.revision_of, experiment.uid) is None:
            # The status is already sent, so only breaking the connection can tell the client.
            raise RuntimeError(f"{experiment.id} was deleted during its export")

    first = await database.read(page, "")  # while a failure can still set the status
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(pages(*first), media_type="text/csv", headers=disposition)
