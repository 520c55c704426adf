"""Record a release: `python -m tests.released.record NAME [CHECKOUT]`.

It writes `NAME/` beside this file: the public surface, the manual's code blocks and the examples.
The checkout is this one, unless another is given.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.harness.server import Server
from tests.released import of_codes, of_command, of_library, of_service, surface
from tests.released.editions import TODAY

PAGES = ("README.md", "docs/api.md", "docs/cli.md", "docs/library.md")


def surface_of(checkout, http):
    """`checkout` is where Python imports pfws from, and `http` a client of its server."""
    return (
        of_service.surface(http)
        | of_codes.surface(checkout)
        | of_command.surface()
        | of_library.surface()
    )


def describe(checkout):
    assert not {"service", "pfws_engine"} & sys.modules.keys(), "too late to choose a checkout"
    sys.path.insert(0, str(checkout))
    options = {"command": [sys.executable, "-m", "service"], "popen": {"cwd": checkout}}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(f"sqlite:///{scratch}/pfws.db", **options) as server,
    ):
        found = surface_of(checkout, server.http)
    text = surface.dump(found)
    assert surface.load(text) == found, "an item or a trait holds one of the file's separators"
    return text


def freeze_examples(checkout, folder):
    for page in PAGES:
        text = (checkout / page).read_text()
        fenced = re.findall(r"^```\w*\n.*?^```\n", text, re.DOTALL | re.MULTILINE)
        (folder / page).parent.mkdir(exist_ok=True)
        (folder / page).write_text("\n".join(fenced))
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(checkout / "examples", folder / "examples", ignore=caches)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("checkout", nargs="?", type=Path, default=TODAY)
    arguments = parser.parse_args()

    checkout, folder = arguments.checkout.resolve(), Path(__file__).with_name(arguments.name)
    text = describe(checkout)
    folder.mkdir()
    (folder / "surface.txt").write_text(text)
    freeze_examples(checkout, folder)


if __name__ == "__main__":
    main()
