"""A visitor's attributes, less any that would fail the request and so cost the page its action."""

import math
import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pfws_client import wire
from pfws_client.drops import Drops

MOST_ATTRIBUTES = 100
LONGEST_TEXT = 200  # characters of a name or a value
LARGEST_EXACT = 2**53  # JSON's readers may round a larger integer
UNSENDABLE = re.compile(r"[\0\ud800-\udfff]")

Attributes = Mapping[str, object]  # text, a number, a truth value, or None if it is missing


def sendable(given: Attributes | None, drops: Drops) -> wire.Attributes:
    """The log names what is left out, and never its value."""
    kept: wire.Attributes = {}
    if not isinstance(given, Mapping | None):
        drops.warn("left out attributes", "invalid_attribute", "they must be a mapping")
        return kept
    for name, value in list((given or {}).items()):
        if value is None:
            continue
        if len(kept) == MOST_ATTRIBUTES:
            detail = f"only the first {MOST_ATTRIBUTES} are sent"
            drops.warn("left out attributes", "too_many_attributes", detail)
            break
        if (text := _text(name)) and (plain := _plain(value)) is not None:
            kept[text] = plain
        else:
            detail = f"{text!r} needs a finite number, or text of at most {LONGEST_TEXT} characters"
            drops.warn("left out an attribute", "invalid_attribute", detail)
    return kept


def _text(value: object) -> str | None:
    if isinstance(value, str) and len(value) <= LONGEST_TEXT and not UNSENDABLE.search(value):
        return str.__str__(value)  # an enum's own `str` would give its member's name
    return None


def _plain(value: Any) -> str | float | bool | None:
    """It takes Decimal's and NumPy's values too. As in JavaScript, 1.0 is the category 1."""
    with suppress(Exception):  # whatever an object's own conversions raise
        if hasattr(value, "dtype"):
            value = value.item()
        if isinstance(value, str):
            return _text(value)
        if isinstance(value, bool):
            return value
        if isinstance(value, int):
            whole = operator.index(value)
            return whole if abs(whole) <= LARGEST_EXACT else _text(str(whole))
        if hasattr(value, "__float__") and math.isfinite(number := float(value)):
            return int(number) if number.is_integer() and abs(number) <= LARGEST_EXACT else number
    return None
