"""Reading a file of arms, for a caller that is putting a definition together."""

from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, ValidationError

from pfws_engine.hosting import MAX_ARMS, Arm, Name, Number
from service.api import problems
from service.api.guard import GuardedRoute, guarded, runtime_of
from service.api.observations import CSV_BODY, LONG_FILE
from service.errors import Invalid
from service.tabular.arms import parse_arms, parse_guesses

router = APIRouter(tags=["Plans"], route_class=GuardedRoute)


class ArmsFile(BaseModel):
    arms: list[Arm] = Field(max_length=MAX_ARMS, fail_fast=True, description="For a definition.")
    means: dict[Name, Number] = Field(
        fail_fast=True, description="For a plan. Empty unless a `mean` column has only numbers."
    )


@router.post(
    "/files/arms",
    response_model_exclude_none=True,
    **guarded("reader", errors=(413, 422), openapi={"requestBody": CSV_BODY}),
)
async def read_arms_file(request: Request) -> ArmsFile:
    """The arms in a CSV file, as `pfws create` reads them. Nothing is stored."""
    data = await request.body()
    return await runtime_of(request).preparations.run_if(len(data) > LONG_FILE, _read, data)


def _read(data: bytes) -> ArmsFile:
    arms, means = parse_arms(data), {}
    with suppress(Invalid):  # the arms are of use without them
        means = parse_guesses(data).means
    try:
        return ArmsFile.model_validate({"arms": arms, "means": means})
    except ValidationError as error:
        raise problems.invalid_request(error.errors()) from None
