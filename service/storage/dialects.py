"""All that differs between SQLite and Postgres."""

import math
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import URL, Connection, CursorResult, Engine, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from service.errors import CannotStart
from service.storage.codec import Row

Rows = list[Row]
Write = tuple[Table, Rows]  # whole rows
LOCK_WAIT_SECONDS = 5
READ_THREADS = 4
REPLY_SECONDS = 10  # the longest statement, of the largest import, takes under one


def fetch(result: CursorResult[Any]) -> Rows:
    """Every row, by column name.

    Never work on rows while they are still being read. After an error there, SQLite would keep
    the statement's old view of the database, and the pooled connection could never write again.
    """
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


class Dialect(ABC):
    """The bulk statements are plain SQL: on the request path, compiling them costs too much."""

    write_threads: int
    among: str  # SQL for "is in this JSON list"

    @abstractmethod
    def create_engine(self, url: URL) -> Engine: ...

    @abstractmethod
    def begin_write(self, connection: Connection) -> None: ...

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Begin a transaction that excludes other migrations, however long they take."""

    @abstractmethod
    def lock_activity(self, connection: Connection) -> None:
        """In a writing transaction, exclude the others that call this."""

    @abstractmethod
    def narrow_encoding(self, connection: Connection) -> str | None:
        """The name of the database's encoding, if it lacks some characters."""

    @abstractmethod
    def exclude_readers(self, connection: Connection, table: str) -> None:
        """Wait for the writing transactions that have read this table, and hold back new ones."""

    @abstractmethod
    def now(self, connection: Connection) -> float:
        """The clock that all replicas share. Read it after taking a lock, not before."""

    def select_where_in(self, connection: Connection, query: str, values: Sequence[str]) -> Rows:
        """Rows of `query`, which ends with the column that must be one of `values`."""
        if not values:
            return []
        statement = f"{query} {self.among}"
        return fetch(connection.exec_driver_sql(statement, (to_json(values).decode(),)))

    @abstractmethod
    def lock_where_in(
        self, connection: Connection, query: str, values: Sequence[str], wait: bool
    ) -> tuple[Rows, float]:
        """Select and lock, then read the clock. Without `wait`, locked rows are left out."""

    @abstractmethod
    def upsert(self, connection: Connection, *writes: Write) -> None:
        """Insert or replace the rows. Give each table once."""


