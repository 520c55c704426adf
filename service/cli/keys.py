"""`pfws keys`, which works on the database itself."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

import typer

from service.cli.administer import DatabaseUrl, migrated
from service.cli.output import UNKNOWN, Failure, Json, say, show_facts, show_json, show_table

if TYPE_CHECKING:
    from service.storage.database import Database
    from service.storage.keys import StoredKey

LONGEST_NAME = 200

app = typer.Typer(help="Create, list and revoke API keys.")


@app.command("create")
def create_key(
    role: Annotated[
        Literal["admin", "client", "reader"],
        typer.Option(
            help="A client assigns and gives feedback; a reader reads; an admin does all."
        ),
    ],
    team: Annotated[
        str | None, typer.Option(help="Limit the key to ids that start with this and a dot.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="A note on who holds the key.")] = None,
    database: DatabaseUrl = None,
    as_json: Json = False,
) -> None:
    """Create a key, and show its secret once. From then on, the service requires a key."""
    from pfws_engine.hosting import quoted
    from service import access
    from service.experiments.model.names import TEAM_PATTERN
    from service.storage import encoding

    if team is not None and not re.fullmatch(TEAM_PATTERN, team):
        raise Failure("--team takes 1 to 32 letters, digits, hyphens or underscores")
    if name is not None and not (name.isprintable() and len(name) <= LONGEST_NAME):
        raise Failure(f"--name takes at most {LONGEST_NAME} printable characters")
    secret, key = access.new_key(role, team, name)
    with _opened(database) as opened, opened.writing() as connection:
        encoding.repertoire_of(connection).require(name, "--name")
        cut_off = access.add_key(connection, key)
    if cut_off:
        warning = f"warning: {quoted(cut_off)} {access.cut_off_from_events(str(team))}"
        typer.echo(warning, err=True)
    try:
        _wait_for_servers()
    finally:  # the key exists by now, so Ctrl-C must not lose its secret
        if as_json:
            show_json({**_described(key), "secret": secret})
        else:
            show_facts({"Id": key.id, "Role": role, "Team": team, "Database": opened.name})
            say("Copy the secret now. It is not shown again:")
            say(secret, "bold")


@app.command("list")
def list_keys(database: DatabaseUrl = None, as_json: Json = False) -> None:
    """List the keys, without their secrets."""
    from service.storage import keys

    with _opened(database) as opened, opened.reading() as connection:
        found = [_described(key) for key in keys.every_key(connection)]
    if as_json:
        show_json({"keys": found})
    elif found:
        show_table(
            ["Id", "Name", "Role", "Team", "Created", "Revoked"],
            ([value or UNKNOWN for value in key.values()] for key in found),
        )
    else:
        say(f"The database {opened.name} has no keys.")


@app.command("revoke")
def revoke_key(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `pfws keys list` shows it.")],
    database: DatabaseUrl = None,
    as_json: Json = False,
) -> None:
    """Revoke a key for good."""
    from service.storage import keys

    with _opened(database) as opened, opened.writing() as connection:
        if not (
            key_id.isalnum() and key_id.isascii() and keys.revoke(connection, key_id, time.time())
        ):
            # The argument is not repeated, since it may be a secret given by mistake.
            raise Failure(f"{opened.name} has no key with that id; `pfws keys list` shows the ids")
        (key,) = (key for key in keys.every_key(connection) if key.id == key_id)
    _wait_for_servers()
    if as_json:
        show_json(_described(key))
    else:
        say(f"The key {key.id} is revoked.")


@contextmanager
def _opened(database_url: str | None) -> Iterator["Database"]:
    """Whoever names only a server means its keys, and those of another database would mislead."""
    from service.settings import DEFAULT_DATABASE

    is_named = database_url or os.environ.get("PFWS_DATABASE_URL")
    server_url = os.environ.get("PFWS_URL")
    if server_url and not is_named and not _may_use_default_database(server_url):
        raise Failure(
            "keys are in the server's database, which PFWS_URL does not name; give --database or"
            f" PFWS_DATABASE_URL, as in {DEFAULT_DATABASE}"
        )
    with migrated(database_url) as (database, _):
        yield database


def _may_use_default_database(server_url: str) -> bool:
    """Whether the server is on this machine, and this folder has that database's file."""
    from service.settings import DEFAULT_DATABASE, is_loopback

    try:
        host = urlsplit(server_url).hostname or ""
    except ValueError:
        return False
    return is_loopback(host) and Path(DEFAULT_DATABASE.removeprefix("sqlite:///")).exists()


def _wait_for_servers() -> None:
    """Servers keep the keys in memory. After two of their refreshes, a change is in force."""
    from service.access import REFRESH_SECONDS

    time.sleep(2 * REFRESH_SECONDS)


def _described(key: "StoredKey") -> dict[str, Any]:
    return {
        "id": key.id,
        "name": key.name,
        "role": key.role,
        "team": key.team,
        "created_at": _time(key.created_at),
        "revoked_at": _time(key.revoked_at),
    }


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
