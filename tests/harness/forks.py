"""Start `pfws` commands cheaply, as copies of `fork_server.py`."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

PROGRAM = Path(__file__).with_name("fork_server.py")


class ForkServer:
    """It starts on first use. Closing it kills the copies that still run."""

    def __init__(self, environment):
        self._environment = environment
        self._requests, self._their_end = socket.socketpair()
        self._process = None
        self._copies = []
        self._lock = threading.Lock()

    def start(self, command, environment, out, err):
        """`command` begins with a Python script. It writes to the files `out` and `err`."""
        channel, their_end = socket.socketpair()
        with self._lock, their_end:
            self._process = self._process or self._launch()
            socket.send_fds(self._requests, [b"."], [one.fileno() for one in (their_end, out, err)])
        request = {"command": command, "environment": environment, "folder": os.getcwd()}
        channel.sendall(json.dumps(request).encode() + b"\n")
        copy = Copy(command, channel)
        self._copies.append(copy)
        return copy

    def close(self):
        for copy in self._copies:
            copy.kill()
            copy.wait()
        self._requests.close()
        self._their_end.close()
        if self._process:
            self._process.wait(30)

    def _launch(self):
        descriptor = self._their_end.fileno()
        with self._their_end:
            return subprocess.Popen(
                # -P keeps this folder's modules from hiding others.
                [sys.executable, "-P", PROGRAM, str(descriptor)],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C is for the tests, which then stop their servers
            )


class Copy:
    """A forked process, with the methods of `subprocess.Popen` that control one."""

    def __init__(self, command, channel):
        self.args, self.returncode = command, None
        with channel:
            self._reports = channel.makefile("rb", buffering=0)
        self.pid = self._next_report()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._reports], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._reports:
                self.returncode = self._next_report()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _next_report(self):
        line = self._reports.readline()
        assert line, "the fork server has failed: see its standard error"
        return int(line)
