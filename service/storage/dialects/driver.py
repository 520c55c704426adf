"""A Postgres connection that gives up on a silent server.

A frozen server keeps no `statement_timeout`, and its kernel still answers TCP's keepalives.
"""

import time
from typing import Any, Self

import psycopg
from psycopg.abc import RV, PQGen


class Silence(psycopg.OperationalError, TimeoutError):
    pass


class LastResultCursor(psycopg.Cursor[Any]):
    """Several statements can then share a round trip."""

    def execute(self, *arguments: Any, **options: Any) -> Self:
        return super().execute(*arguments, **options).set_result(-1)


class ImpatientConnection(psycopg.Connection[Any]):
    reply_timeout: float  # seconds

    @classmethod
    def open(cls, reply_timeout: float, *arguments: Any, **options: Any) -> Self:
        connection = cls.connect(*arguments, cursor_factory=LastResultCursor, **options)
        connection.reply_timeout = reply_timeout
        return connection

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        """Every exchange with the server passes through here."""
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except Silence:
            self.close()
            raise

    def _watched(self, exchange: PQGen[RV]) -> PQGen[RV]:
        """The driver resumes this ten times a second. A slow transfer is not silence."""
        try:
            wanted, heard_at = next(exchange), time.monotonic()
            while True:
                ready = yield wanted
                if not ready and time.monotonic() - heard_at > self.reply_timeout:
                    raise Silence(f"the server has not answered for {self.reply_timeout:g} s")
                wanted = exchange.send(ready)
                if ready:
                    heard_at = time.monotonic()
        except StopIteration as finished:
            result: RV = finished.value
            return result
