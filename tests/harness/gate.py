"""Making a Postgres database hold or refuse the writes to its large tables, and keep odd times."""

from contextlib import contextmanager

import psycopg

from service.storage import tables
from tests.harness.server import eventually

_CHECK = """
    CREATE TABLE gate AS SELECT 'open' AS state;
    CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (SELECT state FROM gate) = 'full' THEN RAISE disk_full; END IF;
        WHILE (SELECT state FROM gate) = 'shut' LOOP PERFORM pg_sleep(0.01); END LOOP;
        RETURN NULL;
    END $$
"""
_CLOCK = """
    CREATE TABLE clock AS SELECT 0.0 AS ahead;
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
    AS 'SELECT pg_catalog.clock_timestamp() + make_interval(secs => ahead) FROM clock'
"""


class Gate:
    """For a database that is migrated. A write meets it just before its commit, rows and all."""

    def __init__(self, url):
        self._connection = psycopg.connect(url, autocommit=True)
        self._connection.execute(_CHECK)
        for table in (tables.visits, tables.observations):
            self._connection.execute(
                f"CREATE TRIGGER gate AFTER INSERT OR UPDATE ON {table.name}"
                " FOR EACH ROW EXECUTE FUNCTION pass_gate()"
            )

    def close(self):
        self._connection.close()

    def shut(self):
        return self._in_state("shut")

    def full(self):
        """As on a full disk, where a heartbeat still fits in the page that it has."""
        return self._in_state("full")

    def wait_for_writer(self):
        self._wait_for("wait_event = 'PgSleep'")

    def wait_for_one_behind_it(self):
        self._wait_for("wait_event_type = 'Lock'")

    def _wait_for(self, condition):
        query = f"SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
        eventually(lambda: self._connection.execute(query).fetchone())

    @contextmanager
    def _in_state(self, state):
        self._connection.execute("UPDATE gate SET state = %s", [state])
        try:
            yield
        finally:
            self._connection.execute("UPDATE gate SET state = 'open'")


class Clock:
    """`url` is of a new database, whose clock can be set."""

    def __init__(self, postgres):
        self.url = postgres.create_database()
        name = self.url.rpartition("/")[2]
        postgres.execute(f"ALTER DATABASE {name} SET search_path = public, pg_catalog")
        self._execute(_CLOCK)

    def run_ahead_by(self, seconds):
        self._execute(f"UPDATE clock SET ahead = {seconds}")

    def wait_for_heartbeats(self, count):
        """The first may have read the clock before this was called."""
        query = "SELECT max(xmin::text::bigint) FROM pfws_heartbeats"
        with psycopg.connect(self.url, autocommit=True) as connection:
            for _ in range(count):
                last = connection.execute(query).fetchone()
                eventually(lambda last=last: connection.execute(query).fetchone() != last)

    def _execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)
