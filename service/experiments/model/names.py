"""What clients' own ids turn into on their way here."""

import re

# What a missing value becomes in common languages and databases.
_PLACEHOLDERS = frozenset(
    {"", "undefined", "null", "(null)", "none", "nil", "<nil>", "nan", "[object object]"}
    | {"anonymous", "guest", "unknown", "00000000-0000-0000-0000-000000000000"}
)
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:[.,](?:00?|0{4,}))?")  # 1,000 may be a thousand
_ASSIGNMENT_ID = re.compile(r"a[0-9a-f]{27}")
TEAM_PATTERN = r"[A-Za-z0-9_-]{1,32}"


def is_placeholder(unit: str) -> bool:
    return unit.strip().lower() in _PLACEHOLDERS


def whole_number(event_id: str) -> str | None:
    """The plain spelling of an id that is a number. Spreadsheets turn 0001 into 1, or into 1.0."""
    match = _WHOLE_NUMBER.fullmatch(event_id)
    return match[1] if match else None


def plain_spelling(event_id: str) -> str:
    return whole_number(event_id) or event_id


def is_assignment_id(text: str) -> bool:
    return _ASSIGNMENT_ID.fullmatch(text) is not None


def team_of(experiment_id: str) -> str | None:
    """The team whose keys would see the experiment."""
    team, dot, _ = experiment_id.partition(".")
    return team if dot and re.fullmatch(TEAM_PATTERN, team) else None
