"""The examples of today's manual, and the frozen ones of each release."""

import re
from pathlib import Path

import pytest

TODAY = Path(__file__).parents[2]
# Each has the pages and the examples folder at the same paths as the checkout does.
RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.txt"))


def blocks(page, language=r"\w*"):
    """The code blocks of a Markdown file."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for its_language, code in found if re.fullmatch(language, its_language)]


def editions(*paths):
    """Today's root, then each release's whose code at these paths differs from all before it."""
    distinct = {}
    for root in (TODAY, *RELEASES):
        if all((root / path).exists() for path in paths) or root == TODAY:
            distinct.setdefault(tuple(_code(root / path) for path in paths), root)
    return list(distinct.values())


def name_of(root):
    return "today" if root == TODAY else root.name


def in_each_edition(*paths):
    """Runs a test with each `root` of `editions`."""
    return pytest.mark.parametrize("root", editions(*paths), ids=name_of)


def _code(path):
    if path.is_dir():
        return tuple((file.name, _code(file)) for file in sorted(path.glob("*.*")))
    return tuple(blocks(path)) if path.suffix == ".md" else path.read_bytes()
