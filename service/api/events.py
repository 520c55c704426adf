"""Events from systems that know only the unit."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field, SkipValidation, ValidationError

from pfws_engine.hosting import Name, Spec
from service import access, limits
from service.api import problems
from service.api.assignments import json_reply
from service.api.fields import Id, Reward, Unit
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import EventResult, EventResults, ProblemDetails
from service.errors import Forbidden, NotFound, Refusal
from service.experiments import events
from service.storage import subscriptions
from service.storage.encoding import Repertoire
from service.telemetry import metrics

router = APIRouter(tags=["Feedback"], route_class=GuardedRoute)


class Event(Spec):
    """Something that a unit did."""

    unit: Unit
    metric: Name
    value: Reward = 1.0
    event_id: Id | None = Field(default=None, description="It makes a retry safe.")
    at: Annotated[datetime, Field(strict=False)] | None = Field(
        default=None, description="When it happened: ISO 8601 or Unix time. UTC without an offset."
    )
    arm: Name | None = Field(default=None, description="Where each arm has its own reward.")


class EventBatch(Spec):
    # Validated one by one, so that a bad event fails alone.
    events: list[SkipValidation[Event]] = Field(max_length=limits.MAX_BATCH)
    teams: list[Annotated[str, Field(pattern=f"^{access.TEAM_PATTERN}$")]] = Field(
        default=[],
        max_length=limits.MAX_TEAMS,
        fail_fast=True,
        description="For a key with no team: the teams whose experiments may get these events.",
    )


@router.post("/events", response_model=EventResults, **guarded("client", errors=(413, 422)))
async def send_events(batch: EventBatch, request: Request) -> Response:
    """Each event goes to every experiment that uses its metric. It never enrols anyone."""
    runtime, own_team = runtime_of(request), caller_of(request).team
    if own_team is not None and set(batch.teams) - {own_team}:
        raise Forbidden("forbidden", f"this key sends events to the team {own_team!r} only")
    teams = {None, *batch.teams} if own_team is None else {own_team}
    results, by_metric = _parse(batch, runtime.repertoire)

    routed: defaultdict[str, dict[int, events.Event]] = defaultdict(dict)
    for metric, experiment_id in await runtime.database.read(subscriptions.listeners, [*by_metric]):
        if access.team_of(experiment_id) in teams:
            routed[experiment_id] |= by_metric[metric]
        elif own_team is None:
            for place in by_metric[metric]:
                _result(results, place).ignored[experiment_id] = "other_team"

    outcomes = await runtime.writer.submit_to_each(events.TAKE, routed)
    for (experiment_id, place), outcome in outcomes.items():
        _note(_result(results, place), experiment_id, outcome)
    return json_reply(EventResults(results=results))


def _parse(
    batch: EventBatch, repertoire: Repertoire
) -> tuple[list[EventResult | ProblemDetails], dict[str, dict[int, events.Event]]]:
    """A result for each event to fill in, and the valid events by metric and place."""
    results: list[EventResult | ProblemDetails] = []
    by_metric: defaultdict[str, dict[int, events.Event]] = defaultdict(dict)
    for place, item in enumerate(batch.events):
        try:
            sent = Event.model_validate(item)
            repertoire.require(sent.metric, "the metric")
        except (ValidationError, Refusal) as error:
            refusal = (
                error if isinstance(error, Refusal) else problems.invalid_request(error.errors())
            )
            results.append(problems.details_of(refusal))
            continue
        at = None if sent.at is None else sent.at.replace(tzinfo=sent.at.tzinfo or UTC).timestamp()
        event = events.Event(sent.unit, sent.metric, sent.value, sent.event_id, at, sent.arm)
        by_metric[sent.metric][place] = event
        results.append(EventResult(counted=[], ignored={}, refused={}))
    return results, by_metric


def _result(results: list[EventResult | ProblemDetails], place: int) -> EventResult:
    result = results[place]
    assert isinstance(result, EventResult), "only valid events are routed"
    return result


def _note(result: EventResult, experiment_id: str, outcome: events.Fate | Refusal) -> None:
    if isinstance(outcome, NotFound):
        return  # deleted in the meantime
    if isinstance(outcome, Refusal):
        result.refused[experiment_id], label = problems.details_of(outcome), "refused"
    elif outcome == "counted":
        result.counted.append(experiment_id)
        label = "counted"
    else:
        result.ignored[experiment_id], label = outcome, "ignored"
    metrics.EVENTS.labels(label).inc()
