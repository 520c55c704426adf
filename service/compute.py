"""Processes for long calculations. In a thread they would hold the GIL, and stall every request."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar, TypeVarTuple

from service.errors import Unavailable

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
NICENESS = 10


class ProcessPool:
    """Starts its processes on first use, and refuses work past `capacity`."""

    def __init__(self, processes: int, capacity: int) -> None:
        self._processes, self._capacity = processes, capacity
        self._jobs = 0
        self._executor: ProcessPoolExecutor | None = None
        self._lifeline = multiprocessing.Pipe(duplex=False)

    async def run(self, job: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        if self._jobs >= self._capacity:
            raise Unavailable("busy", "too many long calculations are waiting; retry shortly")
        executor = self._executor = self._executor or ProcessPoolExecutor(
            self._processes, multiprocessing.get_context("spawn"), _prepare, (self._lifeline[0],)
        )
        self._jobs += 1
        try:
            return await asyncio.wrap_future(executor.submit(job, *arguments))
        except BrokenExecutor as error:
            if self._executor is executor:
                self._executor = None
            raise Unavailable("busy", "a calculation's process was killed; retry") from error
        finally:
            self._jobs -= 1

    async def run_if(
        self, is_long: bool, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """A short job is done sooner in a thread than a process could be handed it."""
        if is_long:
            return await self.run(job, *arguments)
        return await asyncio.to_thread(lambda: job(*arguments))

    def close(self) -> None:
        self._lifeline[1].close()
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
        self._lifeline[0].close()


def _prepare(lifeline: "Connection[None, None]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=_exit_when_cut, args=(lifeline,), daemon=True).start()


def _exit_when_cut(lifeline: "Connection[None, None]") -> None:
    """The pipe closes when the service ends, even by `kill -9`."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)
