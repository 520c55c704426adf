"""The two clients, which differ only in how they wait."""

import asyncio
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent import futures
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self, Unpack

from pfws_client import experiments, wire
from pfws_client.attributes import Attributes, sendable
from pfws_client.drops import Drop
from pfws_client.experiments import Conclusion
from pfws_client.questions import (
    Assignment,
    ExperimentQuestion,
    Fallbacks,
    Id,
    Question,
    Visitor,
    page_questions,
)
from pfws_client.session import FLUSH_SECONDS, Session

MOST_UNITS = 1_000  # in a batch
BATCH_DEADLINE, LONGEST_DEADLINE = 30.0, 3600  # seconds

# A mapping gives each unit's attributes.
Units = Iterable[Id | None] | Mapping[Any, Attributes | None]


class _Base:
    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        deadline: float = 0.25,
        max_queue: int = 10_000,
        teams: Sequence[str] = (),
        on_drop: Callable[[Drop], object] | None = None,
    ) -> None:
        """Make one for the whole program: threads and forked workers can share it.

        Args:
            url: The service's address, with any path prefix.
            api_key: A key with the role `client`.
            deadline: The seconds that `next` or `next_all` may take, in all.
            max_queue: How many reports may wait, and how many events and withdrawals.
            teams: For a key with no team, the teams whose experiments get its events.
            on_drop: Called, from any thread, with each item that did not count.
        """
        if not (0 < deadline <= LONGEST_DEADLINE and max_queue > 0):
            raise ValueError("deadline must be above 0 and at most 3600, and max_queue above 0")
        self._deadline = deadline
        self._new_session = partial(Session, url, api_key, teams, max_queue, on_drop)
        self._sessions = {os.getpid(): self._new_session()}

    @property
    def dropped(self) -> dict[str, int]:
        """How many items this process has dropped, by reason."""
        return self._session.drops.counts()

    def feedback(
        self, experiment_id: str, assignment_id: str | None, **values: Unpack[wire.Values]
    ) -> None:
        """Queue `rewards` for each arm or one total `reward`, and any other `metrics`.

        With no `assignment_id`, as after a fallback, it does nothing.
        """
        if assignment_id is not None:
            item: wire.Feedback = {
                "experiment_id": experiment_id,
                "assignment_id": assignment_id,
                **values,
            }
            self._session.feedback.put(item)

    def event(
        self,
        unit: Id,
        metric: str,
        value: float = 1,
        *,
        event_id: Id | None = None,
        at: datetime | None = None,
        arm: str | None = None,
    ) -> None:
        """Queue something that a unit did, for every experiment that uses the metric.

        It gets an `event_id` now, so that a retry is the same event. Without `at`, it is sent with
        its age, which needs no true clock. An `at` with no time zone is local time.
        """
        item: wire.Event = {
            "unit": unit if unit is None else str(unit),  # None is for the service to refuse
            "metric": metric,
            "value": value,
            "event_id": uuid.uuid4().hex if event_id is None else str(event_id),
        }
        if at is not None:
            item["at"] = at.astimezone(UTC).isoformat()
        if arm is not None:
            item["arm"] = arm
        self._session.events.put(item, with_age=at is None)

    def withdraw(self, experiment_id: str, assignment_id: str | None) -> None:
        """Queue the withdrawal of an assignment that was never shown, or went to a bot.

        With no `assignment_id`, as after a fallback, it does nothing.
        """
        if assignment_id is not None:
            item: wire.Withdrawal = {
                "experiment_id": str(experiment_id),
                "assignment_id": str(assignment_id),
            }
            self._session.withdrawals.put(item)

    def _visitor(self, unit: Id | None, attributes: Attributes | None) -> Visitor:
        return Visitor(unit, sendable(attributes, self._session.drops))

    def _visitors(self, units: Units) -> list[Visitor]:
        if isinstance(units, str):
            raise TypeError("units is a list, as in ['visitor-17'], or a mapping to attributes")
        pairs = units.items() if isinstance(units, Mapping) else [(unit, None) for unit in units]
        if len(pairs) > MOST_UNITS:
            raise ValueError(f"a batch has at most {MOST_UNITS:,} units")
        return [self._visitor(unit, attributes) for unit, attributes in pairs]

    @property
    def _session(self) -> Session:
        """A forked child starts afresh. The sockets, locks and queued items are its parent's."""
        pid = os.getpid()
        return self._sessions.get(pid) or self._sessions.setdefault(pid, self._new_session())


