"""A throwaway Postgres cluster, run from the installed binaries."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.harness.server import free_port


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


def _signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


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

    @contextmanager
    def frozen(self):
        """Its connections stay open and new ones are accepted, but nothing answers."""
        pids = [int((self._folder / "data/postmaster.pid").read_text().split()[0])]
        try:
            with self._connect() as connection:
                os.kill(pids[0], signal.SIGSTOP)  # first, so that it starts no more processes
                others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
                pids += [pid for (pid,) in connection.execute(others)]
            _signal_all(pids, signal.SIGSTOP)
            yield
        finally:
            _signal_all(pids, signal.SIGCONT)

    def create_database(self, encoding=None, **settings):
        name = f"test_{secrets.token_hex(4)}"
        options = f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0" if encoding else ""
        self.execute(f"CREATE DATABASE {name} {options}")
        for setting, value in settings.items():
            self.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return self._url(name)

    def execute(self, statement):
        with self._connect() as connection:
            connection.execute(statement)

    def _connect(self):
        return psycopg.connect(self._url("postgres"), autocommit=True)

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
