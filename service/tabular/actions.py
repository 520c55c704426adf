"""Logs for `feedback: total`. A row is a round, with its action as a JSON list of arms."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from pfws_engine.hosting import MAX_ARMS
from service.experiments.model.metric import WHOLE
from service.experiments.outcomes.importing import Entry
from service.tabular.header import bad_file
from service.tabular.names import ArmNames

COLUMN = "action"


class ActionNames(ArmNames):
    """Numbers a log's actions as they come, so that the rest of the reading takes them for arms."""

    def __init__(self, arms: Sequence[str] | None) -> None:
        super().__init__(None)
        self._arms = ArmNames(arms)

    def number(self, cell: str, line: int) -> int:
        arms = (self._arms.names[self._arms.number(one, line)] for one in _listed(cell, line))
        name = json.dumps(sorted(arms), ensure_ascii=False)
        if name not in self._of_name:
            if len(self.names) == MAX_ARMS:
                raise bad_file(f"a file may have {MAX_ARMS:,} different actions; split it", line)
            self._of_name[name] = len(self.names)
            self.names.append(name)
        return self._of_name[name]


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


def as_total(entry: Entry) -> Entry:
    """From an entry whose one "arm" is a name of `ActionNames`."""
    assert entry.lines is not None
    (name, line), *others = entry.lines.items()
    if entry.totals:
        raise bad_file("feedback: total takes a row for each round, and no trials column", line)
    if others:
        raise bad_file(f"event {entry.round_id!r} has another action on line {line}", others[0][1])
    action = tuple(json.loads(name))
    return replace(entry, rewards={WHOLE: entry.rewards[name]}, lines={WHOLE: line}, action=action)
