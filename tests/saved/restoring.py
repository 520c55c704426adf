"""Opening a saved database."""

import json
import shutil
import subprocess
from contextlib import closing

from service.storage.database import Database
from tests.harness.postgres import find_binaries
from tests.harness.server import eventually


def restore(folder, database):
    """Returns what the service said of it when it was saved."""
    if database.startswith("sqlite"):
        shutil.copy(folder / "sqlite.db", database.removeprefix("sqlite:///"))
        return json.loads((folder / "sqlite.json").read_text())
    command = [find_binaries() / "pg_restore", "--no-owner", "--dbname", database]
    subprocess.run([*command, folder / "postgres.dump"], check=True)
    return json.loads((folder / "postgres.json").read_text())


def wait_for_upkeep(database):
    """Until it has been to every experiment that a migration marked."""
    query = "SELECT count(*) FROM pfws_experiments WHERE attention_at = 0"
    with closing(Database(database)) as opened:

        def is_done():
            with opened.reading() as connection:
                return not connection.exec_driver_sql(query).scalar()

        eventually(is_done)
