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
from service.api.bodies import body_of, json_reply, parsed_body
from service.api.fields import Id, KnownName, Reward, Unit
from service.api.guard import GuardedRoute, caller_of, guarded, require_sight, runtime_of
from service.api.replies import Receipt, Receipts
from service.errors import Refusal
from service.experiments.model.metric import WHOLE
from service.experiments.outcomes import feedback
from service.experiments.outcomes.reports import Report

FEEDBACK_BODY = body_of("Feedback")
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
        default=None,
        max_length=limits.MAX_GUARDRAILS + limits.MAX_METRICS,
        description="For metrics and guardrails, by name.",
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
            return self.rewards | {WHOLE: self.reward}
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
    runtime, body = runtime_of(request), await parsed_body(request, Feedback)
    report = _report(body, request)
    receipt, done = await runtime.appends.submit(body.experiment_id, feedback.TAKE, report)
    if not done.work.experiment.is_light:
        await runtime.analyst.keep_in_step(body.experiment_id, [receipt])
    return json_reply(receipt)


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

    runtime, routed = runtime_of(request), {id: [*own.values()] for id, own in reports.items()}
    for id, outcomes in (await runtime.appends.submit_to_each(feedback.TAKE, routed)).items():
        results.update(zip(reports[id], outcomes, strict=True))
        if len(routed) == 1:
            await runtime.analyst.keep_in_step(id, outcomes)
    replies = [
        problems.details_of(result) if isinstance(result, Refusal) else result
        for _, result in sorted(results.items())
    ]
    return json_reply({"results": replies})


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
