"""The codes of errors and warnings. One counts if the manual lists it and the source has it."""

import ast
import re


def surface(checkout):
    spelt = _strings_in(checkout / "service") | _strings_in(checkout / "pfws_engine")
    sections = {
        "codes: errors": _errors((checkout / "docs/api.md").read_text()),
        "codes: warnings": _warnings((checkout / "docs/guarantee.md").read_text()),
    }
    return {
        section: {code: traits for code, traits in items.items() if code in spelt}
        for section, items in sections.items()
    }


def _errors(page):
    """From rows such as "| 404, 405 | `a`, `b`; `c` |", in which `c` is the 405."""
    items = {}
    for statuses, codes in re.findall(r"^\| (\d{3}(?:, \d{3})*) \|(.*)", page, re.MULTILINE):
        statuses = statuses.split(", ")
        for status, group in zip(statuses, codes.split(";", len(statuses) - 1), strict=True):
            for code in re.findall(r"`([a-z_]+)`", group):
                items.setdefault(code, set()).add(status)
    return items


def _warnings(page):
    table = page.partition("## Warnings\n")[2].partition("\n## ")[0]
    return {code: set() for code in re.findall(r"^\| `([a-z_]+)`", table, re.MULTILINE)}


def _strings_in(package):
    trees = (ast.parse(file.read_bytes()) for file in package.rglob("*.py"))
    return {
        node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)
    }
