"""What clients' own ids turn into on their way here."""

import re

# What a missing value becomes in common languages and databases.
_PLACEHOLDERS = frozenset(
    {"", "undefined", "null", "(null)", "none", "nil", "<nil>", "nan", "[object object]"}
    | {"anonymous", "guest", "unknown", "00000000-0000-0000-0000-000000000000"}
)
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:[.,](?:00?|0{4,}))?")  # 1,000 may be a thousand


def is_placeholder(unit: str) -> bool:
    return unit.strip().lower() in _PLACEHOLDERS


def whole_number(event_id: str) -> str | None:
    """The plain spelling of an id that is a number. Spreadsheets turn 0001 into 1, or into 1.0."""
    match = _WHOLE_NUMBER.fullmatch(event_id)
    return match[1] if match else None


def event_alias(number: str) -> str:
    """Lets the index of units find an event under any spelling. No real unit holds a NUL."""
    return f"\0{number}"
