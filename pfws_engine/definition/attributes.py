"""Facts about a visitor that are known before the draw."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from pfws_engine.core import limits
from pfws_engine.core.fields import storable

Kind = Literal["category", "number"]
Attributes = Mapping[str, str | float]  # text for a category; a missing one is left out

# Visitors who must share a category's value before it is named in any sums. A rarer one says
# little, and could single out a person.
FEWEST_VISITORS = 20


def is_missing(value: object) -> bool:
    return value is None or value == ""


def value_as(kind: Kind, value: object) -> str | float | None:
    """The same in whichever form a query or JSON gave it. None if it is unfit."""
    if isinstance(value, str):
        value = value.strip()
        if len(value) > limits.MAX_ATTRIBUTE_LENGTH:
            return None
    elif not isinstance(value, int | float):
        return None
    with suppress(ValueError, OverflowError):
        return _as_category(value) if kind == "category" else _as_number(value)
    return None


def _as_category(value: str | float) -> str | None:
    if isinstance(value, str):
        return storable(value) or None
    if isinstance(value, bool):
        return "true" if value else "false"
    if not abs(value) < 10**limits.MAX_ATTRIBUTE_LENGTH:
        return None
    return str(int(value) if value == int(value) else value)


def _as_number(value: str | float) -> float | None:
    number = float(value == "true" if value in ("true", "false") else value)
    if not math.isfinite(number):
        return None
    return min(max(number, -limits.MAX_MAGNITUDE), limits.MAX_MAGNITUDE)
