"""Processes for long calculations. In a thread they would hold the GIL, and stall every request."""

import asyncio
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar, TypeVarTuple, cast

from service.errors import Unavailable
from service.telemetry import logs

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
NICENESS = 10


class ProcessPool:
    """Starts its processes on first use, and refuses work past `capacity`.

    Cancelling a job ends its process, which `ProcessPoolExecutor` cannot do.
    """

    def __init__(self, processes: int, capacity: int) -> None:
        self._capacity, self._jobs = capacity, 0
        self._turns = asyncio.Semaphore(processes)
        self._threads = ThreadPoolExecutor(processes, "compute")
        self._is_busy: dict[_Worker, bool] = {}

    async def run(self, job: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        if self._jobs >= self._capacity:
            raise Unavailable("busy", "too many long calculations are waiting; retry shortly")
        self._jobs += 1
        try:
            async with self._turns:
                result, error = await self._call(job, arguments)
        finally:
            self._jobs -= 1
        if error is not None:
            raise error
        return cast(Result, result)

    async def run_if(
        self, is_long: bool, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """A short job is done sooner in a thread than a process could be handed it."""
        if is_long:
            return await self.run(job, *arguments)
        return await asyncio.to_thread(lambda: job(*arguments))

    def close(self) -> None:
        for worker in self._is_busy:
            worker.stop()
        self._threads.shutdown()

    async def _call(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> "_Outcome":
        worker = next((one for one, busy in self._is_busy.items() if not busy), None) or _Worker()
        self._is_busy[worker] = True
        try:
            outcome = await asyncio.wrap_future(self._threads.submit(worker.call, job, arguments))
        except BaseException:
            worker.stop()
            del self._is_busy[worker]
            raise
        self._is_busy[worker] = False
        return outcome


_Outcome = tuple[Any, Exception | None]


class _Worker:
    def __init__(self) -> None:
        self._watched, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._pipe: Connection[Any, _Outcome] | None = None

    def call(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome:
        """It blocks until the job or the process ends."""
        self._pipe = self._pipe or self._start()
        try:
            self._pipe.send((job, arguments))
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            raise Unavailable("busy", "a calculation's process was killed; retry") from error

    def stop(self) -> None:
        self._lifeline.close()

    def _start(self) -> "Connection[Any, _Outcome]":
        ours, theirs = multiprocessing.Pipe()
        with theirs, self._watched:
            spawning = multiprocessing.get_context("spawn")
            spawning.Process(target=_work, args=(theirs, self._watched)).start()
        return ours


def _work(pipe: "Connection[_Outcome, Any]", lifeline: "Connection[None, None]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    logs.configure("warning")
    threading.Thread(target=_exit_when_cut, args=(lifeline,), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_attempt(*pipe.recv()))


def _attempt(job: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome:
    try:
        return job(*arguments), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # pickling leaves the traceback behind
        return None, error


def _exit_when_cut(lifeline: "Connection[None, None]") -> None:
    """The pipe also closes when the service ends, even by `kill -9`."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)
