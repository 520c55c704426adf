"""The `pfws` command.

Commands import the engine, the database and the HTTP client only when they run, so that help and
the client commands start quickly.
"""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from service.cli import (
    administer,
    analyze,
    apply,
    experiments,
    keys,
    managing,
    observations,
    plan,
    simulate,
    units,
)
from service.cli.output import Failure, printable
from service.errors import CannotStart, Refusal

USAGE_ERROR = 2
OPERATE, TALK, LOCAL = "Run the service", "Talk to a server", "Work with no server"
CHANGE = "Change a live experiment"

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(rich_help_panel=OPERATE)(administer.serve)
app.command(rich_help_panel=OPERATE)(administer.migrate)
app.add_typer(keys.app, name="keys", rich_help_panel=OPERATE)
app.command(rich_help_panel=TALK)(experiments.create)
app.command(rich_help_panel=TALK)(apply.apply)
app.command(rich_help_panel=TALK)(experiments.status)
app.command("import", rich_help_panel=TALK)(observations.import_file)
app.command("export", rich_help_panel=TALK)(observations.export_file)
app.command(rich_help_panel=TALK)(managing.activity)
for command in (managing.amend, managing.pause, managing.resume, managing.accept, managing.stop):
    app.command(rich_help_panel=CHANGE)(command)
app.add_typer(managing.arms, name="arms", rich_help_panel=CHANGE)
app.add_typer(units.app, name="units", rich_help_panel=CHANGE)
app.command(rich_help_panel=LOCAL)(analyze.analyze)
app.command(rich_help_panel=LOCAL)(plan.plan)
app.command(rich_help_panel=LOCAL)(simulate.simulate)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pfws {version('pfws')}")
        raise typer.Exit


@app.callback()
def describe(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Adaptive experiments that find the best combination in few samples."""


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status. An error that the user can mend is one line on standard error."""
    try:
        return int(
            app(list(arguments) or ["--help"], "pfws", standalone_mode=False, obj=arguments) or 0
        )
    except typer.TyperException as error:
        reason = " ".join(error.format_message().split()).rstrip(".")
        message, status = f"{reason}; see --help", USAGE_ERROR
    except (Failure, CannotStart, Refusal) as error:
        message, status = str(error), 1
    print(f"pfws: {printable(message)}", file=sys.stderr)
    return status


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A terminal that lacks a name's letters should still show the rest.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # collecting the libraries' objects on the way out takes a tenth of a second
    sys.exit(status)
