"""Every error as an RFC 9457 problem."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from pfws_engine.hosting import describe_errors
from service import errors
from service.api import methods
from service.api.replies import ProblemDetails

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[errors.Refusal], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Unsupported: 415,
    errors.Invalid: 422,
    errors.Failed: 500,
    errors.Unavailable: 503,
}
HEADERS_BY_CODE = {
    "missing_key": {"WWW-Authenticate": "Bearer"},
    "invalid_key": {"WWW-Authenticate": 'Bearer error="invalid_token"'},
    "unsupported_encoding": {"Accept-Encoding": "identity"},
}
MEANINGS = {
    401: "The API key is missing, unknown or revoked.",
    403: "The key's role or team forbids this, or a foreign page sent it to an open service.",
    404: "No such experiment or assignment.",
    409: "It conflicts with what is stored.",
    413: "The body is too large.",
    415: "The body has the wrong media type or charset, or is compressed.",
    422: "The input is invalid. Nothing was stored.",
    500: "The service failed, or this experiment's stored data is damaged.",
    503: "Busy, or the database is away. Retry after `Retry-After` seconds.",
}
log = logging.getLogger(__name__)


class BodyTooLarge(HTTPException):
    """An `HTTPException`, since FastAPI lets no other kind out of reading a body."""

    def __init__(self, limit: int) -> None:
        super().__init__(413, f"the body may have at most {limit:,} bytes; send it in parts")


def details(status: int, code: str, detail: str) -> ProblemDetails:
    printable = detail.encode(errors="backslashreplace").decode()
    return ProblemDetails(
        title=HTTPStatus(status).phrase, status=status, code=code, detail=printable
    )


def details_of(refusal: errors.Refusal) -> ProblemDetails:
    status = next(STATUSES[kind] for kind in type(refusal).__mro__ if kind in STATUSES)
    return details(status, refusal.code, refusal.detail)


def headers_of(body: ProblemDetails) -> dict[str, str]:
    return {"Retry-After": "1"} if body.status == 503 else HEADERS_BY_CODE.get(body.code, {})


def respond(body: ProblemDetails, headers: dict[str, str] | None = None) -> Response:
    headers = headers_of(body) | (headers or {})
    return Response(body.model_dump_json(), body.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these error replies."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def invalid_request(found: Sequence[Mapping[str, Any]]) -> errors.Invalid:
    """From pydantic's errors."""
    if found[0]["type"] == "json_invalid":
        return errors.Invalid("invalid_json", f"the body is not JSON: {found[0]['ctx']['error']}")
    placed = [{**one, "loc": one["loc"] or ("body",)} for one in found]
    return errors.Invalid("invalid_request", describe_errors(placed))


def undeclared_json() -> errors.Unsupported:
    return errors.Unsupported(
        "unsupported_media_type", "send the body with Content-Type: application/json"
    )


def logged_failure(scope: Scope, error: Exception) -> errors.Failed:
    """The last resort, for an error that is no refusal."""
    log.error("a request failed", exc_info=error, extra={"request_id": scope["pfws.request_id"]})
    return errors.Failed(
        "internal_error", "the service failed; its log has the cause under this X-Request-ID"
    )


def as_refusal(error: Exception) -> errors.Refusal | None:
    if isinstance(error, errors.Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return _from_validation(error)
    if isinstance(error, BodyTooLarge):
        return errors.TooLarge("body_too_large", error.detail)
    if isinstance(error, HTTPException) and error.status_code == 400:
        return errors.Invalid("invalid_json", "the body is not UTF-8 JSON, or is nested too deeply")
    return None


def _from_validation(error: RequestValidationError) -> errors.Refusal:
    if isinstance(error.body, bytes):
        return undeclared_json()
    return invalid_request([{**one, "loc": one["loc"][1:]} for one in error.errors()])


def response_to(scope: Scope, error: Exception) -> Response:
    """For whatever a route or the router raised."""
    if not isinstance(error, HTTPException) or as_refusal(error):
        return respond(details_of(as_refusal(error) or logged_failure(scope, error)))
    code = {404: "unknown_route", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
    detail = f"{error.detail}; /docs lists the routes"
    headers = {"Allow": methods.allowed(scope)} if error.status_code == 405 else None
    return respond(details(error.status_code, code, detail), headers)
