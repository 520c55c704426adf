"""A real `pfws serve` process on loopback."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

PFWS = [str(Path(sys.executable).with_name("pfws"))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**variables):
    """This process's environment, less any settings of a real pfws."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PFWS_")}
    return {**inherited, "OPENBLAS_NUM_THREADS": "1", **variables}


def run_on(database, *arguments):
    """Run a `pfws` command on the database, and return its JSON."""
    variables = environment(PFWS_DATABASE_URL=database)
    return json.loads(subprocess.check_output([*PFWS, *arguments, "--json"], env=variables))


def eventually(check, seconds=30):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return result


class Server:
    """`http` is a client for it, which sends `key` if there is one."""

    def __init__(self, database, *flags, key=None, command=PFWS, popen=None, **variables):
        self.database, self.port = database, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*command, "serve", "--port", str(self.port), *flags]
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
        return httpx2.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def launch(self):
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdout=self._log, stderr=self._log, **self._popen
        )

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
