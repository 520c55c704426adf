"""Connections and transactions, for threads and for the event loop."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from service import limits
from service.errors import Unavailable
from service.storage.dialects import DIALECTS, READ_THREADS, dialect_of, open_engine
from service.storage.tables import SCHEMA_VERSION, VERSION_TABLE

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
READ_ONLY_TRANSACTION = "25006"  # a standby, as after a failover
log = logging.getLogger(__name__)


class Database:
    def __init__(self, url: str) -> None:
        self.engine = open_engine(url)
        self._writers = ThreadPoolExecutor(DIALECTS[self.engine.name].write_threads, "write")
        self._readers = ThreadPoolExecutor(READ_THREADS, "read")
        self._waiting = 0

    @property
    def name(self) -> str:
        """The address, without credentials."""
        url = self.engine.url
        return str(URL.create(url.get_backend_name(), None, None, url.host, url.port, url.database))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reporting_failures(), self.engine.connect() as connection:
            _require_own_schema(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, durably committed by the time that the block ends."""
        with self._reporting_failures(), self.engine.begin() as connection:
            dialect_of(connection).begin_write(connection)
            _require_own_schema(connection)
            yield connection

    async def read(
        self, query: Callable[[Connection, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        if self._waiting >= limits.MAX_QUEUED_READS:
            raise Unavailable("busy", "too many reads are waiting; retry shortly")

        def run() -> Result:
            with self.reading() as connection:
                return query(connection, *arguments)

        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._readers, run)
        finally:
            self._waiting -= 1

    async def write(
        self, change: Callable[[Connection, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        def run() -> Result:
            with self.writing() as connection:
                return change(connection, *arguments)

        return await asyncio.get_running_loop().run_in_executor(self._writers, run)

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == READ_ONLY_TRANSACTION:
                self.engine.dispose()
            elif not (
                error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
            ):
                raise
            log.warning("database unavailable: %s", first_line(error))
            raise Unavailable(
                "database_unavailable", "the database is away, full or locked; retry shortly"
            ) from error


def _require_own_schema(connection: Connection) -> None:
    """A newer release may migrate the database while this one runs, which must then keep off."""
    found = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if found != SCHEMA_VERSION:
        raise Unavailable(
            "schema_mismatch",
            f"the database has schema version {found}, and this replica works on {SCHEMA_VERSION};"
            " replace it with the newest pfws, and retry",
        )


def first_line(error: BaseException | None) -> str:
    """The driver's own account of a failure, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
