"""Bring a database to this version's schema. Any number of replicas may do so at once."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import DBAPIError

from service.errors import CannotStart
from service.storage.database import Database, first_line
from service.storage.dialects import dialect_of
from service.storage.tables import VERSION_TABLE

LONGEST_WAIT = 600  # seconds, for another migration of an SQLite file


def migrate(database: Database) -> str:
    """Returns the schema's version."""
    config = Config(attributes={"version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    try:
        with (
            database.engine.connect() as connection,
            dialect_of(connection).turn_to_write(connection, LONGEST_WAIT),
            connection.begin(),
        ):
            dialect_of(connection).lock_schema(connection)
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            found = context.get_current_revision()
            if found is not None and found not in known:
                raise CannotStart(
                    f"the database has schema version {found}, which is newer than this pfws"
                    f" knows ({known[0]}); upgrade pfws"
                )
            if found is None and (encoding := dialect_of(connection).narrow_encoding(connection)):
                raise CannotStart(
                    f"the database {database.name} has the encoding {encoding}, which lacks most"
                    " characters; use one made by CREATE DATABASE name ENCODING 'UTF8' LOCALE 'C'"
                    " TEMPLATE template0"
                )
            if found not in (None, known[0]):
                # Each transaction of a running replica starts by reading the version.
                dialect_of(connection).exclude_readers(connection, VERSION_TABLE)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        raise CannotStart(
            f"cannot use the database {database.name}: {first_line(error)}"
        ) from error
    return known[0]


def _scripts() -> Path:
    """A wheel has the migrations inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    packaged = package / "migrations"
    return packaged if packaged.is_dir() else package.parent / "migrations"
