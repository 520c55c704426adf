"""Importing rewards as CSV."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from service import limits
from service.api.experiments import ExperimentId
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import Concern, ImportReceipt
from service.experiments.outcomes import importing
from service.tabular import observations
from service.tabular.layout import Layout

LONG_FILE = 100_000  # bytes
CSV_BODY = {"required": True, "content": {"text/csv": {"schema": {"type": "string"}}}}

router = APIRouter(prefix="/experiments", tags=["Observations"], route_class=GuardedRoute)


@router.post(
    "/{id}/observations",
    **guarded(
        errors=(404, 409, 413, 422),
        body_limit=limits.MAX_IMPORT_BYTES,
        openapi={"requestBody": CSV_BODY},
    ),
)
async def import_observations(
    id: ExperimentId, layout: Annotated[Layout, Query()], request: Request
) -> ImportReceipt:
    """Count a file of rewards, all of it or none. Importing it again counts nothing twice."""
    runtime = runtime_of(request)
    experiment, _ = await runtime.catalog.current(id)
    data = await request.body()
    arms, has_actions = experiment.problem.names, not experiment.reward.is_per_arm
    entries, reading = await runtime.preparations.run_if(
        len(data) > LONG_FILE, observations.parse, data, layout, arms, has_actions
    )
    observations.require_storable(entries, runtime.repertoire)
    imported, _ = await runtime.updates.submit(
        id, importing.TAKE_FILE, (entries, caller_of(request).actor)
    )
    receipt = imported.receipt
    await runtime.analyst.await_assessment(id, [receipt])
    warnings = imported.warnings(is_later_part=layout.first_line > 1)
    return ImportReceipt(
        status=receipt.status,
        accepted=receipt.accepted,
        duplicates=receipt.duplicates + reading.repeats,
        ignored=receipt.ignored,
        overlap=imported.overlap,
        warnings=[Concern.model_validate(one) for one in warnings],
        columns=reading.columns,
    )
