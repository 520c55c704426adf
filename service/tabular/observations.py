"""A log's events, for an import."""

import hashlib
import io
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np

from pfws_engine.hosting import MAX_NAME_LENGTH
from service import limits
from service.errors import TooLarge
from service.experiments.model.observation import Total
from service.experiments.outcomes.importing import Entry
from service.tabular import actions, cells
from service.tabular.header import bad_file, folded
from service.tabular.layout import Layout
from service.tabular.log import Log
from service.tabular.names import ArmNames
from service.tabular.recognising import recognise
from service.tabular.repeats import merged
from service.tabular.rows import Rows
from service.tabular.table import IN_PARTS, Block, Table

if TYPE_CHECKING:
    from service.storage.encoding import Repertoire


@dataclass(frozen=True, slots=True)
class Reading:
    columns: str  # in words
    repeats: int = 0  # rewards that were merged into an earlier one


def parse(
    data: bytes, layout: Layout, arms: Sequence[str], has_actions: bool = False
) -> tuple[list[Entry], Reading]:
    """One entry for each event. With `has_actions`, a row has the reward of a whole action."""
    if not has_actions:
        return _parse(data, layout, ArmNames(arms))
    if layout.arm_column == Layout().arm_column:
        layout = layout.model_copy(update={"arm_column": actions.COLUMN})
    entries, reading = _parse(data, layout, actions.ActionNames(arms))
    return list(map(actions.as_total, entries)), reading


def _parse(data: bytes, layout: Layout, arms: ArmNames) -> tuple[list[Entry], Reading]:
    log = recognise(Table(io.BytesIO(data), layout.first_line), layout, arms)
    most_rows = limits.MAX_IMPORT_ROUNDS if log.event is None else limits.MAX_IMPORT_ROWS
    most_rows = min(most_rows, limits.MAX_IMPORT_CELLS // len(log.shape.used))
    block = log.table.whole(log.header, log.used, most_rows)
    if not block.lines:
        return [], Reading(log.description)
    rows = log.read(block)
    if log.event is None:
        return _numbered(log, block, rows, layout.first_line), Reading(log.description)

    kept = merged([rows], layout.repeats, log.arms)
    assert kept is not None
    entries = _by_event(kept, _first_spellings(rows), arms.names)
    is_personal = folded(log.header.titles[log.event]) != folded(Layout().event_column)
    for entry in entries:
        entry.yields_to_earlier, entry.is_personal = layout.repeats == "first", is_personal
    return entries, Reading(log.description, rows.count - kept.count)


def _first_spellings(rows: Rows) -> dict[int, str]:
    assert rows.events is not None
    spellings: dict[int, str] = {}
    for line, key, cell in zip(rows.lines, rows.events.tolist(), rows.ids.split("\0"), strict=True):
        if len(spellings.setdefault(key, cells.from_text(cell))) > MAX_NAME_LENGTH:
            raise bad_file(f"an event id may have {MAX_NAME_LENGTH} characters", line)
    if len(spellings) > limits.MAX_IMPORT_ROUNDS:
        raise TooLarge(
            "too_many_rows", f"a file may have {limits.MAX_IMPORT_ROUNDS:,} events; {IN_PARTS}"
        )
    return spellings


def _by_event(rows: Rows, ids: dict[int, str], arms: Sequence[str]) -> list[Entry]:
    rows = rows.at(rows.lines.argsort())
    assert rows.events is not None
    by_id = _entries(rows, [ids[key] for key in rows.events.tolist()], arms)
    return list(by_id.values())


def _numbered(log: Log, block: Block, rows: Rows, first_line: int) -> list[Entry]:
    """Ids for rows that have none: a digest of the whole file, and the row's number.

    So no other file has them, even one that starts alike. The digest is of what the cells hold,
    which saving the file again does not change. A part's digest also depends on its place.
    """
    titles = [folded(title) for title in log.header.titles]
    others = sorted(set(range(len(titles))) - log.shape.used.keys(), key=titles.__getitem__)
    digest = hashlib.blake2b(str(first_line).encode(), digest_size=12)
    entries = _entries(rows, [str(row) for row in range(len(rows))], log.arms.names)
    for number, (row, entry) in enumerate(entries.items(), start=1):
        texts = [text for place in others if (text := block.columns[place][int(row)].strip())]
        totals = [(total.arm, total.successes, total.trials) for total in entry.totals]
        content = json.dumps([entry.rewards, totals, texts], sort_keys=True, ensure_ascii=False)
        digest.update(normalize("NFC", content).encode())
        entry.id_if_last = f"{digest.hexdigest()}-{number}"
    for number, entry in enumerate(entries.values(), start=1):
        entry.round_id = f"{digest.hexdigest()}-{number}"
    return list(entries.values())


def _entries(rows: Rows, ids: Sequence[str], names: Sequence[str]) -> dict[str, Entry]:
    """Rows with one id are one entry, at the time of the first. Rows with no reward make none."""
    times = np.full(len(rows), np.nan) if rows.times is None else rows.times
    trials = np.full(rows.rewards.shape, np.nan) if rows.trials is None else rows.trials
    columns = (array.tolist() for array in (rows.lines, times, rows.arms, rows.rewards, trials))
    events: dict[str, tuple[dict[str, float], list[Total], dict[str, int], float | None]] = {}
    for event, line, at, *of_arms in zip(ids, *columns, strict=True):
        rewards, totals, lines, _ = events.setdefault(
            event, ({}, [], {}, None if math.isnan(at) else at)
        )
        for arm, reward, count in zip(*of_arms, strict=True):
            if math.isnan(reward):
                continue
            lines[names[arm]] = line
            if math.isnan(count):
                rewards[names[arm]] = reward
            else:
                totals.append(Total(names[arm], int(reward), int(count)))
    return {
        event: Entry(rewards, event, is_event=True, at=at, lines=lines, totals=totals)
        for event, (rewards, totals, lines, at) in events.items()
        if lines
    }


def require_storable(entries: Iterable[Entry], repertoire: "Repertoire") -> None:
    for entry in entries:
        if entry.lines and not entry.round_id.isascii():
            repertoire.require(entry.round_id, f"line {min(entry.lines.values())}: the event id")
