"""A throwaway Postgres cluster, run from the installed binaries."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.harness.server import free_port


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    def __init__(self):
        self.binaries = find_binaries()
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="pfws-postgres-"))
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)

    def __enter__(self):
        self.run("initdb", "-D", "data", "-U", "pfws", "-A", "trust", "-E", "UTF8", "--no-sync")
        self._watchdog = self._stop_when_abandoned()
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        self._watchdog.communicate()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        """As in a crash: the next start must recover."""
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def create_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _stop_when_abandoned(self):
        """The cluster is a daemon. This pipe closes when the tests end, even by `kill -9`."""
        script = 'read _; "$0" -D data -m immediate stop > /dev/null 2>&1'
        return subprocess.Popen(
            ["sh", "-c", script, self.binaries / "pg_ctl"],
            stdin=subprocess.PIPE,
            cwd=self._folder,
            user=self._user,
            start_new_session=True,
        )

    def _url(self, name):
        return f"postgresql://pfws@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments):
        command = [self.binaries / program, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
