"""Asking for actions in a thread, and withdrawing assignments that were never shown.

The caller only waits for that thread, so nothing that the network does can hold it past its
deadline. The request goes on, since a window would count an unshown assignment as a silence.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

from pfws_client.batches import withdraw
from pfws_client.drops import Drops
from pfws_client.questions import Assignment, Call, Outcome, Question
from pfws_client.transport import Failure, Transport
from pfws_client.workers import MOST_WORKERS, Job, Workers

MOST_OVERDUE = 32  # calls of one experiment, past which it is not asked
REMEMBERED = 10_000  # assignments that were shown


class Assigner:
    def __init__(self, transport: Transport, drops: Drops) -> None:
        self._transport, self._drops, self._workers = transport, drops, Workers()
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._overdue = defaultdict[str, set[Call]](set)  # by experiment
        self._clearing = set[Question]()  # those with overdue calls; each needs a worker
        self._shown = deque[str | None](maxlen=REMEMBERED)

    @contextmanager
    def asking(self, questions: Sequence[Question]) -> Iterator[list[Future[Outcome]]]:
        """Wait for the outcomes in this block, and then `finish` the questions."""
        jobs = {question: self._start(question) for question in questions}
        try:
            try:
                yield [call.outcome for question in questions for call in question.calls]
            finally:
                for question, job in jobs.items():
                    self._cancel_if_waiting(question, job)
        except BaseException:  # such as the cancelling of a page's task
            for question in questions:
                self._abandon(question, question.calls)
            raise

    def finish(self, questions: Sequence[Question]) -> list[Assignment]:
        """What to show for each call: the reply if it is here, and otherwise the fallback."""
        shown: list[Assignment] = []
        for question in questions:
            answers = {call: self._answer(call) for call in question.calls}
            self._abandon(question, [call for call, answer in answers.items() if answer.error])
            shown += answers.values()
        return shown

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

    def _start(self, question: Question) -> Job:
        for call in question.calls:
            if obstacle := self._obstacle(call):
                call.outcome.set_result(obstacle)
        job = partial(self._ask, question)
        if question.unanswered():
            self._workers.submit(job)
        return job

    def _obstacle(self, call: Call) -> Failure | None:
        if self._closed.is_set():
            return Failure("closed", "the client is closed")
        is_stalled = len(self._overdue.get(call.experiment_id, ())) >= MOST_OVERDUE
        if is_stalled or len(self._clearing) >= MOST_WORKERS:
            return _backlog()
        return None

    def _cancel_if_waiting(self, question: Question, job: Job) -> None:
        if self._workers.cancel(job):
            for call in question.unanswered():
                call.outcome.set_result(_backlog())

    def _ask(self, question: Question) -> None:
        calls = question.unanswered()
        outcomes = question.ask(self._transport, calls)
        # Once more, and at once: a replica may just have gone, or an idle connection.
        if all(isinstance(one, Failure) and one.status in (None, 502) for one in outcomes.values()):
            outcomes = question.ask(self._transport, calls)
        for call, outcome in outcomes.items():
            call.outcome.set_result(outcome)

    def _answer(self, call: Call) -> Assignment:
        outcome = call.outcome.result() if call.outcome.done() else None
        if isinstance(outcome, Assignment):
            with self._changed:
                self._shown.append(outcome.assignment_id)
            return outcome
        failure = outcome or Failure("deadline", "there was no reply in time")
        self._drops.warn("gave a fallback", failure.code, failure.detail)
        return Assignment(call.experiment_id, call.fallback, error=failure.code)

    def _abandon(self, question: Question, calls: list[Call]) -> None:
        if unsettled := [call for call in calls if not call.outcome.done() or call.spans]:
            with self._changed:
                self._clearing.add(question)
                for call in unsettled:
                    self._overdue[call.experiment_id].add(call)
            job = partial(self._clear_up, question, unsettled)
            # Only then, so that it holds no second worker meanwhile. Outcomes come in order.
            unsettled[-1].outcome.add_done_callback(lambda _: self._workers.submit(job))

    def _clear_up(self, question: Question, calls: list[Call]) -> None:
        """Where a reply was lost, it first asks again, to learn the assignment's id."""
        left = {call: call.outcome.result() for call in calls}
        for failures in count():
            if any(call.visitor.is_named and self._unshown_id(left[call]) for call in left):
                self._ask_the_time()
            pauses = []
            for call, outcome in list(left.items()):
                failure = self._withdraw(call, outcome) if call.spans else None
                if failure is not None and failure.is_temporary:
                    pauses.append(failure.pause(failures))
                else:
                    del left[call]
                    self._settle(call, failure)
            if not left or self._closed.wait(max(pauses)):
                break
            lost = [call for call, outcome in left.items() if isinstance(outcome, Failure)]
            left |= question.ask(self._transport, lost)
        for call in left:
            self._settle(call, None)  # `close` has reported it
        self._clearing.discard(question)

    def _ask_the_time(self) -> None:
        """A late reply's Date is as stale as the reply is late. This route needs no database."""
        with suppress(Failure):
            self._transport.request("GET", "/healthz", lambda _: None)

    def _unshown_id(self, outcome: Outcome) -> str | None:
        with self._changed:
            if isinstance(outcome, Failure) or outcome.assignment_id in self._shown:
                return None
            return outcome.assignment_id

    def _withdraw(self, call: Call, outcome: Outcome) -> Failure | None:
        if isinstance(outcome, Failure):
            return outcome
        if (assignment_id := self._unshown_id(outcome)) is None:
            return None
        # A unit that returns gets its old assignment, which was shown, and may hold a click.
        if call.visitor.is_named and not self._transport.clock.is_set:
            return Failure("no_date", "no reply had a Date header, by which to tell its age")
        if call.visitor.is_named and not call.made(assignment_id, self._transport.clock):
            return None
        return withdraw(self._transport, call.experiment_id, assignment_id)

    def _settle(self, call: Call, failure: Failure | None) -> None:
        if failure is not None and not self._closed.is_set():
            self._report(call, failure.detail)
        with self._changed:
            self._overdue[call.experiment_id].discard(call)
            self._changed.notify_all()

    def _report(self, call: Call, cause: str) -> None:
        detail = f"an assignment that was never shown may count: {cause}"
        self._drops.report("not_withdrawn", detail, {"experiment_id": call.experiment_id})


def _backlog() -> Failure:
    return Failure("backlog", "earlier calls still have no reply")
