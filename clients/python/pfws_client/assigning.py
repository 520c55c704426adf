"""Asking for an action in a thread, and withdrawing an assignment that was never shown.

The caller only waits for that thread, so nothing that the network does can hold it past its
deadline. The request goes on, since a window would count an unshown assignment as a silence.
"""

import re
import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import quote, urlencode

from pfws_client import wire
from pfws_client.drops import Drops
from pfws_client.transport import Failure, Transport

MOST_OVERDUE = 32  # calls of one experiment, past which it is not asked
REMEMBERED = 10_000  # assignments that were shown
CLOCK_SLACK = 0.1
STAMPED_ID = re.compile(r"a([0-9a-f]{11})[0-9a-f]{16}")  # the milliseconds at which it was made

Id = str | int | uuid.UUID  # sent as text, so that `next` and `event` spell a unit alike


@dataclass(frozen=True, slots=True)
class Assignment:
    """Always show `action`. It is the fallback if `error` is set, and then has no `status`."""

    experiment_id: str
    action: tuple[str, ...]
    payloads: Mapping[str, Any] = field(default_factory=dict)
    assignment_id: str | None = None
    status: str | None = None
    error: str | None = None


class Call:
    """One `next`, with all its requests."""

    def __init__(
        self,
        experiment_id: str,
        unit: Id | None,
        fallback: Sequence[str],
        exclude: Sequence[str],
    ) -> None:
        if isinstance(fallback, str) or isinstance(exclude, str):
            raise TypeError("fallback and exclude are lists of arms, as in ['control']")
        self.experiment_id, self._has_unit = experiment_id, unit is not None
        exclude = tuple(exclude)
        self.fallback = tuple(arm for arm in fallback if arm not in exclude)
        self.path = f"/experiments/{quote(experiment_id, safe='')}"
        # With a unit, asking again gives the same assignment, and not a second one.
        query = {"unit": uuid.uuid4().hex if unit is None else str(unit), "exclude": exclude}
        self._query = urlencode(query, doseq=True, errors="surrogatepass")
        self.outcome = Future[Assignment | Failure]()
        self.spans: list[tuple[float, float]] = []  # of requests that may have made an assignment

    def ask(self, transport: Transport) -> Assignment | Failure:
        sent_at = time.time()
        outcome: Assignment | Failure
        try:
            outcome = transport.request("GET", f"{self.path}/next?{self._query}", self._read)
        except Failure as failure:
            outcome = failure
        if isinstance(outcome, Assignment) or outcome.may_be_stored:
            self.spans.append((sent_at - CLOCK_SLACK, time.time() + CLOCK_SLACK))
        return outcome

    def made(self, assignment_id: str) -> bool:
        """A unit that returns gets its old assignment, which was shown, and may hold a click."""
        if not self._has_unit:
            return True
        stamp = STAMPED_ID.fullmatch(assignment_id)
        return stamp is not None and any(
            start <= int(stamp[1], 16) / 1000 <= end for start, end in self.spans
        )

    def _read(self, reply: wire.Assignment) -> Assignment:
        action, payloads = tuple(reply["action"]), reply["payloads"]
        return Assignment(
            self.experiment_id, action, payloads, reply["assignment_id"], reply["status"]
        )


class Assigner:
    def __init__(self, transport: Transport, drops: Drops) -> None:
        self._transport, self._drops = transport, drops
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._overdue = defaultdict[str, set[Call]](set)  # by experiment
        self._shown = deque[str | None](maxlen=REMEMBERED)

    @contextmanager
    def asking(self, call: Call) -> Iterator[None]:
        """Wait for the call's outcome in this block, and then `finish` it."""
        if self._closed.is_set():
            call.outcome.set_result(Failure("closed", "the client is closed"))
        elif len(self._overdue.get(call.experiment_id, ())) >= MOST_OVERDUE:
            call.outcome.set_result(Failure("backlog", "earlier calls still have no reply"))
        else:
            threading.Thread(target=self._ask, args=(call,), name="pfws", daemon=True).start()
        try:
            yield
        except BaseException:  # such as the cancelling of a page's task
            self._abandon(call)
            raise

    def finish(self, call: Call) -> Assignment:
        """What to show: the reply if it is here, and otherwise the fallback."""
        outcome = call.outcome.result() if call.outcome.done() else None
        if isinstance(outcome, Assignment):
            with self._changed:
                self._shown.append(outcome.assignment_id)
            return outcome
        self._abandon(call)
        failure = outcome or Failure("deadline", "there was no reply in time")
        self._drops.warn("gave a fallback", failure.code, failure.detail)
        return Assignment(call.experiment_id, call.fallback, error=failure.code)

    def wait(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not any(self._overdue.values()), seconds)

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            left = [call for calls in self._overdue.values() for call in calls]
            self._overdue.clear()
            self._changed.notify_all()
        for call in left:
            self._report(call, "the client was closed first")

    def _ask(self, call: Call) -> None:
        outcome = call.ask(self._transport)
        # Once more, and at once: a replica may just have gone, or an idle connection.
        if isinstance(outcome, Failure) and outcome.status in (None, 502):
            outcome = call.ask(self._transport)
        call.outcome.set_result(outcome)

    def _abandon(self, call: Call) -> None:
        if call.outcome.done() and not call.spans:
            return
        with self._changed:
            self._overdue[call.experiment_id].add(call)
        threading.Thread(target=self._clear_up, args=(call,), name="pfws", daemon=True).start()

    def _clear_up(self, call: Call) -> None:
        outcome = call.outcome.result()
        failure = self._withdraw(call, outcome) if call.spans else None
        if failure is not None and not self._closed.is_set():
            self._report(call, failure.detail)
        with self._changed:
            self._overdue[call.experiment_id].discard(call)
            self._changed.notify_all()

    def _withdraw(self, call: Call, outcome: Assignment | Failure) -> Failure | None:
        """If the reply was lost, it first asks again, to learn the assignment's id."""
        for failures in count():
            failure = outcome if isinstance(outcome, Failure) else self._delete(call, outcome)
            if failure is None or not failure.is_temporary:
                break
            if self._closed.wait(failure.pause(failures)):
                break
            if isinstance(outcome, Failure):
                outcome = call.ask(self._transport)
        return failure

    def _delete(self, call: Call, assignment: Assignment) -> Failure | None:
        assignment_id = assignment.assignment_id
        with self._changed:
            if assignment_id is None or assignment_id in self._shown:
                return None
        if call.made(assignment_id):
            path = f"{call.path}/assignments/{quote(assignment_id, safe='')}"
            try:
                self._transport.request("DELETE", path, lambda _: None)
            except Failure as failure:
                return failure
        return None

    def _report(self, call: Call, cause: str) -> None:
        detail = f"an assignment that was never shown may count: {cause}"
        self._drops.report("not_withdrawn", detail, {"experiment_id": call.experiment_id})
