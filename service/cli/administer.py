"""`pfws serve` and `pfws migrate`, which work on the database itself."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.output import Json, say, show_facts, show_json

if TYPE_CHECKING:
    from service.storage.database import Database

DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        help="sqlite:///FILE or postgresql://... (PFWS_DATABASE_URL, else sqlite:///pfws.db)",
    ),
]


def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. (PFWS_HOST, else 127.0.0.1)")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="0 takes any free port. (PFWS_PORT, else 8000)")
    ] = None,
    database: DatabaseUrl = None,
    workers: Annotated[
        int | None, typer.Option(help="Serving processes. (PFWS_WORKERS, else 1)")
    ] = None,
    demo: Annotated[
        bool,
        typer.Option(
            "--demo",
            envvar="PFWS_DEMO",
            help="Add simulated visitors, on a temporary database unless --database is given.",
        ),
    ] = False,
) -> None:
    """Migrate the database, and serve."""
    from service.settings import load

    settings = load(host=host, port=port, database_url=database, workers=workers)
    # Uvicorn raises the signal again after its shutdown, which would skip removing temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if demo:
        from service.demo import serve_demo

        serve_demo(settings, database, _welcome, say)
    else:
        from service import server

        server.serve(settings, _welcome if sys.stdout.isatty() else lambda _: None)


def migrate(database: DatabaseUrl = None, as_json: Json = False) -> None:
    """Bring the database to this version's schema."""
    with migrated(database) as (opened, version):
        if as_json:
            show_json({"database": opened.name, "schema_version": version})
        else:
            say(f"The database {opened.name} has schema version {version}.")


@contextmanager
def migrated(url: str | None) -> Iterator[tuple["Database", str]]:
    """The open database, and its schema's version."""
    from service.settings import load
    from service.storage import migrate as schema
    from service.storage.database import Database

    with closing(Database(load(database_url=url).database_url)) as database:
        yield database, schema.migrate(database)


def _welcome(url: str) -> None:
    say("pfws is serving. Ctrl-C stops it.", "bold")
    show_facts({"Console": f"{url}/", "API reference": f"{url}/docs"})