class Client(_Base):
    """A client of pfws, for code that blocks."""

    def next(
        self,
        experiment_id: str,
        *,
        fallback: Sequence[str],
        unit: Id | None = None,
        attributes: Attributes | None = None,
        exclude: Sequence[str] = (),
    ) -> Assignment:
        """What to show. If the service gives no action by the deadline, it is `fallback`."""
        visitors = [self._visitor(unit, attributes)]
        question = ExperimentQuestion(experiment_id, visitors, fallback, exclude)
        (shown,) = self._ask([question], self._deadline)
        return shown

    def next_all(
        self, fallbacks: Fallbacks, *, unit: Id | None = None, attributes: Attributes | None = None
    ) -> dict[str, Assignment]:
        """Like `next` for all of a page's experiments, in one request for every 50.

        `fallbacks` names the experiments, with a fallback for each. Each can fail alone.
        """
        questions = page_questions(fallbacks, self._visitor(unit, attributes))
        return {shown.experiment_id: shown for shown in self._ask(questions, self._deadline)}

    def next_batch(
        self,
        experiment_id: str,
        units: Units,
        *,
        fallback: Sequence[str],
        exclude: Sequence[str] = (),
        deadline: float = BATCH_DEADLINE,
    ) -> list[Assignment]:
        """Like `next` for each of up to 1,000 units, in their order, and in one request.

        `units` is a list, or maps each unit to its attributes. An invalid one makes all fall back.
        """
        question = ExperimentQuestion(experiment_id, self._visitors(units), fallback, exclude)
        return self._ask([question], min(deadline, LONGEST_DEADLINE))

    def create(self, definition: Mapping[str, Any]) -> str:
        """Define an experiment, and give its id. It needs an admin's key, and raises `Failure`.

        It is safe to repeat.
        """
        return experiments.create(self._session.transport, definition)

    def conclusion(self, experiment_id: str) -> Conclusion:
        """Its result so far. It needs a reader's key or an admin's, and raises `Failure`."""
        return experiments.conclusion(self._session.transport, experiment_id)

    def flush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Wait until nothing is left to send. Returns False if the time ran out."""
        return self._session.flush(timeout)

    def close(self, timeout: float = FLUSH_SECONDS) -> None:
        """Flush, and report what is left as dropped. A normal exit does it too."""
        self._session.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, questions: Sequence[Question], deadline: float) -> list[Assignment]:
        assigner = self._session.assigner
        with assigner.asking(questions) as outcomes:
            futures.wait(outcomes, deadline)
        return assigner.finish(questions)


class AsyncClient(_Base):
    """A client of pfws, for asyncio. The calls that only queue an item need no `await`."""

    async def next(
        self,
        experiment_id: str,
        *,
        fallback: Sequence[str],
        unit: Id | None = None,
        attributes: Attributes | None = None,
        exclude: Sequence[str] = (),
    ) -> Assignment:
        """What to show. If the service gives no action by the deadline, it is `fallback`."""
        visitors = [self._visitor(unit, attributes)]
        question = ExperimentQuestion(experiment_id, visitors, fallback, exclude)
        (shown,) = await self._ask([question], self._deadline)
        return shown

    async def next_all(
        self, fallbacks: Fallbacks, *, unit: Id | None = None, attributes: Attributes | None = None
    ) -> dict[str, Assignment]:
        """Like `next` for all of a page's experiments, in one request for every 50.

        `fallbacks` names the experiments, with a fallback for each. Each can fail alone.
        """
        questions = page_questions(fallbacks, self._visitor(unit, attributes))
        return {shown.experiment_id: shown for shown in await self._ask(questions, self._deadline)}

    async def next_batch(
        self,
        experiment_id: str,
        units: Units,
        *,
        fallback: Sequence[str],
        exclude: Sequence[str] = (),
        deadline: float = BATCH_DEADLINE,
    ) -> list[Assignment]:
        """Like `next` for each of up to 1,000 units, in their order, and in one request."""
        question = ExperimentQuestion(experiment_id, self._visitors(units), fallback, exclude)
        return await self._ask([question], min(deadline, LONGEST_DEADLINE))

    async def create(self, definition: Mapping[str, Any]) -> str:
        """Define an experiment, and give its id. It needs an admin's key, and raises `Failure`."""
        return await asyncio.to_thread(experiments.create, self._session.transport, definition)

    async def conclusion(self, experiment_id: str) -> Conclusion:
        """Its result so far. It needs a reader's key or an admin's, and raises `Failure`."""
        return await asyncio.to_thread(
            experiments.conclusion, self._session.transport, experiment_id
        )

    async def flush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Wait until nothing is left to send. Returns False if the time ran out."""
        return await asyncio.to_thread(self._session.flush, timeout)

    async def close(self, timeout: float = FLUSH_SECONDS) -> None:
        """Flush, and report what is left as dropped. A normal exit does it too."""
        await asyncio.to_thread(self._session.close, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _ask(self, questions: Sequence[Question], deadline: float) -> list[Assignment]:
        assigner = self._session.assigner
        with assigner.asking(questions) as outcomes:
            if outcomes:  # asyncio refuses to wait for nothing
                await asyncio.wait(map(asyncio.wrap_future, outcomes), timeout=deadline)
        return assigner.finish(questions)
