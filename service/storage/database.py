"""Connections and transactions, for threads and for the event loop."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar, TypeVarTuple

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from service import limits
from service.errors import Locked, Unavailable, outcome_unknown
from service.storage.dialects import DIALECTS, dialect_of, open_engine
from service.storage.dialects.base import LOCK_WAIT_SECONDS, READ_THREADS, Collision
from service.storage.dialects.postgres import LOCK_NOT_AVAILABLE
from service.storage.tables import SCHEMA_VERSION, VERSION_TABLE

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
READ_ONLY_TRANSACTION = "25006"  # a standby, as after a failover
READ_VERSION = f"SELECT version_num FROM {VERSION_TABLE}"
DEADLOCK = "40P01"
log = logging.getLogger(__name__)


class Database:
    def __init__(self, url: str) -> None:
        self.engine = open_engine(url)
        self._writers = ThreadPoolExecutor(DIALECTS[self.engine.name].write_threads, "write")
        self._readers = ThreadPoolExecutor(READ_THREADS, "read")
        self._waiting = 0
        self._away_at = -math.inf

    @property
    def name(self) -> str:
        """The address, without credentials."""
        url = self.engine.url
        host = url.host or ",".join(url.normalized_query.get("host", ())) or None
        return str(URL.create(url.get_backend_name(), None, None, host, url.port, url.database))

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction(is_write=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction, durably committed by the time that the block ends."""
        return self._transaction(is_write=True)

    async def read(
        self, query: Callable[[Connection, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        if self._waiting >= limits.MAX_QUEUED_READS:
            raise Unavailable("busy", "too many reads are waiting; retry shortly")
        self._waiting += 1
        try:
            return await self._run(self._readers, self.reading, query, *arguments)
        finally:
            self._waiting -= 1

    async def write(
        self, change: Callable[[Connection, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        return await self._run(self._writers, self.writing, change, *arguments)

    async def rehearse(self, change: Callable[[Connection], object]) -> None:
        """Find out whether a write would succeed, and store nothing."""

        def undone(connection: Connection) -> None:
            change(connection)
            connection.rollback()

        await self.write(undone)

    def refuse_if_away_since(self, queued_at: float) -> None:
        """For work that has waited in a queue, since this `time.monotonic()`.

        Finding the database away can take seconds. A queue must not spend them once for each item.
        """
        if self._away_at > queued_at:
            raise _unavailable()

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    def _run(
        self,
        threads: ThreadPoolExecutor,
        transaction: Callable[[], AbstractContextManager[Connection]],
        work: Callable[[Connection, *Arguments], Result],
        *arguments: *Arguments,
    ) -> asyncio.Future[Result]:
        queued_at = time.monotonic()

        def run() -> Result:
            self.refuse_if_away_since(queued_at)
            with transaction() as connection:
                return work(connection, *arguments)

        return asyncio.get_running_loop().run_in_executor(threads, run)

    @contextmanager
    def _transaction(self, is_write: bool) -> Iterator[Connection]:
        for may_retry in (True, False):
            has_begun = is_committing = False
            try:
                with self.engine.connect() as connection, ExitStack() as held:
                    dialect = dialect_of(connection)
                    if is_write:
                        held.enter_context(dialect.turn_to_write(connection, LOCK_WAIT_SECONDS))
                        held.callback(connection.rollback)  # before the turn ends
                    _require_own_schema(dialect.begin(connection, is_write, READ_VERSION))
                    has_begun = True
                    yield connection
                    if is_committing := is_write:
                        connection.commit()
                return
            except DBAPIError as error:
                is_silent = isinstance(error.orig, TimeoutError)
                if may_retry and error.connection_invalidated and not (has_begun or is_silent):
                    continue  # it was closed while idle, and the pool now renews all of its own
                if (state := getattr(error.orig, "sqlstate", None)) == DEADLOCK:
                    raise Collision from error
                if state == READ_ONLY_TRANSACTION:
                    self.engine.dispose()
                elif not _is_passing(error):
                    raise
                if is_silent or not has_begun:
                    self._away_at = time.monotonic()
                log.warning("database unavailable: %s", first_line(error))
                is_unknown = is_committing and (is_silent or error.connection_invalidated)
                kind = Locked if state == LOCK_NOT_AVAILABLE else Unavailable
                raise (outcome_unknown() if is_unknown else _unavailable(kind)) from error


def _is_passing(error: DBAPIError) -> bool:
    return error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)


def _unavailable(kind: type[Unavailable] = Unavailable) -> Unavailable:
    return kind("database_unavailable", "the database is away, full or locked; retry shortly")


def _require_own_schema(found: str) -> None:
    """A newer release may migrate the database while this one runs, which must then keep off."""
    if found != SCHEMA_VERSION:
        raise Unavailable(
            "schema_mismatch",
            f"the database has schema version {found}, and this replica works on {SCHEMA_VERSION};"
            " replace it with the newest pfws, and retry",
        )


def first_line(error: BaseException | None) -> str:
    """The driver's own account of a failure, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
