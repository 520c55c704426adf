"""A real `pfws serve` process on loopback."""

import json
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.forks import ForkServer

PFWS = [str(Path(sys.executable).with_name("pfws"))]
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow, and none is used
_fork_server = None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**variables):
    """This process's environment, less any settings of a real pfws."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PFWS_")}
    return {**inherited, "OPENBLAS_NUM_THREADS": "1", **variables}


@contextmanager
def forking():
    """Within this, `pfws` is forked with its imports done. Outside, as in benchmarks, it is not."""
    global _fork_server
    with closing(ForkServer(environment())) as _fork_server:
        try:
            yield
        finally:
            _fork_server = None


def start_pfws(arguments, variables, out, err):
    """Start a `pfws` command that writes to these files, and return its process."""
    command = [*PFWS, *map(str, arguments)]
    if _fork_server:
        return _fork_server.start(command, variables, out, err)
    return subprocess.Popen(command, env=variables, stdout=out, stderr=err)


def run_pfws(*arguments, **variables):
    """Run a `pfws` command to its end, and return a `subprocess.CompletedProcess`."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = start_pfws(arguments, environment(**variables), out, err)
        try:
            process.wait(90)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(process.args, process.wait(), out.read(), err.read())


def run_on(database, *arguments):
    """Run a `pfws` command on the database, and return its JSON."""
    done = run_pfws(*arguments, "--json", PFWS_DATABASE_URL=database)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def eventually(check, seconds=30):
    """Poll until `check` returns something true, and return that."""
    began = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not true after {seconds} s"
        time.sleep(min(0.01 + waited / 20, 0.05))  # a long wait should not busy a core
    return result


class Server:
    """`http` is a client for it, which sends `key` if there is one.

    Give a `command`, such as `PFWS`, to start it cold and never by a fork. Variables that are read
    before or during the imports, such as PYTHONPATH, need that.
    """

    def __init__(self, database, *flags, key=None, command=None, popen=None, **variables):
        self.database, self.port = database, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = command or (PFWS if popen else None)
        self._arguments = ["serve", "--port", str(self.port), *flags]
        self._environment = environment(PFWS_DATABASE_URL=database, **variables)
        self._popen = popen or {}
        if key:
            self._environment["PFWS_ADMIN_KEY"] = key
        self.http = self.client(key)
        self._log = tempfile.NamedTemporaryFile("ab", prefix="pfws-log-")  # noqa: SIM115
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.stop()
        self.http.close()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(
            base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=NO_CERTIFICATES
        )

    def total(self, name, **labels):
        """The sum of a metric. It is asked on a new connection, so that any worker may answer."""
        text = self.http.get("/metrics", headers={"Connection": "close"}).text
        return sum(
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def launch(self):
        if self._command:
            options = {"env": self._environment, "stdout": self._log, "stderr": self._log}
            self.process = subprocess.Popen(
                [*self._command, *self._arguments], **options | self._popen
            )
        else:
            self.process = start_pfws(self._arguments, self._environment, self._log, self._log)

    def wait_until_ready(self):
        eventually(self._is_ready, seconds=90)
        return self

    def start(self):
        self.launch()
        return self.wait_until_ready()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx2.TransportError:
            return False
