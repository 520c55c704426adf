"""The JSON that the client sends and reads, by its names in the OpenAPI document."""

import json
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

Attributes = dict[str, str | float | bool]


class Assignment(TypedDict):
    status: str
    assignment_id: str | None
    action: list[str]
    payloads: dict[str, Any]


class Visitor(TypedDict):
    unit: str
    attributes: NotRequired[Attributes]


class PageRequest(Visitor):
    experiments: list[str]


class AssignmentRequest(TypedDict):
    units: list[Visitor]
    exclude: list[str]


class Withdrawal(TypedDict):
    """What goes in the request's path."""

    experiment_id: str
    assignment_id: str


class Values(TypedDict, total=False):
    rewards: Mapping[str, float | None]
    reward: float | None
    metrics: Mapping[str, float]


class Feedback(Values):
    experiment_id: str
    assignment_id: str


class Event(TypedDict):
    unit: str | int
    metric: str
    value: float
    event_id: str | int
    at: NotRequired[str]
    age_seconds: NotRequired[float]
    arm: NotRequired[str]


class Receipt(TypedDict):
    ignored: int


class ProblemDetails(TypedDict):
    status: int
    code: str
    detail: str


class EventResult(TypedDict):
    ignored: dict[str, str]
    refused: dict[str, ProblemDetails]


class Conclusion(TypedDict):
    kind: str
    text: str
    conditions: list[str]
    next_step: str
    later: NotRequired[str | None]


class Decision(TypedDict):
    action: list[str]


class ExperimentView(TypedDict):
    id: str
    status: str
    conclusion: Conclusion
    decision: Decision | None


def encoded(value: Mapping[str, Any]) -> bytes:
    """Raises TypeError or ValueError if JSON cannot hold it."""
    return json.dumps(value, allow_nan=False, ensure_ascii=False, default=_plain).encode()


def _plain(value: Any) -> object:
    """For any mapping, and for numbers such as Decimal's and NumPy's."""
    return dict(value) if isinstance(value, Mapping) else float(value)
