"""Validated building blocks of a definition."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from pfws_engine.core import limits
from pfws_engine.core.errors import InvalidInput, quoted

MOST_FIELDS = 32


# The base of every part of a definition: strict, frozen, and with no unknown fields.
class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    # Pydantic takes seconds to report a flood of errors. So collections also set `fail_fast`.
    @model_validator(mode="before")
    @classmethod
    def _not_flooded(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and len(fields) > MOST_FIELDS:
            raise InvalidInput(f"too many fields; the known ones are {', '.join(cls.model_fields)}")
        return fields


def storable(text: str) -> str:
    """Refuse the characters that UTF-8 or Postgres cannot hold."""
    if "\0" in text:
        raise InvalidInput("text must not contain NUL")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("text must not contain a lone surrogate") from None
    return text


def require_unique(names: Iterable[str], where: str) -> None:
    """Raise `InvalidInput` if a name repeats. The message starts with `where`."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InvalidInput(f"{where}: duplicate {quoted(repeated)}; name each only once")


def _check_nested(value: Any, depth: int) -> None:
    if isinstance(value, str):
        storable(value)
    elif isinstance(value, dict | list):
        if depth >= limits.MAX_PAYLOAD_DEPTH:
            raise InvalidInput(f"a payload may nest at most {limits.MAX_PAYLOAD_DEPTH} levels")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_nested(item, depth + 1)


def _check_payload(payload: Any) -> Any:
    _check_nested(payload, 0)
    try:
        encoded = json.dumps(payload, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError):
        raise InvalidInput("a payload must be JSON with finite numbers") from None
    if len(encoded.encode()) > limits.MAX_PAYLOAD_BYTES:
        raise InvalidInput(f"a payload may hold at most {limits.MAX_PAYLOAD_BYTES} bytes of JSON")
    return payload


Name = Annotated[
    str, Field(min_length=1, max_length=limits.MAX_NAME_LENGTH), AfterValidator(storable)
]
Number = Annotated[float, Field(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
Scale = Annotated[float, Field(ge=limits.MIN_SCALE, le=limits.MAX_MAGNITUDE)]


class Arm(Spec):
    """One component with its own reward."""

    name: Name
    payload: Annotated[Any, AfterValidator(_check_payload)] = Field(
        default=None, description="Any JSON, handed to clients with the arm."
    )
    sigma: Scale | None = Field(default=None, description="Overrides the reward's `sigma`.")
    cost: Scale | None = Field(
        default=None,
        description="What one reward costs, above 0. With costs, `pfws` minimises the spend.",
    )
    slot: Name | None = Field(default=None, description="For `slots`.")
    source: Name | None = Field(default=None, description="For trees, matchings and paths.")
    target: Name | None = Field(default=None, description="For trees, matchings and paths.")
