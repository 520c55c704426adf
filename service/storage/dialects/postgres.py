"""Postgres, also through PgBouncer and with Citus. So nothing here outlasts a transaction."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote, urlencode

from pydantic_core import to_json
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event
from sqlalchemy.exc import OperationalError

from service.errors import CannotStart, Unavailable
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
from service.storage.tables import visits

REPLY_SECONDS = 10  # the longest statement, of the largest import, takes under one
SCHEMA_LOCK = 0x70667773  # "pfws"
ACTIVITY_LOCK = SCHEMA_LOCK + 1
LOCK_NOT_AVAILABLE = "55P03"
ROW_PATIENCE = "250ms"  # in a transaction that many experiments share
CONNECTION_DEFAULTS = {
    "application_name": "pfws",
    "connect_timeout": "3",
    # Notice a server that vanished without closing the connection.
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED;"
    f" SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
    # A frozen replica must not hold an experiment's lock for ever.
    " SET LOCAL idle_in_transaction_session_timeout = '10s';"
    " SET LOCAL extra_float_digits = 3;"
    # `off` loses commits in a crash, and `local` and `remote_write` can in a failover.
    " SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
    " WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true);"
)
# A lock on the experiment's row would be a write, and a shared one would make multixacts.
TRY_LOCKS = f"""
    SELECT uid, CASE
        WHEN CASE WHEN lock <> {Lock.SHARED.value} THEN pg_try_advisory_xact_lock(key) END THEN true
        WHEN CASE WHEN lock <> {Lock.ALONE.value} THEN pg_try_advisory_xact_lock_shared(key) END
        THEN false END
    FROM (
        SELECT key AS uid, value::int AS lock, hashtextextended(key, {SCHEMA_LOCK}) AS key
        FROM json_each_text(%s::json), set_config('lock_timeout', '{ROW_PATIENCE}', true)
    ) AS wanted
"""
SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^/]*@)?)([^/?@]*,[^/?@]*)(/[^?]*)?(?:\?(.*))?")
HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d+))?")


class Postgres(Dialect):
    write_threads = 6
    clock = "date_part('epoch', clock_timestamp())"
    among = "= ANY(%s::text[])"
    only_filter = ""  # Citus finds the shards by it
    units = visits_by_unit = visits.name

    def create_engine(self, url: URL) -> Engine:
        from service.storage.dialects.driver import ImpatientConnection  # SQLite need not load it

        query = {**CONNECTION_DEFAULTS, **url.query, "client_encoding": "utf8"}
        if "," in query.get("host", "") and "target_session_attrs" not in url.query:
            query["target_session_attrs"] = "read-write"  # else it could settle on a standby
        reply_timeout = _seconds(query.pop("reply_timeout", REPLY_SECONDS))
        # A plan prepared while a table was small would go on scanning it when it is large.
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=query),
            connect_args={"prepare_threshold": None, "autocommit": True},
            pool_size=self.write_threads + READ_THREADS,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )

        def connect(_dialect: object, _record: object, arguments: Any, options: Any) -> Any:
            return ImpatientConnection.open(reply_timeout, *arguments, **options)

        event.listen(engine, "do_connect", connect)
        return engine

    def begin(self, connection: Connection, is_write: bool, first_query: str) -> Any:
        return connection.exec_driver_sql(BEGIN + first_query).scalar()

    def lock_schema(self, connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.reply_timeout = math.inf
        connection.detach()  # so that no request gets it afterwards
        patience = "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0"
        self.begin(connection, True, f"{patience}; SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")

    def lock_activity(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({ACTIVITY_LOCK})")

    def lock_experiments(
        self, connection: Connection, wanted: Mapping[str, Lock], wait: float
    ) -> dict[str, bool]:
        if not wait:
            locks = to_json({uid: lock.value for uid, lock in wanted.items()}).decode()
            held = connection.exec_driver_sql(TRY_LOCKS, (locks,)).all()
            return {uid: is_alone for uid, is_alone in held if is_alone is not None}
        for uid, lock in sorted(wanted.items()):
            _wait_for_experiment(connection, uid, lock, wait)
        return {uid: lock is Lock.ALONE for uid, lock in wanted.items()}

    def narrow_encoding(self, connection: Connection) -> str | None:
        encoding: str = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        # SQL_ASCII converts nothing, and so keeps any UTF-8 as it is.
        return None if encoding in ("UTF8", "SQL_ASCII") else encoding

    def exclude_readers(self, connection: Connection, table: str, seconds: float = 0) -> None:
        patience = f"SET LOCAL lock_timeout = '{seconds}s'"
        connection.exec_driver_sql(f"{patience}; LOCK TABLE {table} IN ACCESS EXCLUSIVE MODE")

    def as_list(self, values: Collection[str]) -> list[str]:
        return list(values)

    def upsert(self, connection: Connection, *writes: Write) -> None:
        # One statement for all tables, and one JSON parameter for each: the driver takes longer
        # over a round trip, or to adapt each value, than the server takes to parse.
        if not (given := {table: rows for table, rows in writes if rows}):
            return
        contents = tuple(to_json(rows).decode() for rows in given.values())
        written = connection.exec_driver_sql(_upserting(tuple(given)), contents).scalar()
        if written != sum(map(len, given.values())):
            raise Collision

    def purge_units(self, connection: Connection, uids: Collection[str], after: str) -> str | None:
        """They are only an index, which vacuum clears."""
        return None


def _wait_for_experiment(connection: Connection, uid: str, lock: Lock, seconds: float) -> None:
    function = f"pg_advisory_xact_lock{'' if lock is Lock.ALONE else '_shared'}"
    try:
        connection.exec_driver_sql(
            "SELECT set_config('lock_timeout', %s, true),"
            f" {function}(hashtextextended(%s, {SCHEMA_LOCK}))",
            (f"{seconds}s", uid),
        )
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != LOCK_NOT_AVAILABLE:
            raise
        raise Unavailable("busy", "other work holds this experiment; retry shortly") from error


def with_hosts_in_query(address: str) -> str:
    """libpq takes `host1:port1,host2:port2` after the user, and SQLAlchemy only in the query."""
    if (match := SEVERAL_HOSTS.fullmatch(address)) is None:
        return address
    start, hosts, path, query = match.groups("")
    places = [HOST_AND_PORT.fullmatch(host) for host in hosts.split(",")]
    names = ",".join(unquote(place[1]) for place in places if place)
    ports = ",".join(place[2] or "5432" for place in places if place)
    return f"{start}{path or '/'}?{urlencode({'host': names, 'port': ports})}&{query}"


@cache
def _upserting(tables: tuple[Table, ...]) -> str:
    inserts = []
    for table in tables:
        names = ", ".join(column_names(table))
        inserts.append(
            f"into_{table.name} AS (INSERT INTO {table.name} ({names}) SELECT {names} FROM"
            f" json_populate_recordset(NULL::{table.name}, %s::json)"
            f" {on_conflict(table)} RETURNING 1)"
        )
    counts = " + ".join(f"(SELECT count(*) FROM into_{table.name})" for table in tables)
    return f"WITH {', '.join(inserts)} SELECT {counts}"


def _seconds(reply_timeout: Any) -> float:
    with suppress(TypeError, ValueError):
        if float(reply_timeout) > 0:
            return float(reply_timeout)
    raise CannotStart("the database URL's reply_timeout must be a positive number of seconds")
