"""The service's clock, as its replies show it. This machine's own may be hours out."""

import math
import threading
import time
from collections import deque
from datetime import UTC
from email.utils import parsedate_to_datetime

MEMORY_SECONDS = 60  # clocks drift apart, and are sometimes set


class ServiceClock:
    """A time in a reply has passed when the reply arrives. The latest such bound is the best."""

    def __init__(self) -> None:
        self.is_set = False  # by a Date header, since an id can be of any age
        self._lock = threading.Lock()
        # Each is a lead over the monotonic clock, and when it was seen. The largest is first.
        self._leads = deque[tuple[float, float]]()

    def note(self, passed: float) -> None:
        with self._lock:
            now, leads = time.monotonic(), self._leads
            while leads and leads[-1][0] <= passed - now:
                leads.pop()
            leads.append((passed - now, now))
            while leads[0][1] < now - MEMORY_SECONDS:
                leads.popleft()

    def note_date(self, header: str | None) -> None:
        if (date := http_date(header)) is not None:
            self.note(date)
            self.is_set = True

    def to_monotonic(self, service_time: float) -> float:
        """It may be later than the truth, and is never earlier."""
        with self._lock:
            return service_time - self._leads[0][0] if self._leads else math.inf


def http_date(header: str | None) -> float | None:
    try:
        date = parsedate_to_datetime(header or "")
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
