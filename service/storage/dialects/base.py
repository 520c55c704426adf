"""What storage needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, Table

from service.storage.codec import Row

Rows = list[Row]
Write = tuple[Table, Rows]  # whole rows
LOCK_WAIT_SECONDS = 5.0
READ_THREADS = 4


class Lock(Enum):
    """How a transaction wants to hold an experiment."""

    SHARED = 1
    ALONE_IF_FREE = 2
    ALONE = 3


class Collision(Exception):
    """Another transaction has written one of the same rows first. Nothing was stored."""


def fetch(result: CursorResult[Any]) -> Rows:
    """Every row, by column name.

    Never work on rows while they are still being read. After an error there, SQLite would keep
    the statement's old view of the database, and the pooled connection could never write again.
    """
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


class Dialect(ABC):
    """The bulk statements are plain SQL: on the request path, compiling them costs too much.

    The drivers begin no transaction by themselves.

    Attributes:
        clock: SQL for the time, in Unix seconds, that all replicas share.
        among: SQL for "is in this list", whose parameter comes from `as_list`.
        only_filter: Goes before a column that an index should not be searched by.
        units: The table that is indexed by `unit_key` and `experiment`.
        visits_by_unit: That table, joined to the visits unless it is theirs.
    """

    write_threads: int
    clock: str
    among: str
    only_filter: str
    units: str
    visits_by_unit: str

    @abstractmethod
    def create_engine(self, url: URL) -> Engine: ...

    def turn_to_write(self, connection: Connection, seconds: float) -> AbstractContextManager[Any]:
        """To hold from before a writing transaction until after its commit."""
        return nullcontext()

    @abstractmethod
    def begin(self, connection: Connection, is_write: bool, first_query: str) -> Any:
        """Begin a transaction, and return the one value of its first query."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Begin a transaction that excludes other migrations, however long they take."""

    @abstractmethod
    def lock_activity(self, connection: Connection) -> None:
        """In a writing transaction, exclude the others that call this."""

    @abstractmethod
    def lock_experiments(
        self, connection: Connection, wanted: Mapping[str, Lock], wait: float
    ) -> dict[str, bool]:
        """For each uid that is now locked, whether it is held alone.

        With `wait` at 0, the others are left out. Otherwise it waits for so many seconds.
        """

    @abstractmethod
    def narrow_encoding(self, connection: Connection) -> str | None:
        """The name of the database's encoding, if it lacks some characters."""

    @abstractmethod
    def exclude_readers(self, connection: Connection, table: str, seconds: float = 0) -> None:
        """Wait for the writing transactions that have read this table, and hold back new ones.

        It gives up after so many `seconds`, if those are not 0.
        """

    def now(self, connection: Connection) -> float:
        """Read it after taking a lock, not before."""
        return float(connection.exec_driver_sql(f"SELECT {self.clock}").scalar_one())

    @abstractmethod
    def as_list(self, values: Collection[str]) -> Any: ...

    def select(
        self, connection: Connection, query: str, *lists: Collection[str]
    ) -> Sequence[Sequence[Any]]:
        """The rows of a query that has `among` once for each list. None if any is empty."""
        if not all(lists):
            return []
        return connection.exec_driver_sql(query, tuple(map(self.as_list, lists))).all()

    @abstractmethod
    def upsert(self, connection: Connection, *writes: Write) -> None:
        """Insert the rows, or change those that exist. Give each table once.

        Raises `Collision` if a row cannot change, or its `version` is not the one that follows.
        """

    @abstractmethod
    def purge_units(self, connection: Connection, uids: Collection[str], after: str) -> str | None:
        """Forget some units of deleted visits, from this key on. Returns where to go on, if so."""


@cache
def column_names(table: Table) -> list[str]:
    return [str(column.name) for column in table.columns]


@cache
def on_conflict(table: Table) -> str:
    key = ", ".join(column.name for column in table.primary_key)
    changing = [c.name for c in table.columns if not (c.primary_key or c.info.get("is_fixed"))]
    if not changing:
        return "ON CONFLICT DO NOTHING"
    update = ", ".join(f"{name} = excluded.{name}" for name in changing)
    guard = f" WHERE {table.name}.version = excluded.version - 1" if "version" in changing else ""
    return f"ON CONFLICT ({key}) DO UPDATE SET {update}{guard}"
