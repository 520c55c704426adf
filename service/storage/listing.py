"""Finding experiments for a list.

The matching is done here, since the databases do not agree on the case of most letters.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from service.experiments.model.record import Summary
from service.experiments.model.status import Status
from service.storage import experiments

Trouble = Literal["switched_off", "held", "damaged"]
READ_AT_ONCE = 500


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
        troubled = _in_trouble(connection, [id for id, *_ in index], wanted.trouble)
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
    return Page(
        *experiments.summaries(connection, shown),
        offset=start,
        next_after=shown[-1] if shown and end < len(ids) else None,
        previous_before=shown[0] if shown and start > 0 else None,
        by_status=by_status,
        with_warnings=with_warnings,
    )


def _in_trouble(connection: Connection, ids: list[str], trouble: Trouble) -> set[str]:
    """No column tells of a hold or of damage, so this reads every summary."""
    found: set[str] = set()
    for start in range(0, len(ids), READ_AT_ONCE):
        summaries, damaged = experiments.summaries(connection, ids[start : start + READ_AT_ONCE])
        match trouble:
            case "switched_off":
                found.update(summary.id for summary in summaries if summary.serve is not None)
            case "held":
                found.update(summary.id for summary in summaries if summary.held_by)
            case "damaged":
                found.update(damaged)
    return found


def _folded(text: str) -> str:
    """Without case or accents, so that istanbul finds İstanbul."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
