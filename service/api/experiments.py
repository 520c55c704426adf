"""Defining, reading and managing experiments."""

import asyncio
import time
from typing import Annotated, Self

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from service import limits
from service.api import views
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import Counts, ExperimentPage, History
from service.api.views import ExperimentView
from service.errors import Forbidden, Unavailable
from service.experiments import folding
from service.experiments.lifecycle import controls
from service.experiments.lifecycle.accepting import ACCEPT, Acceptance
from service.experiments.model.definition import ID_PATTERN, Amendment, ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.news import News
from service.experiments.model.record import Record
from service.experiments.model.status import Status
from service.experiments.results.history import latest_point
from service.experiments.use_case import Item, Update
from service.experiments.workspace import Workspace
from service.runtime import registry
from service.storage import history, listing

MOST_POINTS = 200
MOST_ALLOCATIONS = 40_000  # points times arms
LONG_VIEW = 1_000  # arms

ExperimentId = Annotated[str, Path(description="The experiment's id.")]
router = APIRouter(prefix="/experiments", tags=["Experiments"], route_class=GuardedRoute)


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    q: str = Field(
        "",
        max_length=limits.MAX_SEARCH_LENGTH,
        description="Words that the id or description must have, in any case and with any accents.",
    )
    status: Status | None = None
    warnings: bool | None = Field(None, description="Only those with warnings, or with none.")
    only: listing.Trouble | None = Field(None, description="Only those that are in this state.")
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)
    cursor: str | None = Field(None, pattern=ID_PATTERN, description="A page's `next_cursor`.")
    before: str | None = Field(None, pattern=ID_PATTERN, description="A page's `previous_cursor`.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.cursor is not None and self.before is not None:
            raise ValueError("give cursor or before, and not both")
        return self


_creation = guarded(errors=(404, 409, 413, 422))
_creation["responses"][200] = {"model": ExperimentView, "description": "It exists, as defined."}


@router.post("", status_code=201, **_creation)
async def create_experiment(
    definition: ExperimentDefinition, request: Request, response: Response
) -> ExperimentView:
    """Define an experiment. Sending the same definition again changes nothing."""
    prefix = caller_of(request).prefix
    experiment_id = definition.id or registry.new_id(prefix)
    if not experiment_id.startswith(prefix):
        raise Forbidden(
            "forbidden", f"this key's experiments must have ids that start with {prefix!r}"
        )
    definition = definition.model_copy(update={"id": experiment_id})
    runtime = runtime_of(request)
    runtime.repertoire.require(definition.model_dump_json(), "the definition")
    work = await runtime.registry.create(definition, runtime.secret, caller_of(request).actor)
    if work is None:
        response.status_code = 200
    response.headers["Location"] = f"/experiments/{experiment_id}"
    return await view_after(experiment_id, work, request)


@router.get("", **guarded("reader", errors=(422,)))
async def list_experiments(query: Annotated[Listing, Query()], request: Request) -> ExperimentPage:
    """In the order of their ids."""
    wanted = listing.Wanted(
        caller_of(request).prefix, query.q, query.status, query.warnings, query.only
    )
    found = await runtime_of(request).database.read(
        listing.page, wanted, query.cursor, query.before, query.limit
    )
    return ExperimentPage(
        experiments=[views.summary_of(summary) for summary in found.summaries],
        damaged=found.damaged,
        offset=found.offset,
        next_cursor=found.next_after,
        previous_cursor=found.previous_before,
        counts=Counts(all=found.by_status.total(), warnings=found.with_warnings, **found.by_status),
    )


@router.get("/{id}", **guarded("reader", errors=(404, 422)))
async def get_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """The answer so far, the evidence for it, and each arm's estimate."""
    return await _view(*await runtime_of(request).catalog.with_journal(id), request)


@router.get("/{id}/history", **guarded("reader", errors=(404, 422)))
async def get_history(id: ExperimentId, request: Request) -> History:
    """Evidence, shares, means and lifts over time: 200 points, or fewer for over 200 arms."""
    runtime = runtime_of(request)
    experiment, folded, journal = await runtime.catalog.with_journal(id)
    record = await asyncio.to_thread(folding.up_to_date, experiment, folded, journal, time.time())
    most = min(MOST_POINTS, MOST_ALLOCATIONS // experiment.problem.size)
    points = await runtime.database.read(history.thinned, record.uid, most - 1)
    if record.assessment.rounds > folded.charted_rounds:
        points.append(await asyncio.to_thread(latest_point, experiment, record))
    return views.history_of(experiment.problem, points)


@router.patch("/{id}", **guarded(errors=(404, 409, 413, 422)))
async def amend_experiment(
    id: ExperimentId, amendment: Amendment, request: Request
) -> ExperimentView:
    """Change its settings or tolerance, or add metrics. That can restart an ended one."""
    runtime, by = runtime_of(request), caller_of(request).actor
    runtime.repertoire.require(amendment.model_dump_json(), "the amendment")
    if (done := await runtime.editor.change(id, amendment, by)) is not None:
        return await view_after(id, done.work, request)
    return await _change(id, controls.AMEND, (amendment, by), request)


@router.post("/{id}/pause", **guarded(errors=(404, 409, 413, 422)))
async def pause_experiment(
    id: ExperimentId, request: Request, pause: controls.Pause | None = None
) -> ExperimentView:
    """Serve the baseline, or else the leader, and decide nothing. A long one voids windows."""
    wanted = pause or controls.Pause()
    return await _change(id, controls.PAUSE, (wanted, caller_of(request).actor), request)


@router.post("/{id}/resume", **guarded(errors=(404, 409, 413, 422)))
async def resume_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """Go on after a pause."""
    return await _change(id, controls.RESUME, caller_of(request).actor, request)


@router.post("/{id}/stop", **guarded(errors=(404, 409, 413, 422)))
async def stop_experiment(id: ExperimentId, request: Request) -> ExperimentView:
    """End it for good, as `inconclusive`."""
    return await _change(id, controls.STOP, caller_of(request).actor, request)


@router.post("/{id}/accept", **guarded(errors=(404, 409, 413, 422)))
async def accept_warnings(
    id: ExperimentId, acceptance: Acceptance, request: Request
) -> ExperimentView:
    """Let it decide in spite of these warnings, as `conditional`. It works after a hold ends it.

    It takes the code of any warning that can hold, and `guardrail_unknown`. An experiment that
    ended while held starts again once no other code holds it, and decides unless later rewards have
    changed the evidence. One that is decided or was stopped by hand gives `experiment_ended`,
    unless the codes were accepted already.
    """
    return await _change(id, ACCEPT, (acceptance, caller_of(request).actor), request)


@router.delete("/{id}", status_code=204, **guarded(errors=(404, 422)))
async def delete_experiment(id: ExperimentId, request: Request) -> None:
    """Delete it, with all its rounds. The id can then be used again."""
    await runtime_of(request).registry.delete(id, caller_of(request).actor)
    runtime_of(request).purger.notice_deletion()


async def view_after(
    experiment_id: str, work: Workspace | None, request: Request
) -> ExperimentView:
    """After a commit it needs no database, whose failure would pass for a refusal of the change."""
    if work is None or not isinstance(work.record, Record):
        return await get_experiment(experiment_id, request)
    return await _view(work.experiment, work.record, [], request)


async def _change(
    experiment_id: str, use_case: Update[Item, None], item: Item, request: Request
) -> ExperimentView:
    _, done = await runtime_of(request).updates.submit(experiment_id, use_case, item)
    return await view_after(experiment_id, done.work, request)


async def _view(
    experiment: Experiment, record: Record, journal: list[News], request: Request
) -> ExperimentView:
    arguments, is_long = (
        (experiment, record, journal, time.time()),
        experiment.problem.size > LONG_VIEW,
    )
    try:
        view = await runtime_of(request).preparations.run_if(is_long, views.view_of, *arguments)
    except Unavailable:
        if request.method == "GET":
            raise
        view = await asyncio.to_thread(views.view_of, *arguments)
    if caller_of(request).role == "admin":
        view.salt = experiment.conventions.salt
    return view
