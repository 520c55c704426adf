"""The time to migrate a million rounds from schema 0002, each with a unit and an open window."""

import argparse
import time
from contextlib import closing
from pathlib import Path

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import DATABASES, SIZE
from service.storage.database import Database
from service.storage.migrate import migrate
from tests.saved import restoring

SAVED = Path(restoring.__file__).with_name("0002-full")
UNIT_KEY = {
    "sqlite": "lower(hex(randomblob(32)))",
    "postgresql": "encode(sha256(convert_to(n || key, 'UTF8')), 'hex')",
}
# That experiment's nine rounds have guardrails, and seven of them hold events.
COPY_ROUNDS = """
    WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})
    INSERT INTO pfws_rounds (
        key, experiment, unit_key, status, action, rewards, issued_at, due_at, number, extras,
        revision
    )
    SELECT
        experiment || ':a' || (20000000000 + n) || substr(key, length(key) - 15), experiment,
        {unit_key}, status, action, rewards, issued_at + n / 1000.0, due_at + n / 1000.0,
        number + 9 * n, extras, revision
    FROM copies CROSS JOIN (
        SELECT * FROM pfws_rounds
        WHERE experiment = (SELECT uid FROM pfws_experiments WHERE id = 'events-held')
    ) AS own
"""


def value_of(database, statement):
    with database.engine.connect() as connection:
        return connection.exec_driver_sql(statement).scalar_one()


def measure(name, rounds):
    with DATABASES[name]() as url:
        restoring.restore(SAVED, url)
        patience = "?reply_timeout=600" if name == "postgres" else ""  # for making the copies
        with closing(Database(url + patience)) as database:
            kind = database.engine.name
            with database.engine.begin() as connection:
                copying = COPY_ROUNDS.format(copies=rounds // 9, unit_key=UNIT_KEY[kind])
                connection.exec_driver_sql(copying)
            count = value_of(database, "SELECT count(*) FROM pfws_rounds")
            before, started = value_of(database, SIZE[kind]), time.monotonic()
            migrate(database)
            seconds, after = time.monotonic() - started, value_of(database, SIZE[kind])
            tables = ("pfws_visits", "pfws_observations")
            assert count == sum(value_of(database, f"SELECT count(*) FROM {t}") for t in tables)
    row(name, f"{count:,}", f"{seconds:.0f}", f"{before / 1e6:.0f}", f"{after / 1e6:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--rounds", type=int, default=1_000_000)
    args = parser.parse_args()
    header("Database", "Rounds", "Seconds", "MB before", "MB after")
    for name in [args.only] if args.only else DATABASES:
        measure(name, args.rounds)


if __name__ == "__main__":
    main()
