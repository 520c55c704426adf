"""OpenFeature remote evaluation (OFREP): an experiment is a flag whose value is the action."""

import hashlib
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field

from service import errors
from service.api import problems
from service.api.assignments import serve_one
from service.api.experiments import ExperimentId
from service.api.fields import Unit
from service.api.guard import GuardedRoute, Handler, guarded
from service.api.replies import Payloads
from service.experiments.status import Status

Reason = Literal["SPLIT", "STATIC", "DISABLED"]
LONGEST_VARIANT = 200


class Context(BaseModel):
    model_config = ConfigDict(strict=True)

    targetingKey: Unit = Field(description="The unit. Send feedback by the same `unit`.")


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"context": {"targetingKey": "u1"}}]})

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
    reason: Reason = Field(
        description="`SPLIT` if assigned, `STATIC` once decided, else `DISABLED`."
    )
    metadata: Metadata


class EvaluationFailure(BaseModel):
    key: str
    errorCode: Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND"]
    errorDetails: str


class OfrepRoute(GuardedRoute):
    """OFREP has its own shape for 400 and 404, and its clients do not know 422."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def translate(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                refusal = problems.as_refusal(error)
                if not isinstance(refusal, errors.NotFound | errors.Invalid):
                    raise
                failure = EvaluationFailure.model_validate(
                    {
                        "key": request.path_params["id"],
                        "errorCode": _error_code(error, refusal),
                        "errorDetails": problems.details_of(refusal).detail,
                    }
                )
                status = 404 if isinstance(refusal, errors.NotFound) else 400
                return Response(failure.model_dump_json(), status, media_type="application/json")

        return translate


def _error_code(error: Exception, refusal: errors.Refusal) -> str:
    if isinstance(refusal, errors.NotFound):
        return "FLAG_NOT_FOUND"
    if refusal.code == "invalid_json" or not isinstance(error, RequestValidationError):
        return "PARSE_ERROR"
    first = error.errors()[0]
    is_missing = first["type"] == "missing" or first["input"] in (None, "")
    return "TARGETING_KEY_MISSING" if is_missing else "INVALID_CONTEXT"


router = APIRouter(prefix="/ofrep/v1", tags=["OpenFeature"], route_class=OfrepRoute)
_evaluation = guarded("client", errors=(413,))
_evaluation["responses"] |= {
    400: {"model": EvaluationFailure, "description": "The context is missing or invalid."},
    404: {"model": EvaluationFailure, "description": "No such experiment."},
}


@router.post("/evaluate/flags/{id}", **_evaluation)
async def evaluate_flag(id: ExperimentId, body: EvaluationRequest, request: Request) -> Evaluation:
    """Like `/next` with `targetingKey` as the unit. Read the flag as an object."""
    served = await serve_one(request, id, body.context.targetingKey)
    metadata = Metadata(status=served.status, assignment_id=served.assignment_id)
    reason: Reason = "STATIC" if served.is_decision else "DISABLED"
    if served.assignment_id is not None:
        reason = "SPLIT"
    variant = "+".join(sorted(served.action))
    if len(variant) > LONGEST_VARIANT:
        variant = hashlib.sha256(variant.encode()).hexdigest()[:16]
    value = FlagValue(
        action=list(served.action), payloads=served.experiment.payloads(served.action)
    )
    return Evaluation(key=id, value=value, variant=variant, reason=reason, metadata=metadata)
