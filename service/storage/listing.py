"""Finding experiments for a list.

The matching is done here, since the databases do not agree on the case of most letters.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from service.experiments.model.record import Summary
from service.experiments.model.status import Status
from service.storage import experiments

Trouble = Literal["switched_off", "held", "damaged"]
READ_AT_ONCE = 50  # rows, each of which can hold megabytes


@dataclass(frozen=True, slots=True)
class Wanted:
    prefix: str
    text: str
    status: Status | None
    has_warnings: bool | None
    trouble: Trouble | None


@dataclass(frozen=True, slots=True)
class Page:
    summaries: list[Summary]
    damaged: list[str]  # the ids of rows that cannot be read
    offset: int
    next_after: str | None
    previous_before: str | None
    by_status: Counter[str]  # if any status were wanted
    with_warnings: int  # if warnings were wanted


def page(
    connection: Connection, wanted: Wanted, after: str | None, before: str | None, limit: int
) -> Page:
    words, ids = _folded(wanted.text).split(), []
    by_status: Counter[str] = Counter()
    with_warnings = 0
    index = experiments.index(connection, wanted.prefix, bool(words))
    if wanted.trouble is not None:
        troubled = set(_in_trouble(connection, [id for id, *_ in index], wanted.trouble))
        index = [row for row in index if row[0] in troubled]
    for id, status, has_warnings, text in index:
        if words and not all(map(_folded(f"{id} {text or ''}").__contains__, words)):
            continue
        status_fits = wanted.status in (None, status)
        with_warnings += status_fits and has_warnings
        if wanted.has_warnings in (None, has_warnings):
            by_status[status] += 1
            if status_fits:
                ids.append(id)

    if before is None:
        start = bisect_right(ids, after or "")
        end = start + limit
    else:
        end = bisect_left(ids, before)
        start = max(end - limit, 0)
    shown = ids[start:end]
    # Otherwise only summaries are read, and damage to the rest of a row goes unseen.
    is_damaged = wanted.trouble == "damaged"
    summaries, damaged = ([], shown) if is_damaged else experiments.summaries(connection, shown)
    return Page(
        summaries,
        damaged,
        offset=start,
        next_after=shown[-1] if shown and end < len(ids) else None,
        previous_before=shown[0] if shown and start > 0 else None,
        by_status=by_status,
        with_warnings=with_warnings,
    )


def _in_trouble(connection: Connection, ids: list[str], trouble: Trouble) -> Iterator[str]:
    """No column tells of a hold or of damage, so this reads every row."""
    for start in range(0, len(ids), READ_AT_ONCE):
        some = ids[start : start + READ_AT_ONCE]
        if trouble == "damaged":
            yield from experiments.damaged_among(connection, some)
            continue
        for summary in experiments.summaries(connection, some)[0]:
            if summary.held_by if trouble == "held" else summary.serve is not None:
                yield summary.id


def _folded(text: str) -> str:
    """Without case or accents, so that istanbul finds İstanbul."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