class SQLite(Dialect):
    write_threads = 1  # the database has one write lock, and waiting for it means polling
    among = "IN (SELECT value FROM json_each(?))"
    _MOST_VALUES = 8_000

    def create_engine(self, url: URL) -> Engine:
        if url.database in (None, "", ":memory:"):
            raise CannotStart("SQLite needs a file, as in sqlite:///pfws.db")
        # The driver's own BEGIN comes too late to make read-then-write atomic, so it is off.
        engine = create_engine(
            url,
            connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
            pool_size=self.write_threads + READ_THREADS,
            hide_parameters=True,
        )
        event.listen(engine, "connect", self._configure)
        return engine

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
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
        connection.execute("PRAGMA journal_size_limit = 67108864")  # shrink after an import

    def begin_write(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA busy_timeout = 600000")
        try:
            self.begin_write(connection)
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

    def narrow_encoding(self, connection: Connection) -> str | None:
        return None

    def exclude_readers(self, connection: Connection, table: str) -> None:
        """The one write lock has done so already."""

    def lock_activity(self, connection: Connection) -> None:
        """The one write lock has done so already."""

    def now(self, connection: Connection) -> float:
        return time.time()

    def lock_where_in(
        self, connection: Connection, query: str, values: Sequence[str], wait: bool
    ) -> tuple[Rows, float]:
        return self.select_where_in(connection, query, values), self.now(connection)

    def upsert(self, connection: Connection, *writes: Write) -> None:
        # One statement for many rows: executemany would give up the GIL once a row.
        for table, rows in writes:
            names = _names(table)
            marks, size = f"({','.join('?' * len(names))})", self._MOST_VALUES // len(names)
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                values = ",".join([marks] * len(part))
                connection.exec_driver_sql(
                    f"INSERT INTO {table.name} ({','.join(names)}) VALUES {values}"
                    f" {_replacing(table)}",
                    tuple(chain.from_iterable(map(itemgetter(*names), part))),
                )


class Postgres(Dialect):
    write_threads = 6
    _CLOCK = "date_part('epoch', clock_timestamp())"
    among = "= ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"
    _SCHEMA_LOCK = 0x70667773  # "pfws"
    _CONNECTION_DEFAULTS = (
        ("application_name", "pfws"),
        ("connect_timeout", "3"),
        # Notice a server that vanished without closing the connection.
        ("keepalives_idle", "10"),
        ("keepalives_interval", "2"),
        ("tcp_user_timeout", "15000"),
    )

    def create_engine(self, url: URL) -> Engine:
        from service.storage.silence import ImpatientConnection  # SQLite need not load the driver

        query = {**dict(self._CONNECTION_DEFAULTS), **url.query, "client_encoding": "utf8"}
        reply_timeout = _seconds(query.pop("reply_timeout", REPLY_SECONDS))
        # A plan prepared while a table was small would go on scanning it when it is large.
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=query),
            connect_args={"prepare_threshold": None},
            pool_size=self.write_threads + READ_THREADS,
            pool_use_lifo=True,
            hide_parameters=True,
        )

        def connect(_dialect: object, _record: object, arguments: Any, options: Any) -> Any:
            return ImpatientConnection.open(reply_timeout, *arguments, **options)

        event.listen(engine, "do_connect", connect)
        event.listen(engine, "connect", self._configure)
        return engine

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        connection.execute(
            f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s';"
            # A frozen replica must not hold an experiment's lock for ever.
            " SET idle_in_transaction_session_timeout = '10s';"
            " SET default_transaction_isolation = 'read committed';"
            " SET extra_float_digits = 3;"
            # `off` loses commits in a crash, and `local` and `remote_write` can in a failover.
            " SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
            " WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)"
        )
        connection.commit()

    def begin_write(self, connection: Connection) -> None:
        """The driver begins by itself, and rows are locked one by one."""

    def lock_schema(self, connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.reply_timeout = math.inf
        connection.detach()  # so that no request gets it afterwards
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self._SCHEMA_LOCK})")

    def narrow_encoding(self, connection: Connection) -> str | None:
        encoding: str = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        # SQL_ASCII converts nothing, and so keeps any UTF-8 as it is.
        return None if encoding in ("UTF8", "SQL_ASCII") else encoding

    def exclude_readers(self, connection: Connection, table: str) -> None:
        connection.exec_driver_sql(f"LOCK TABLE {table} IN ACCESS EXCLUSIVE MODE")

    def lock_activity(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self._SCHEMA_LOCK + 1})")

    def now(self, connection: Connection) -> float:
        return float(connection.exec_driver_sql(f"SELECT {self._CLOCK}").scalar_one())

    def lock_where_in(
        self, connection: Connection, query: str, values: Sequence[str], wait: bool
    ) -> tuple[Rows, float]:
        # The outer query reads the clock as each row comes, so after any wait for its lock.
        locking = f"{query} {self.among} FOR UPDATE {'' if wait else 'SKIP LOCKED'}"
        statement = f"WITH locked AS MATERIALIZED ({locking}) "
        statement += f"SELECT *, {self._CLOCK} AS locked_at FROM locked"
        rows = fetch(connection.exec_driver_sql(statement, (to_json(values).decode(),)))
        return rows, max((row["locked_at"] for row in rows), default=0.0)

    def upsert(self, connection: Connection, *writes: Write) -> None:
        # One statement for all tables, and one JSON parameter for each: the driver takes longer
        # over a round trip, or to adapt each value, than the server takes to parse.
        inserts, contents = [], []
        for table, rows in writes:
            if rows:
                inserts.append(
                    f"into_{table.name} AS (INSERT INTO {table.name} SELECT * FROM"
                    f" json_populate_recordset(NULL::{table.name}, %s::json) {_replacing(table)})"
                )
                contents.append(to_json(rows).decode())
        if inserts:
            connection.exec_driver_sql(f"WITH {','.join(inserts)} SELECT", tuple(contents))


def _seconds(reply_timeout: Any) -> float:
    with suppress(TypeError, ValueError):
        if float(reply_timeout) > 0:
            return float(reply_timeout)
    raise CannotStart("the database URL's reply_timeout must be a positive number of seconds")


@cache
def _names(table: Table) -> list[str]:
    return [str(column.name) for column in table.columns]


@cache
def _replacing(table: Table) -> str:
    key = ", ".join(column.name for column in table.primary_key)
    others = (column.name for column in table.columns if not column.primary_key)
    return f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in others)}"


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": Postgres()}


def dialect_of(connection: Connection) -> Dialect:
    return DIALECTS[connection.dialect.name]


def open_engine(address: str) -> Engine:
    try:
        url = make_url(address)
        backend = url.get_backend_name()
        dialect = DIALECTS["postgresql" if backend == "postgres" else backend]
    except (ArgumentError, KeyError, ValueError):
        # The address is not repeated, since it may hold a password.
        raise CannotStart(
            "the database URL must look like sqlite:///pfws.db or postgresql://user:password@host/name"
        ) from None
    return dialect.create_engine(url)
