"""A log's events, for an import."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from unicodedata import normalize

from msgspec.structs import replace

from pfws_engine.hosting import MAX_NAME_LENGTH
from service import limits
from service.errors import TooLarge
from service.experiments.model.metric import WHOLE
from service.experiments.model.names import plain_spelling
from service.experiments.model.observation import Total
from service.experiments.outcomes.importing import Entry
from service.tabular import actions, cells
from service.tabular.finding import Columns
from service.tabular.header import bad_file, blank, folded, setting
from service.tabular.header_search import header_among, separators_of
from service.tabular.layout import Layout, Repeats
from service.tabular.names import ArmNames
from service.tabular.rewards import Reward, Shape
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
    if not layout.named("arm_column"):
        layout = layout.model_copy(update={"arm_column": actions.COLUMN})
    entries, reading = _parse(data, layout, actions.ActionNames(arms))
    return list(map(_as_total, entries)), reading


def _parse(data: bytes, layout: Layout, arms: ArmNames) -> tuple[list[Entry], Reading]:
    table = Table(data, layout.first_line)
    header = header_among(table.candidates(separators_of(layout)), layout, arms)
    shape = Shape(Columns(header, table.sample(header), layout, arms))
    most_rows = limits.MAX_IMPORT_ROUNDS if shape.id is None else limits.MAX_IMPORT_ROWS
    most_rows = min(most_rows, limits.MAX_IMPORT_CELLS // len(shape.of_rewards))
    block = table.whole(header, shape.used, most_rows)
    rewards = shape.read(block)
    if shape.id is None:
        others = sorted(
            set(range(len(header.titles))) - shape.of_rewards.keys(),
            key=lambda place: (folded(header.titles[place]), place),
        )
        return _numbered(rewards, block, others, layout.first_line), Reading(shape.description)

    ids = _first_spellings(block.columns[shape.id.place], block.lines, shape.id.title)
    kept = list(_merged(rewards, ids, layout.repeats))
    entries = list(_entries(sorted(kept, key=lambda one: one.line), ids).values())
    is_personal = folded(shape.id.title) != folded(Layout().event_column)
    for entry in entries:
        entry.yields_to_earlier, entry.is_personal = layout.repeats == "first", is_personal
    repeats = sum(one.size for one in rewards) - sum(one.size for one in kept)
    return entries, Reading(shape.description, repeats)


def _first_spellings(written: Sequence[str], lines: Sequence[int], title: str) -> list[str]:
    """Each row's id, as the first row with that id spells it."""
    spellings: dict[str, str] = {}
    ids = []
    for cell, line in zip(map(cells.from_text, written), lines, strict=True):
        if not cell:
            raise blank(title, line)
        ids.append(spellings.setdefault(normalize("NFC", plain_spelling(cell)), cell))
        if len(ids[-1]) > MAX_NAME_LENGTH:
            raise bad_file(f"an event id may have {MAX_NAME_LENGTH} characters", line)
    if len(spellings) > limits.MAX_IMPORT_ROUNDS:
        raise TooLarge(
            "too_many_rows", f"a file may have {limits.MAX_IMPORT_ROUNDS:,} events; {IN_PARTS}"
        )
    return ids


def _merged(rewards: list[Reward], ids: Sequence[str], rule: Repeats | None) -> Iterator[Reward]:
    """One for each event and arm. An export can have both a total and a single reward for those."""
    groups: dict[tuple[str, str, bool], list[Reward]] = {}
    for reward in rewards:
        groups.setdefault((ids[reward.row], reward.arm, reward.trials is None), []).append(reward)
    for (event, arm, _), group in groups.items():
        first = group[0]
        if len(group) == 1:
            yield first
        elif rule == "first":
            yield min(group, key=lambda one: math.inf if one.at is None else one.at)
        elif rule is not None:
            fold = sum if rule == "sum" else max
            trials = first.trials and fold([one.size for one in group])
            yield first._replace(value=fold([one.value for one in group]), trials=trials)
        else:
            for other in group:
                if (other.value, other.trials) != (first.value, first.trials):
                    raise bad_file(
                        f"event {event[:80]!r} has another reward for arm {arm!r} on line"
                        f" {first.line}; say which counts, with first, sum or max as"
                        f" {setting('repeats')}, or give each observation an event id of its own",
                        other.line,
                    )
            yield first


def _numbered(
    rewards: list[Reward], block: Block, others: Sequence[int], first_line: int
) -> list[Entry]:
    """Ids for rows that have none: a digest of the whole file, and the row's number.

    So no other file has them, even one that starts alike. The digest is of what the cells hold,
    which saving the file again does not change. A part's digest also depends on its place.
    """
    digest = hashlib.blake2b(str(first_line).encode(), digest_size=12)
    entries = _entries(rewards, [str(row) for row in range(len(block.lines))])
    for number, (row, entry) in enumerate(entries.items(), start=1):
        texts = [text for place in others if (text := block.columns[place][int(row)])]
        totals = [(total.arm, total.successes, total.trials) for total in entry.totals]
        content = json.dumps([entry.rewards, totals, texts], sort_keys=True, ensure_ascii=False)
        digest.update(normalize("NFC", content).encode())
        entry.id_if_last = f"{digest.hexdigest()}-{number}"
    for number, entry in enumerate(entries.values(), start=1):
        entry.round_id = f"{digest.hexdigest()}-{number}"
    return list(entries.values())


def _entries(rewards: Iterable[Reward], ids: Sequence[str]) -> dict[str, Entry]:
    """Rewards with one id are one entry, at the time of the first."""
    events: dict[str, tuple[dict[str, float], list[Total], dict[str, int], float | None]] = {}
    for reward in rewards:
        singles, totals, lines, _ = events.setdefault(ids[reward.row], ({}, [], {}, reward.at))
        lines[reward.arm] = reward.line
        if reward.trials is None:
            singles[reward.arm] = reward.value
        else:
            totals.append(Total(reward.arm, int(reward.value), reward.trials))
    return {
        event: Entry(singles, event, is_event=True, at=at, lines=lines, totals=totals)
        for event, (singles, totals, lines, at) in events.items()
    }


def _as_total(entry: Entry) -> Entry:
    """From an entry whose one "arm" is a name of `ActionNames`."""
    assert entry.lines is not None
    (name, line), *others = entry.lines.items()
    if entry.totals:
        raise bad_file("feedback: total takes a row for each round, and no trials column", line)
    if others:
        raise bad_file(f"event {entry.round_id!r} has another action on line {line}", others[0][1])
    action = tuple(json.loads(name))
    return replace(entry, rewards={WHOLE: entry.rewards[name]}, lines={WHOLE: line}, action=action)


def require_storable(entries: Iterable[Entry], repertoire: "Repertoire") -> None:
    for entry in entries:
        if entry.lines and not entry.round_id.isascii():
            repertoire.require(entry.round_id, f"line {min(entry.lines.values())}: the event id")
