"""OpenFeature remote evaluation (OFREP): an experiment is a flag whose value is the action."""

import hashlib
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from service import errors, limits
from service.api import problems
from service.api.assignments import serve_one
from service.api.experiments import ExperimentId
from service.api.fields import Unit
from service.api.guard import GuardedRoute, Handler, guarded
from service.api.replies import Payloads, ProblemDetails
from service.experiments.enrolment.assigning import Arrival
from service.experiments.model.status import Status

# Never DISABLED, at which the Go provider discards the value for the caller's default.
Reason = Literal["SPLIT", "STATIC"]
ErrorCode = Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND"]
LONGEST_VARIANT = 200


class Context(BaseModel):
    """Any other field is an attribute, for the experiments that declare it."""

    model_config = ConfigDict(strict=True, extra="allow")

    targetingKey: Unit = Field(description="The unit. Send feedback by the same `unit`.")
    pfws_exclude: list[str] | None = Field(
        default=None,
        max_length=limits.MAX_EXCLUDED,
        fail_fast=True,
        description="Arms that cannot be shown. Unknown names are ignored: flags share a context.",
    )


class EvaluationRequest(BaseModel):
    context: Context


class FlagValue(BaseModel):
    action: list[str]
    payloads: Payloads


class Metadata(BaseModel):
    status: Status
    assignment_id: str | None = Field(exclude_if=lambda value: value is None, default=None)


class Evaluation(BaseModel):
    key: str
    value: FlagValue
    variant: str
    reason: Reason = Field(description="`SPLIT` for an assignment, and otherwise `STATIC`.")
    metadata: Metadata


class EvaluationFailure(BaseModel):
    key: str
    errorCode: ErrorCode
    errorDetails: str


class EvaluationProblem(ProblemDetails):
    errorDetails: str = Field(description="The same as `detail`, by OFREP's name.")


class OfrepRoute(GuardedRoute):
    """OFREP has its own shapes for 400, 404 and 500, and its clients know neither 415 nor 422."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def translate(request: Request) -> Response:
            try:
                return await handle(request)
            except ClientDisconnect:
                raise
            except Exception as error:
                return _failure(request, error)

        return translate


def _failure(request: Request, error: Exception) -> Response:
    refusal = problems.as_refusal(error) or problems.logged_failure(request.scope, error)
    problem = problems.details_of(refusal)
    if problem.status >= 500:
        return problems.respond(EvaluationProblem(**dict(problem), errorDetails=problem.detail))
    if problem.status not in (404, 415, 422):
        return problems.respond(problem)
    failure = EvaluationFailure(
        key=request.path_params["id"],
        errorCode=_error_code(error, refusal),
        errorDetails=problem.detail,
    )
    status = 404 if problem.status == 404 else 400
    return Response(failure.model_dump_json(), status, media_type="application/json")


def _error_code(error: Exception, refusal: errors.Refusal) -> ErrorCode:
    if isinstance(refusal, errors.NotFound):
        return "FLAG_NOT_FOUND"
    if refusal.code != "invalid_request" or not isinstance(error, RequestValidationError):
        return "PARSE_ERROR"
    first = error.errors()[0]
    is_missing = first["type"] == "missing" or first["input"] in (None, "")
    is_of_key = "pfws_exclude" not in first["loc"]
    return "TARGETING_KEY_MISSING" if is_missing and is_of_key else "INVALID_CONTEXT"


router = APIRouter(prefix="/ofrep/v1", tags=["OpenFeature"], route_class=OfrepRoute)
_evaluation = guarded("client", errors=(413,))
_evaluation["responses"] |= {
    400: {"model": EvaluationFailure, "description": "The context is missing or invalid."},
    404: {"model": EvaluationFailure, "description": "No such experiment."},
}
for _status in (500, 503):
    _evaluation["responses"][_status]["content"] = {
        problems.MEDIA_TYPE: {"schema": EvaluationProblem.model_json_schema()}
    }


@router.post("/evaluate/flags/{id}", **_evaluation)
async def evaluate_flag(id: ExperimentId, body: EvaluationRequest, request: Request) -> Evaluation:
    """Like `/next` with `targetingKey` as the unit. Read the flag as an object."""
    unit, exclude = body.context.targetingKey, frozenset(body.context.pfws_exclude or ())
    arrival = Arrival(unit, exclude, body.context.model_extra, is_shared=True)
    served = await serve_one(request, id, arrival)
    metadata = Metadata(status=served.status, assignment_id=served.assignment_id)
    reason: Reason = "STATIC" if served.assignment_id is None else "SPLIT"
    variant = "+".join(sorted(served.action))
    if len(variant) > LONGEST_VARIANT:
        variant = hashlib.sha256(variant.encode()).hexdigest()[:16]
    value = FlagValue(
        action=list(served.action), payloads=served.experiment.payloads(served.action)
    )
    return Evaluation(key=id, value=value, variant=variant, reason=reason, metadata=metadata)
