"""All that differs between SQLite and Postgres."""

from sqlalchemy import Connection, Engine, make_url
from sqlalchemy.exc import ArgumentError

from service.errors import CannotStart
from service.storage.dialects.base import Dialect
from service.storage.dialects.postgres import Postgres, with_hosts_in_query
from service.storage.dialects.sqlite import SQLite

DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": Postgres()}


def dialect_of(connection: Connection) -> Dialect:
    return DIALECTS[connection.dialect.name]


def open_engine(address: str) -> Engine:
    try:
        url = make_url(with_hosts_in_query(address))
        backend = url.get_backend_name()
        return DIALECTS["postgresql" if backend == "postgres" else backend].create_engine(url)
    except (ArgumentError, KeyError, ValueError):
        # The address is not repeated, since it may hold a password.
        raise CannotStart(
            "the database URL must look like sqlite:///pfws.db or postgresql://user:password@host/name"
        ) from None
