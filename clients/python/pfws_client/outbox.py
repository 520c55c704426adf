"""A bounded queue, which a thread sends in batches until each item is stored or refused."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pfws_client import wire
from pfws_client.batches import Route
from pfws_client.drops import Drops
from pfws_client.transport import Failure, Transport
from pfws_client.workers import start_thread

GATHER_SECONDS = 0.05
MOST_FAULTS = 10  # an item that always makes the service fail must not hold up the rest for ever


@dataclass(eq=False, slots=True)
class _Item:
    text: bytes
    happened_at: float | None  # by the monotonic clock, if it is sent with its age
    faults: int = 0

    def text_at(self, now: float) -> bytes:
        if self.happened_at is None:
            return self.text
        return b'%s, "age_seconds": %.6f}' % (self.text[:-1], now - self.happened_at)

    def as_dropped(self) -> Any:
        return json.loads(self.text_at(time.monotonic()))


class Outbox:
    def __init__(self, route: Route, transport: Transport, drops: Drops, capacity: int) -> None:
        self._route, self._transport, self._drops = route, transport, drops
        self._capacity, self._batch_size = capacity, route.most_items
        self._items: dict[_Item, None] = {}  # in order; each stays until it is settled
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._sender: threading.Thread | None = None

    def put(self, item: Mapping[str, Any], *, with_age: bool = False) -> None:
        """`with_age` adds `age_seconds`, measured from now, each time that it is sent."""
        try:
            # Now, so that a bad value fails alone, and the caller may reuse its dictionaries.
            text = wire.encoded(item)
        except (TypeError, ValueError) as error:
            self._drops.report("invalid_request", str(error), item)
            return
        with self._changed:
            if not self._closed.is_set() and len(self._items) < self._capacity:
                self._items[_Item(text, time.monotonic() if with_age else None)] = None
                self._changed.notify_all()
                self._start_sender()
                return
        if self._closed.is_set():
            self._drops.report("closed", "the client is closed", item)
        else:
            self._drops.report("queue_full", f"{self._capacity:,} items are waiting", item)

    def wait(self, seconds: float) -> bool:
        with self._changed:
            self._start_sender()  # the system may have had no thread to spare until now
            return self._changed.wait_for(lambda: not self._items, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            left, self._items = self._items, {}
            self._changed.notify_all()
        for item in left:
            self._drops.report("closed", "it was not confirmed in time", item.as_dropped())

    def _start_sender(self) -> None:
        if self._items and (self._sender is None or not self._sender.is_alive()):
            self._sender = start_thread(self._run)

    def _run(self) -> None:
        failures = 0
        while batch := self._next_batch():
            again = self._send(batch)
            failures = failures + 1 if len(again) == len(batch) else 0
            if again:
                self._drops.warn("will retry", again[0].code, again[0].detail)
                self._closed.wait(again[0].pause(failures))

    def _next_batch(self) -> list[_Item]:
        """Empty once it is closed."""
        with self._changed:
            if not self._items:
                self._batch_size = self._route.most_items
            self._changed.wait_for(lambda: self._items or self._closed.is_set())
            is_full = len(self._items) >= self._batch_size
        self._closed.wait(0 if is_full else GATHER_SECONDS)
        with self._changed:
            return list(islice(self._items, self._batch_size))

    def _send(self, batch: list[_Item]) -> list[Failure]:
        """Returns a failure for each item that is to be tried again after a pause."""
        now = time.monotonic()  # one for all, so that their ages keep their order
        try:
            outcomes = self._route.send(self._transport, [item.text_at(now) for item in batch])
        except Failure as failure:
            if len(batch) > 1 and failure.status in (413, 500) and not failure.is_temporary:
                self._batch_size = len(batch) // 2  # until it fits, or the culprit is alone
                return []
            if failure.is_temporary:
                return [failure] * len(batch)
            outcomes = [failure] * len(batch)
        again = map(self._settle, batch, outcomes)
        return [failure for failure in again if failure is not None]

    def _settle(self, item: _Item, failure: Failure | None) -> Failure | None:
        if failure is not None and failure.status == 500:
            item.faults += 1
            failure = replace(failure, is_temporary=item.faults < MOST_FAULTS)
        if self._closed.is_set():
            return None  # `close` has reported it
        if failure is not None and not failure.is_temporary:
            self._drops.report(failure.code, failure.detail, item.as_dropped())
            failure = None
        with self._changed:
            self._items.pop(item, None)
            if failure is not None and not self._closed.is_set():
                self._items[item] = None  # behind those of other experiments
            self._changed.notify_all()
        return failure
