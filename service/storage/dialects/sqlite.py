"""SQLite, whose one write lock makes most others needless."""

import os
import sqlite3
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from service.errors import CannotStart
from service.storage.dialects.base import (
    LOCK_WAIT_SECONDS,
    READ_THREADS,
    Collision,
    Dialect,
    Lock,
    Write,
    column_names,
    on_conflict,
)
from service.storage.tables import units, visits

MOST_VALUES = 8_000  # in one statement
UNITS_AT_ONCE = 20_000
OWNER_ONLY = 0o600
POLL_SECONDS = 0.001


class SQLite(Dialect):
    write_threads = 1  # waiting for the lock means polling
    clock = "pfws_clock()"
    among = "IN (SELECT value FROM json_each(?))"
    only_filter = "+"
    units = units.name
    visits_by_unit = f"{units} CROSS JOIN {visits.name} USING (id, experiment)"

    def create_engine(self, url: URL) -> Engine:
        if url.database in (None, "", ":memory:"):
            raise CannotStart("SQLite needs a file, as in sqlite:///pfws.db")
        engine = create_engine(
            url,
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            pool_size=self.write_threads + READ_THREADS,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        return engine

    @contextmanager
    def turn_to_write(self, connection: Connection, seconds: float) -> Iterator[None]:
        """A commit goes on to a checkpoint after it has let go of SQLite's own lock.

        Before 3.51.3, a write by another process at that moment can be lost: the WAL-reset bug.
        """
        lock: FileLock = connection.info["turn"]
        try:
            lock.acquire(seconds, POLL_SECONDS)
        except (Timeout, OSError) as error:
            raise OperationalError(None, None, error) from error
        try:
            yield
        finally:
            lock.release()

    def begin(self, connection: Connection, is_write: bool, first_query: str) -> Any:
        if is_write:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        return connection.exec_driver_sql(first_query).scalar()

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA busy_timeout = 600000")
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000:.0f}")

    def lock_activity(self, connection: Connection) -> None:
        """The write lock has done so already."""

    def lock_experiments(
        self, connection: Connection, wanted: Mapping[str, Lock], wait: float
    ) -> dict[str, bool]:
        return {uid: lock is not Lock.SHARED for uid, lock in wanted.items()}

    def narrow_encoding(self, connection: Connection) -> str | None:
        return None

    def exclude_readers(self, connection: Connection, table: str, seconds: float = 0) -> None:
        """The write lock has done so already."""

    def as_list(self, values: Collection[str]) -> str:
        return to_json(list(values)).decode()

    def upsert(self, connection: Connection, *writes: Write) -> None:
        # One statement for many rows: executemany would give up the GIL once a row.
        for table, rows in writes:
            names = column_names(table)
            marks, size = f"({','.join('?' * len(names))})", MOST_VALUES // len(names)
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                written = connection.exec_driver_sql(
                    f"INSERT INTO {table.name} ({','.join(names)})"
                    f" VALUES {','.join([marks] * len(part))} {on_conflict(table)}",
                    tuple(chain.from_iterable(map(itemgetter(*names), part))),
                )
                if written.rowcount != len(part):
                    raise Collision

    def purge_units(self, connection: Connection, uids: Collection[str], after: str) -> str | None:
        """In the order of their keys, so that each page is written once."""
        following = f"FROM {units.name} WHERE unit_key > ?"
        last: str | None = connection.exec_driver_sql(
            f"SELECT unit_key {following} ORDER BY unit_key LIMIT 1 OFFSET {UNITS_AT_ONCE}",
            (after,),
        ).scalar()
        connection.exec_driver_sql(
            f"DELETE {following} AND unit_key <= ? AND +experiment {self.among}",
            (after, last or "\x7f", self.as_list(uids)),
        )
        return last


def _configure(connection: sqlite3.Connection, pooled: ConnectionPoolEntry) -> None:
    path = connection.execute("PRAGMA database_list").fetchall()[0][2]
    _keep_from_others(path)
    pooled.info["turn"] = _lock_beside(path)
    # Its own has only milliseconds. With no arguments, this one is called once in a statement.
    connection.create_function("pfws_clock", 0, lambda: time.time(), deterministic=True)
    # WAL lets reads run beside the writer. Switching to it ignores the busy timeout.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    # A commit touches a few pages of each experiment in it, and the next ones touch them again.
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
    connection.execute("PRAGMA cache_size = -16000")
    connection.execute("PRAGMA journal_size_limit = 67108864")  # shrink after an import


def _lock_beside(path: str) -> FileLock:
    """Its file has the database's mode and owner, even if a command run by root made it."""
    file, database = f"{path}-turn", os.stat(path)
    mode = stat.S_IMODE(database.st_mode)
    with suppress(OSError, AttributeError):  # it exists, or Windows has no owners
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, mode))
        os.chmod(file, mode)  # whatever the umask
        os.chown(file, database.st_uid, database.st_gid, follow_symlinks=False)
    return FileLock(file, mode=mode)


def _keep_from_others(path: str) -> None:
    """The files hold the salts. One that only a group can read was made so on purpose."""
    for file in (path, f"{path}-wal", f"{path}-shm"):
        with suppress(OSError):
            if os.stat(file).st_mode & stat.S_IRWXO:
                os.chmod(file, OWNER_ONLY)
