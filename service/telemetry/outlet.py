"""Standard error, written by a thread of its own, so that a stalled reader holds up no other.

Non-blocking mode would not do: it would also apply to every process that shares the descriptor.
"""

import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

STANDARD_ERROR = 2
ATOMIC_WRITE = 4096  # bytes; up to this, the lines of several workers cannot mix in a pipe
MOST_WAITING = 10_000  # lines
REST_SECONDS = 0.05  # so that a busy service shares each write, and each hand-over of the GIL
FLUSH_SECONDS = 1.0


class Outlet:
    """`notice` gives the line that says how many were dropped."""

    def __init__(self, notice: Callable[[int], bytes]) -> None:
        self.on_drop: Callable[[int], None] = lambda _: None
        self._notice = notice
        self._waiting: SimpleQueue[bytes | threading.Event] = SimpleQueue()
        self._is_open = False
        self._counting = threading.RLock()  # a finalizer can log in the middle of a count
        self._dropped = self._mentioned = 0

    def open(self) -> None:
        if not self._is_open:
            self._is_open = True
            threading.Thread(target=self._drain, name="log", daemon=True).start()

    def put(self, line: bytes) -> None:
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(line)
        else:
            self._drop(1)

    def flush(self) -> None:
        """Wait a moment for the lines so far to be written."""
        self._waiting.put(written := threading.Event())
        written.wait(FLUSH_SECONDS)

    def _drop(self, count: int) -> None:
        with self._counting:
            self._dropped += count
        self.on_drop(count)

    def _drain(self) -> None:
        chunk = bytearray()
        while True:
            item = self._waiting.get()
            if isinstance(item, threading.Event):
                self._empty(chunk)
                item.set()
                continue
            if len(chunk) + len(item) > ATOMIC_WRITE:
                self._empty(chunk)
            chunk += item
            if self._waiting.empty():
                self._empty(chunk)
                time.sleep(REST_SECONDS)

    def _empty(self, chunk: bytearray) -> None:
        """Write these lines, and then the number of any that were dropped meanwhile."""
        if not _write(chunk):
            self._drop(chunk.count(b"\n"))
            chunk.clear()
        count = self._dropped - self._mentioned
        if count and _write(bytearray(self._notice(count))):
            self._mentioned += count


def _write(chunk: bytearray) -> bool:
    """What could not be written, as on a full disk, stays in `chunk`."""
    try:
        while chunk:
            del chunk[: os.write(STANDARD_ERROR, chunk)]
    except OSError:
        return False
    return True
