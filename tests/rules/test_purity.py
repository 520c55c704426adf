"""The rules hold no connection, clock or queue."""

import ast
from pathlib import Path

import service.experiments

RULES = Path(service.experiments.__file__).parent
OWN = ("service.experiments", "service.errors", "service.limits", "pfws_engine")
LIBRARIES = ("collections", "dataclasses", "functools", "hashlib", "math", "operator", "secrets")
LIBRARIES += ("itertools", "re.", "typing", "numpy", "pydantic", "scipy", "msgspec", "base64")
LIBRARIES += ("bisect", "datetime")  # the latter to word a date


def nodes(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            yield file.name, node


def test_the_rules_import_no_storage_runtime_or_clock():
    imported = set()
    for _, node in nodes(RULES):
        if isinstance(node, ast.Import):
            imported |= {f"{alias.name}." for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert [name for name in imported if not name.startswith(OWN + LIBRARIES)] == []


def test_one_function_sets_a_records_status():
    setters = [
        file
        for file, node in nodes(RULES.parent)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node).endswith(("record.status", "record.ended_by"))
    ]
    assert setters == ["workspace.py"] * 2
