"""Requests and replies of the busiest routes, without FastAPI's argument handling."""

from typing import Any, TypeVar

from fastapi import Request, Response
from msgspec.json import Encoder
from pydantic import BaseModel, ValidationError

from service.api import problems

Body = TypeVar("Body", bound=BaseModel)
_encode = Encoder(enc_hook=BaseModel.model_dump).encode


def body_of(schema: str) -> dict[str, Any]:
    """For the OpenAPI document."""
    reference = {"$ref": f"#/components/schemas/{schema}"}
    return {"required": True, "content": {"application/json": {"schema": reference}}}


async def parsed_body(request: Request, model: type[Body]) -> Body:
    if b"json" not in request.scope["pfws.headers"].get(b"content-type", b"").lower():
        raise problems.undeclared_json()
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        raise problems.invalid_request(error.errors()) from None


def json_reply(reply: object) -> Response:
    """It is not validated, so tests hold these replies to their schemas."""
    return Response(_encode(reply), media_type="application/json")
