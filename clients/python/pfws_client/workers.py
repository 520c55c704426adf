"""A bounded number of threads, and the jobs that wait for one.

The standard library's pool would not do: a program cannot end until its threads have.
"""

import threading
from collections.abc import Callable

from pfws_client.drops import log

MOST_WORKERS = 128  # each holds a connection, and some systems allow a process only 256 files

Job = Callable[[], None]


class Workers:
    def __init__(self) -> None:
        self._lock, self._running = threading.Lock(), 0
        self._waiting: dict[Job, None] = {}  # in order

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._running == MOST_WORKERS:
                self._waiting[job] = None
                return
            self._running += 1
        # Outside the lock, since a busy interpreter takes milliseconds to start one.
        if start_thread(lambda: self._work(job)) is None:
            with self._lock:
                self._running -= 1
                self._waiting[job] = None

    def cancel(self, job: Job) -> bool:
        """Returns whether it was still waiting."""
        with self._lock:
            was_waiting = job in self._waiting
            self._waiting.pop(job, None)
            return was_waiting

    def _work(self, job: Job | None) -> None:
        while job is not None:
            try:
                job()
            except Exception:  # the thread's place must not be lost with it
                log.exception("a background job failed")
            job = self._take_or_leave()

    def _take_or_leave(self) -> Job | None:
        with self._lock:
            if (job := next(iter(self._waiting), None)) is None:
                self._running -= 1
            else:
                del self._waiting[job]
            return job


def start_thread(job: Job) -> threading.Thread | None:
    """None if the system allows no more, which must not fail the caller's page."""
    thread = threading.Thread(target=job, name="pfws", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread
