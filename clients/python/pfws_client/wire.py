"""The JSON that the client sends and reads, by its names in the OpenAPI document."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict


class Assignment(TypedDict):
    status: str
    assignment_id: str | None
    action: list[str]
    payloads: dict[str, Any]


class PageRequest(TypedDict):
    unit: str
    experiments: list[str]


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
