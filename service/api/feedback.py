"""Reporting rewards."""

from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import (
    AfterValidator,
    Field,
    SkipValidation,
    ValidationError,
    model_validator,
)

from pfws_engine.hosting import MAX_ARMS, Name, Spec
from service import limits
from service.api import problems
from service.api.assignments import json_reply
from service.api.fields import Id, KnownName, Reward, Unit
from service.api.guard import GuardedRoute, caller_of, guarded, require_sight, runtime_of
from service.api.replies import Receipt, Receipts
from service.errors import Refusal
from service.experiments import feedback
from service.experiments.checking import Report
from service.experiments.rounds import TOTAL

FEEDBACK_BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Feedback"}}},
}
router = APIRouter(prefix="/feedback", tags=["Feedback"], route_class=GuardedRoute)


def _trimmed(event_id: str) -> str:
    if event_id != event_id.strip():
        raise ValueError("must not start or end with a space, which a CSV file would lose")
    return event_id


class Feedback(Spec):
    """Rewards of one round, named by exactly one of `assignment_id`, `unit` and `event_id`."""

    experiment_id: Id
    assignment_id: Name | None = None
    unit: Unit | None = Field(default=None, description="The first value stands.")
    event_id: Annotated[Id, AfterValidator(_trimmed)] | None = Field(
        default=None, description="Your own key for an outside observation. Needs `admin`."
    )
    rewards: dict[KnownName, Reward | None] = Field(
        default={},
        max_length=MAX_ARMS,
        fail_fast=True,
        description="For each arm. Null says that the arm was not shown.",
    )
    reward: Reward | None = Field(
        default=None, description="With `feedback: total`, for the action. Null withdraws it."
    )
    metrics: dict[Name, Reward] | None = Field(
        default=None, max_length=limits.MAX_GUARDRAILS, description="For guardrails."
    )
    action: list[Name] | None = Field(
        default=None,
        max_length=MAX_ARMS,
        fail_fast=True,
        description="With `event_id` and `reward`, the action that earned it.",
    )

    @model_validator(mode="before")
    @classmethod
    def _rewards_by_arm(cls, body: object) -> object:
        if isinstance(body, dict) and isinstance(body.get("rewards"), int | float):
            raise ValueError(
                'rewards takes a value for each arm. One for the whole action goes in "reward", and'
                ' needs an experiment with feedback: "total"'
            )
        return body

    @model_validator(mode="after")
    def _names_one_round(self) -> Self:
        if (self.assignment_id, self.unit, self.event_id).count(None) != 2:
            raise ValueError("give exactly one of assignment_id, unit and event_id")
        if not (self.by_key or self.metrics):
            raise ValueError('give "rewards": {"an arm": 1}, or with feedback total "reward": 1')
        if self.event_id is None and self.action is not None:
            raise ValueError("action is for an outside event; an assignment has its own")
        if self.event_id is not None and (self.metrics or None in self.by_key.values()):
            raise ValueError("an outside event takes neither metrics nor nulls")
        return self

    @property
    def by_key(self) -> dict[str, float | None]:
        """The rewards in either form."""
        if "reward" in self.model_fields_set:
            return self.rewards | {TOTAL: self.reward}
        return self.rewards


class FeedbackBatch(Spec):
    # Validated one by one, so that a bad item fails alone.
    items: list[SkipValidation[Feedback]] = Field(max_length=limits.MAX_BATCH)


@router.post(
    "",
    response_model=Receipt,
    **guarded(
        "client", errors=(404, 409, 413, 422), bare=True, openapi={"requestBody": FEEDBACK_BODY}
    ),
)
async def send_feedback(request: Request) -> Response:
    """Each (round, arm) counts once, so retries are safe. It is applied whole or not at all."""
    if b"json" not in request.scope["pfws.headers"].get(b"content-type", b"").lower():
        raise problems.undeclared_json()
    try:
        body = Feedback.model_validate_json(await request.body())
    except ValidationError as error:
        raise problems.invalid_request(error.errors()) from None
    writer, report = runtime_of(request).writer, _report(body, request)
    receipt = await writer.submit_one(body.experiment_id, feedback.TAKE, report)
    return json_reply(Receipt.model_validate(receipt))


@router.post("/batch", response_model=Receipts, **guarded("client", errors=(413, 422)))
async def send_feedback_batch(batch: FeedbackBatch, request: Request) -> Response:
    """Many reports, for any experiments. Each succeeds or fails alone."""
    results: dict[int, feedback.Receipt | Refusal] = {}
    reports: dict[str, dict[int, Report]] = {}
    for place, item in enumerate(batch.items):
        try:
            body = Feedback.model_validate(item)
            report = _report(body, request)
        except ValidationError as error:
            results[place] = problems.invalid_request(error.errors())
        except Refusal as refusal:
            results[place] = refusal
        else:
            reports.setdefault(body.experiment_id, {})[place] = report

    outcomes = await runtime_of(request).writer.submit_to_each(feedback.TAKE, reports)
    results |= {place: outcome for (_, place), outcome in outcomes.items()}
    replies = [
        problems.details_of(one) if isinstance(one, Refusal) else Receipt.model_validate(one)
        for _, one in sorted(results.items())
    ]
    return json_reply(Receipts(results=replies))


def _report(body: Feedback, request: Request) -> Report:
    require_sight(request, body.experiment_id)
    if body.event_id is not None:
        caller_of(request).require((), to="send outside events")
    runtime_of(request).repertoire.require(body.assignment_id or body.event_id, "the round's id")
    return Report(
        body.by_key,
        body.assignment_id or body.event_id or "",
        body.unit,
        body.event_id is not None,
        metrics=body.metrics,
        action=None if body.action is None else tuple(body.action),
    )
