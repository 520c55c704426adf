"""The engine as a library: it stands alone, and its manual runs."""

import ast
import re
import sys
from pathlib import Path

import pfws_engine

ENGINE = Path(pfws_engine.__file__).parent
MANUAL = ENGINE.parent / "docs/reference/library.md"
LIBRARIES = {"pfws_engine", "networkx", "numpy", "pydantic", "scipy"}
IMPURE = {"asyncio", "datetime", "http", "os", "random", "socket", "sqlite3", "time", "urllib"}


def test_the_engine_imports_no_service_database_web_or_clock_module():
    """Only `find_best` reads the clock, to pace its progress line."""
    imported = set()
    for file in ENGINE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names = {alias.name for alias in node.names}
                imported |= names - {"time"} if file == ENGINE / "finding.py" else names
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    allowed = LIBRARIES | (sys.stdlib_module_names - IMPURE)
    assert {name.partition(".")[0] for name in imported} <= allowed


def test_the_manuals_code_runs():
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_manual_covers_every_public_name():
    text = MANUAL.read_text(encoding="utf-8")
    assert [name for name in pfws_engine.__all__ if f"`{name}" not in text] == []
