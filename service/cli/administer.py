"""Commands that work on the database itself."""

from service.settings import Settings


def serve(
    host: str | None = None,
    port: int | None = None,
    database: str | None = None,
    workers: int | None = None,
) -> None:
    """Migrate the database, and serve."""
    from service import server

    given = {"host": host, "port": port, "database_url": database, "workers": workers}
    server.serve(Settings(**{name: value for name, value in given.items() if value is not None}))  # type: ignore[arg-type]
