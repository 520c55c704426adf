"""Events from systems that know only the unit."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import Field, SkipValidation, ValidationError, model_validator

from pfws_engine.hosting import Name, Spec
from service import limits
from service.api import problems
from service.api.bodies import json_reply
from service.api.fields import Id, Reward, Unit
from service.api.guard import GuardedRoute, caller_of, guarded, runtime_of
from service.api.replies import EventResult, EventResults, ProblemDetails
from service.errors import Forbidden, NotFound, Refusal, Unavailable
from service.experiments.model.names import TEAM_PATTERN
from service.experiments.outcomes import events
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
    age_seconds: Annotated[float, Field(ge=0, le=limits.MAX_SECONDS)] | None = Field(
        default=None, description="How long ago it happened. Unlike `at`, it needs no true clock."
    )
    arm: Name | None = Field(default=None, description="Where each arm has its own reward.")

    @model_validator(mode="after")
    def _has_one_time(self) -> Self:
        if self.at is not None and self.age_seconds is not None:
            raise ValueError("give at or age_seconds, and not both")
        return self


class EventBatch(Spec):
    # Validated one by one, so that a bad event fails alone.
    events: list[SkipValidation[Event]] = Field(max_length=limits.MAX_BATCH)
    teams: list[Annotated[str, Field(pattern=f"^{TEAM_PATTERN}$")]] = Field(
        default=[],
        max_length=limits.MAX_TEAMS,
        fail_fast=True,
        description="For a key with no team: the teams whose experiments may get these events.",
    )


@router.post("/events", response_model=EventResults, **guarded("client", errors=(413, 422)))
async def send_events(batch: EventBatch, request: Request) -> Response:
    """Each event goes to the experiments that have its metric and its unit. It enrols nobody."""
    runtime, own_team = runtime_of(request), caller_of(request).team
    if own_team is not None and set(batch.teams) - {own_team}:
        raise Forbidden("forbidden", f"this key sends events to the team {own_team!r} only")
    teams = {None, *batch.teams} if own_team is None else {own_team}
    parsed = [_parsed(item, runtime.repertoire) for item in batch.events]
    valid = {place: event for place, event in enumerate(parsed) if isinstance(event, events.Event)}
    results = {place: EventResult(counted=[], ignored={}, refused={}) for place in valid}

    topics = {(event.unit, event.metric) for event in valid.values()}
    lookup = partial(subscriptions.listeners, secret=runtime.secret, topics=topics)
    try:
        listeners = await runtime.database.read(lookup)
    except Unavailable as error:  # these events are lost as surely as by a write that fails
        runtime.failures.note(error, lookup)
        raise
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, event in valid.items():
        for experiment_id in listeners[event.unit, event.metric]:
            if runtime.keyring.owner_of(experiment_id) in teams:
                places[experiment_id].append(place)
            elif own_team is None:
                results[place].ignored[experiment_id] = "other_team"

    routed = {id: [valid[place] for place in own] for id, own in places.items()}
    for id, outcomes in (await runtime.appends.submit_to_each(events.TAKE, routed)).items():
        for place, outcome in zip(places[id], outcomes, strict=True):
            _note(results[place], id, outcome)
    _count(results.values())
    replies = [
        results[place] if place in valid else problem for place, problem in enumerate(parsed)
    ]
    return json_reply({"results": replies})


def _parsed(item: object, repertoire: Repertoire) -> events.Event | ProblemDetails:
    try:
        sent = Event.model_validate(item)
        repertoire.require(sent.metric, "the metric")
    except ValidationError as error:
        return problems.details_of(problems.invalid_request(error.errors()))
    except Refusal as refusal:
        return problems.details_of(refusal)
    at = None if sent.at is None else sent.at.replace(tzinfo=sent.at.tzinfo or UTC).timestamp()
    return events.Event(
        sent.unit, sent.metric, sent.value, sent.event_id, at, sent.age_seconds, sent.arm
    )


def _note(
    result: EventResult, experiment_id: str, outcome: list[events.Fate | Refusal] | Refusal
) -> None:
    """An event can feed several metrics, so one experiment may both count it and refuse it."""
    if isinstance(outcome, NotFound):
        return  # its experiment has gone in the meantime
    fates = [outcome] if isinstance(outcome, Refusal) else outcome
    if "counted" in fates:
        result.counted.append(experiment_id)
    for fate in fates:
        if isinstance(fate, Refusal):
            result.refused.setdefault(experiment_id, problems.details_of(fate))
        elif fate != "counted" and "counted" not in fates:
            result.ignored.setdefault(experiment_id, fate)


def _count(results: Collection[EventResult]) -> None:
    """Many events with no taker are the sign of a sender whose units nobody knows."""
    for label, count in {
        "counted": sum([len(result.counted) for result in results]),
        "ignored": sum([len(result.ignored) for result in results]),
        "refused": sum([len(result.refused) for result in results]),
        "unmatched": sum([not (one.counted or one.ignored or one.refused) for one in results]),
    }.items():
        if count:
            metrics.EVENTS.labels(label).inc(count)
