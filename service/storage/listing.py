"""Finding experiments for a list.

The matching is done here, since the databases do not agree on the case of most letters.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection

from service.experiments.model.record import Summary
from service.experiments.model.status import Status
from service.storage import experiments


@dataclass(frozen=True, slots=True)
class Wanted:
    prefix: str
    text: str
    status: Status | None
    has_warnings: bool | None


@dataclass(frozen=True, slots=True)
class Page:
    summaries: list[Summary]
    damaged: list[str]  # the ids of rows that cannot be read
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
    for id, status, has_warnings, text in experiments.index(connection, wanted.prefix, bool(words)):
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
        next_after=shown[-1] if shown and end < len(ids) else None,
        previous_before=shown[0] if shown and start > 0 else None,
        by_status=by_status,
        with_warnings=with_warnings,
    )


def _folded(text: str) -> str:
    """Without case or accents, so that istanbul finds İstanbul."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
