"""Telling the application what was lost, and why."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

QUIET_SECONDS = 60
log = logging.getLogger("pfws_client")


@dataclass(frozen=True, slots=True)
class Drop:
    """Something that did not count. `item` is in the form that the HTTP API takes."""

    reason: str
    detail: str
    item: Mapping[str, Any]


class Drops:
    def __init__(self, on_drop: Callable[[Drop], object] | None) -> None:
        self._on_drop, self._lock = on_drop, threading.Lock()
        self._counts = Counter[str]()
        self._quiet_until: dict[tuple[str, str], float] = {}

    def counts(self) -> dict[str, int]:
        with self._lock:
            return dict(self._counts)

    def report(self, reason: str, detail: str, item: Mapping[str, Any]) -> None:
        with self._lock:
            self._counts[reason] += 1
        self.warn("dropped an item", reason, detail)
        if self._on_drop is not None:
            try:
                self._on_drop(Drop(reason, detail, item))
            except Exception:
                log.exception("on_drop failed")

    def warn(self, what: str, reason: str, detail: str) -> None:
        """Once a minute for each cause, since an outage would log a line for every page."""
        now = time.monotonic()
        if now >= self._quiet_until.get((what, reason), now):
            self._quiet_until[what, reason] = now + QUIET_SECONDS
            log.warning("pfws %s (%s): %s", what, reason, detail)
