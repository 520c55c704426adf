"""Values in requests, in each form that clients send them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pfws_engine.hosting import MAX_NAME_LENGTH, Name, Number, storable
from service import limits


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _truth_as_number(value: object) -> object:
    return float(value) if type(value) is bool else value


UnitText = Annotated[
    str, Field(min_length=1, max_length=limits.MAX_UNIT_LENGTH), AfterValidator(storable)
]
Unit = Annotated[UnitText, BeforeValidator(_integer_as_text, json_schema_input_type=UnitText | int)]
Id = Annotated[Name, BeforeValidator(_integer_as_text, json_schema_input_type=Name | int)]
# It must match an arm anyway, so the busiest route is spared a check of each one's characters.
KnownName = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Reward = Annotated[Number, BeforeValidator(_truth_as_number, json_schema_input_type=Number | bool)]
SentAttributes = Annotated[
    dict[str, Any] | None,
    Field(
        max_length=limits.MAX_SENT_ATTRIBUTES,
        description="Facts that are known before the draw. An unfit or unknown one is left out.",
    ),
]
