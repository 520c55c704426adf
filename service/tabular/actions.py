"""Logs for `feedback: total`. A row is a round, with its action as a JSON list of arms."""

import json

from service.tabular.header import bad_file
from service.tabular.names import ArmNames

COLUMN = "action"


class ActionNames(ArmNames):
    """Names a log's actions, so that the rest of the reading takes them for arms."""

    def name(self, cell: str, line: int) -> str:
        name_of = super().name
        return json.dumps(
            sorted(name_of(one, line) for one in _listed(cell, line)), ensure_ascii=False
        )


def is_list(cell: str) -> bool:
    return cell.startswith('["') and cell.endswith('"]')


def _listed(cell: str, line: int) -> list[str]:
    try:
        found = json.loads(cell)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, list) or not all(isinstance(one, str) for one in found):
        raise bad_file(
            f'the action {cell[:80]!r} is not a JSON list of arms, such as ["a", "b"]', line
        )
    return found
