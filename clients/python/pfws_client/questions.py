"""The routes that give assignments: for one experiment, for a page of them, and in batches."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from pfws_client import wire
from pfws_client.clock import ServiceClock
from pfws_client.transport import Failure, Transport, experiment_path, refusal

PAGE = 50  # experiments in one request
LONGEST_QUERY = 2_000  # proxies have their own limits on a URL, so more goes in a body
CLOCK_SLACK = 0.1
DATE_LAG = 3.0  # a Date header is in whole seconds, and a server renews it about once in each
STAMPED_ID = re.compile(r"a([0-9a-f]{11})[0-9a-f]{16}")  # the milliseconds at which it was made

Id = str | int | uuid.UUID  # sent as text, so that `next` and `event` spell a unit alike
Fallbacks = Mapping[str, Sequence[str]]  # by experiment


@dataclass(frozen=True, slots=True)
class Assignment:
    """Always show `action`. It is the fallback if `error` is set, and then has no `status`."""

    experiment_id: str
    action: tuple[str, ...]
    payloads: Mapping[str, Any] = field(default_factory=dict)
    assignment_id: str | None = None
    status: str | None = None
    error: str | None = None


Outcome = Assignment | Failure


class Visitor:
    def __init__(self, unit: Id | None, attributes: wire.Attributes) -> None:
        self.is_named, self.attributes = unit is not None, attributes
        # With a unit, asking again gives the same assignment, and not a second one.
        self.unit = uuid.uuid4().hex if unit is None else str(unit)

    def to_wire(self) -> wire.Visitor:
        if self.attributes:
            return {"unit": self.unit, "attributes": self.attributes}
        return {"unit": self.unit}


class Call:
    """One visitor in one experiment, as a part of a question."""

    def __init__(self, experiment_id: str, visitor: Visitor, fallback: Sequence[str]) -> None:
        self.experiment_id, self.visitor, self.fallback = experiment_id, visitor, _arms(fallback)
        self.path = experiment_path(experiment_id)
        self.outcome = Future[Outcome]()
        # Of the requests that may have made an assignment, by the monotonic clock.
        self.spans: list[tuple[float, float]] = []

    def made(self, assignment_id: str, clock: ServiceClock) -> bool:
        """Whether the time in the id is that of one of its requests."""
        if (stamp := _stamp_of(assignment_id)) is None:
            return False
        made_at = clock.to_monotonic(stamp)
        return any(start - CLOCK_SLACK <= made_at <= end + DATE_LAG for start, end in self.spans)

    def read(self, reply: wire.Assignment) -> Assignment:
        action, payloads = tuple(reply["action"]), reply["payloads"]
        return Assignment(
            self.experiment_id, action, payloads, reply["assignment_id"], reply["status"]
        )


class Question(ABC):
    """What one request asks. It can be asked again, for any of its calls."""

    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls

    def unanswered(self) -> list[Call]:
        return [call for call in self.calls if not call.outcome.done()]

    def ask(self, transport: Transport, calls: list[Call]) -> dict[Call, Outcome]:
        if not calls:
            return {}
        sent_at = time.monotonic()
        try:
            outcomes = dict(zip(calls, self._request(transport, calls), strict=True))
        except Failure as failure:
            outcomes = dict.fromkeys(calls, failure)
        for call, outcome in outcomes.items():
            if isinstance(outcome, Assignment) or outcome.may_be_stored:
                call.spans.append((sent_at, time.monotonic()))
            # A new assignment's id shows the clock far more closely than a Date header does.
            if isinstance(outcome, Assignment) and (stamp := _stamp_of(outcome.assignment_id)):
                transport.clock.note(stamp)
        return outcomes

    @abstractmethod
    def _request(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        """An outcome for each call. Raises `Failure` if they all fail together."""


class ExperimentQuestion(Question):
    """One experiment, for one visitor or many."""

    def __init__(
        self,
        experiment_id: str,
        visitors: Sequence[Visitor],
        fallback: Sequence[str],
        exclude: Sequence[str],
    ) -> None:
        self._exclude = list(_arms(exclude))
        allowed = [arm for arm in _arms(fallback) if arm not in self._exclude]
        super().__init__([Call(experiment_id, visitor, allowed) for visitor in visitors])

    def _request(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        first = calls[0]
        if len(calls) == 1 and len(query := self._query(first.visitor)) <= LONGEST_QUERY:
            return [transport.request("GET", f"{first.path}/next?{query}", first.read)]
        try:
            return self._request_batch(transport, calls)
        except Failure as failure:
            if failure.status != 413 or len(calls) == 1:
                raise
        half = len(calls) // 2  # the most that fit depends on the size of the actions
        outcomes = self.ask(transport, calls[:half]) | self.ask(transport, calls[half:])
        return list(outcomes.values())

    def _query(self, visitor: Visitor) -> str:
        query = {"unit": visitor.unit, "exclude": self._exclude} | {
            f"attribute.{name}": value if isinstance(value, str) else json.dumps(value)
            for name, value in visitor.attributes.items()
        }
        return urlencode(query, doseq=True, errors="surrogatepass")

    def _request_batch(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        units = [call.visitor.to_wire() for call in calls]
        batch: wire.AssignmentRequest = {"units": units, "exclude": self._exclude}
        return _post(transport, f"{calls[0].path}/assignments", batch, calls)


class PageQuestion(Question):
    """Many experiments, for one visitor."""

    def _request(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        experiments = [call.experiment_id for call in calls]
        page: wire.PageRequest = {**calls[0].visitor.to_wire(), "experiments": experiments}
        return _post(transport, "/assignments", page, calls)


def page_questions(fallbacks: Fallbacks, visitor: Visitor) -> list[PageQuestion]:
    calls = [Call(id, visitor, fallback) for id, fallback in fallbacks.items()]
    return [PageQuestion(calls[at : at + PAGE]) for at in range(0, len(calls), PAGE)]


def _post(transport: Transport, path: str, body: object, calls: list[Call]) -> list[Outcome]:
    def read(reply: Any) -> list[Outcome]:
        return [
            _refused(result) if "code" in result else call.read(result)
            for call, result in zip(calls, reply["assignments"], strict=True)
        ]

    return transport.request("POST", path, read, json.dumps(body).encode())


def _arms(names: Sequence[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError("fallback and exclude are lists of arms, as in ['control']")
    return tuple(names)


def _refused(problem: wire.ProblemDetails) -> Failure:
    """As for a whole request, a 503 can follow a commit."""
    return replace(refusal(problem), may_be_stored=problem["status"] == 503)


def _stamp_of(assignment_id: str | None) -> float | None:
    stamp = STAMPED_ID.fullmatch(str(assignment_id))
    return None if stamp is None else int(stamp[1], 16) / 1000
