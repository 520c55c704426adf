"""The two routes that give assignments: for one experiment, and for all those of a page."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlencode

from pfws_client import wire
from pfws_client.clock import ServiceClock
from pfws_client.transport import Failure, Transport, refusal

PAGE = 50  # experiments in one request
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


class Call:
    """One experiment's part in a question."""

    def __init__(self, experiment_id: str, fallback: Sequence[str]) -> None:
        self.experiment_id, self.fallback = experiment_id, _arms(fallback)
        self.path = f"/experiments/{quote(experiment_id, safe='')}"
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
    """What one request asks for one unit. It can be asked again, for any of its calls."""

    def __init__(self, calls: list[Call], unit: Id | None) -> None:
        self.calls, self.has_unit = calls, unit is not None
        # With a unit, asking again gives the same assignment, and not a second one.
        self._unit = uuid.uuid4().hex if unit is None else str(unit)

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


class SingleQuestion(Question):
    def __init__(
        self, experiment_id: str, unit: Id | None, fallback: Sequence[str], exclude: Sequence[str]
    ) -> None:
        exclude = _arms(exclude)
        allowed = [arm for arm in _arms(fallback) if arm not in exclude]
        super().__init__([Call(experiment_id, allowed)], unit)
        query = {"unit": self._unit, "exclude": exclude}
        self._query = urlencode(query, doseq=True, errors="surrogatepass")

    def _request(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        (call,) = calls
        return [transport.request("GET", f"{call.path}/next?{self._query}", call.read)]


class PageQuestion(Question):
    def _request(self, transport: Transport, calls: list[Call]) -> list[Outcome]:
        def read(reply: Any) -> list[Outcome]:
            return [
                _refused(result) if "code" in result else call.read(result)
                for call, result in zip(calls, reply["assignments"], strict=True)
            ]

        experiments = [call.experiment_id for call in calls]
        page: wire.PageRequest = {"unit": self._unit, "experiments": experiments}
        return transport.request("POST", "/assignments", read, json.dumps(page).encode())


def page_questions(fallbacks: Fallbacks, unit: Id | None) -> list[PageQuestion]:
    calls = [Call(experiment_id, fallback) for experiment_id, fallback in fallbacks.items()]
    return [PageQuestion(calls[at : at + PAGE], unit) for at in range(0, len(calls), PAGE)]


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
