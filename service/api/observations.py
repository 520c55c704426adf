"""Exporting and importing rewards as CSV."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from service import limits
from service.api.experiments import ExperimentId
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.api.replies import Concern, ImportReceipt
from service.experiments import importing
from service.experiments.warnings import overlap_warnings
from service.storage import experiments, rounds
from service.tabular import observations

EXPORT_PAGE_REWARDS = 2_000
LONG_FILE = 100_000  # bytes
ASSESSMENT_WAIT = 10.0  # seconds
CSV = {"text/csv": {"schema": {"type": "string"}, "example": "event_id,arm,reward\n17,news,0.4\n"}}

router = APIRouter(prefix="/experiments", tags=["Observations"], route_class=GuardedRoute)
_export = guarded("reader", errors=(404, 422))
_export["responses"][200] = {"content": CSV}


@router.get("/{id}/observations", response_class=StreamingResponse, **_export)
async def export_observations(id: ExperimentId, request: Request) -> StreamingResponse:
    """Every counted reward, as `event_id,arm,reward,at`. It can be imported again."""
    runtime = runtime_of(request)
    experiment, record = await runtime.catalog.current(id)
    size = max(int(EXPORT_PAGE_REWARDS / experiment.problem.action_size), 1)

    def page(connection: Connection, after: str) -> tuple[str, str]:
        found = rounds.page(connection, record.uid, after, size)
        return observations.render(found), found[-1].id if found else ""

    async def pages(text: str, after: str) -> AsyncIterator[str]:
        yield observations.HEADER
        while after:
            yield text
            text, after = await runtime.database.read(page, after)
        found = await runtime.database.read(experiments.find, id)
        if found is None or found.uid != record.uid:
            # The status is already sent, so only breaking the connection can tell the client.
            raise RuntimeError(f"{id} was deleted during its export")

    first = await runtime.database.read(page, "")  # while a failure can still set the status
    disposition = {"Content-Disposition": f'attachment; filename="{id}.csv"'}
    return StreamingResponse(pages(*first), media_type="text/csv", headers=disposition)


@router.post(
    "/{id}/observations",
    **guarded(
        errors=(404, 409, 413, 422),
        body_limit=limits.MAX_IMPORT_BYTES,
        openapi={"requestBody": {"required": True, "content": CSV}},
    ),
)
async def import_observations(
    id: ExperimentId, layout: Annotated[observations.Layout, Query()], request: Request
) -> ImportReceipt:
    """Count a file of rewards, all of it or none. Importing it again counts nothing twice."""
    runtime = runtime_of(request)
    experiment, _ = await runtime.catalog.current(id)
    entry = await runtime.catalog.get(id)
    data = await request.body()
    reports, repeats = await runtime.preparations.run_if(
        len(data) > LONG_FILE, observations.parse, data, layout, experiment.problem.names
    )
    observations.require_storable(reports, runtime.repertoire)
    imported = await runtime.writer.submit_one(id, importing.TAKE_FILE, reports)
    receipt = imported.receipt
    return ImportReceipt(
        status=await runtime.analyst.status_once_assessed(entry, ASSESSMENT_WAIT) or receipt.status,
        accepted=receipt.accepted,
        duplicates=receipt.duplicates + repeats,
        ignored=receipt.ignored,
        overlap=imported.overlap,
        warnings=[Concern.model_validate(one) for one in overlap_warnings(imported.overlap)],
    )
