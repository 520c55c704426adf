"""What one process has of a client: its connections, queues and threads."""

import os
import time
from collections.abc import Callable, Sequence
from multiprocessing.util import Finalize, register_after_fork

from pfws_client.assigning import Assigner
from pfws_client.batches import events_route, feedback_route, withdrawals_route
from pfws_client.drops import Drop, Drops
from pfws_client.outbox import Outbox
from pfws_client.transport import Transport

FLUSH_SECONDS = 10.0
LONGEST_WAIT = 1e6  # seconds; a lock cannot wait for `math.inf`


class Session:
    def __init__(
        self,
        url: str,
        api_key: str | None,
        teams: Sequence[str],
        max_queue: int,
        on_drop: Callable[[Drop], object] | None,
    ) -> None:
        self.transport, self.drops = Transport(url, api_key), Drops(on_drop)
        self.assigner = Assigner(self.transport, self.drops)
        self.feedback = Outbox(feedback_route(), self.transport, self.drops, max_queue)
        self.events = Outbox(events_route(teams), self.transport, self.drops, max_queue)
        self.withdrawals = Outbox(withdrawals_route(), self.transport, self.drops, max_queue)
        self._parts = (self.assigner, self.feedback, self.events, self.withdrawals)
        self._pid = os.getpid()
        self._close_at_exit()
        # A forkserver's worker imports the program, and then forgets the finalizers that it set.
        register_after_fork(self, Session._close_at_exit)

    def flush(self, seconds: float) -> bool:
        until = time.monotonic() + min(seconds, LONGEST_WAIT)
        return all(part.wait(until - time.monotonic()) for part in self._parts)

    def close(self, seconds: float) -> None:
        self.flush(seconds)
        self._at_exit.cancel()
        for part in self._parts:
            part.close()
        self.transport.close()

    def _close_at_exit(self) -> None:
        """Unlike atexit, it runs in multiprocessing's workers too, and only in this process."""
        if os.getpid() == self._pid:  # a forked child has a copy of its parent's queues
            self._at_exit = Finalize(None, self.close, (FLUSH_SECONDS,), exitpriority=0)
