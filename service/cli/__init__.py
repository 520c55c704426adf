"""The `pfws` command."""

import sys

import typer

from service.cli import administer
from service.errors import CannotStart, Refusal

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(administer.serve)


def main() -> None:
    try:
        app()
    except (CannotStart, Refusal) as error:
        sys.exit(f"pfws: {error}")


@app.callback()
def describe() -> None:
    """Adaptive experiments that find the best combination in few samples."""
