"""A process that has imported pfws, and forks a copy of itself for each command that it is sent.

Importing takes most of a server's start. A copy skips that, and is otherwise a process like any
other: it runs the installed script, with its own arguments, environment, folder and output.
`forks.py` is the other end.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress

PRELOADED = [
    "service.cli",
    "service.server",
    "service.app",
    # Libraries load these only when they are first used.
    "anyio._backends._asyncio",
    "psycopg",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
    "uvicorn.lifespan.on",
    "uvicorn.loops.auto",
    "uvicorn.protocols.http.auto",
    "uvloop",
]


def preload():
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()  # a collection would write to every object, and so copy its page


def fork_for_each_request(requests):
    """Returns only in a copy, with its request. The rest exit once the tests hang up."""
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            requests.close()
            return fork_and_watch(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def fork_and_watch(channel_descriptor, *outputs):
    """Only a parent can learn an exit status, so each copy has a parent that reports it."""
    with socket.socket(fileno=channel_descriptor) as channel:
        with channel.makefile() as lines:
            request = json.loads(lines.readline())
        if (pid := os.fork()) == 0:
            return request, outputs
        try:
            threading.Thread(target=kill_when_abandoned, args=(channel, pid)).start()
            with suppress(OSError):
                channel.sendall(b"%d\n" % pid)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)


def kill_when_abandoned(channel, pid):
    """The channel closes when the tests end, even by `kill -9`."""
    with suppress(OSError):
        channel.recv(1)
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def become(request, outputs):
    for output, stream in zip(outputs, (sys.stdout, sys.stderr), strict=True):
        os.dup2(output, stream.fileno())
        os.close(output)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    time.tzset()
    tempfile.tempdir = None  # it remembers the old TMPDIR
    sys.argv = request["command"]
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    preload()
    become(*fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))
