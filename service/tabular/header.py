"""A row that may be a file's header, and how titles are matched."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from service.errors import Invalid
from service.limits import MAX_TRIALS

TITLES_SHOWN = 12
_GAP = re.compile(r"[\s_-]+")


def bad_file(detail: str, line: int | None = None) -> Invalid:
    return Invalid("invalid_csv", detail if line is None else f"line {line}: {detail}")


class Doubt(Invalid):
    """A question that only the user can answer. Each answer is flags to add to the command."""

    def __init__(self, detail: str, *answers: Sequence[str]) -> None:
        super().__init__("invalid_csv", detail)
        self.answers = answers


def flag(name: str, value: str) -> list[str]:
    """A value that starts with a dash must not pass for a flag."""
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]


def blank(title: str, line: int) -> Invalid:
    return bad_file(f"the {title} is blank; fill it in, or remove the row", line)


def bad_total(successes: float, trials: float, line: int) -> Invalid:
    return bad_file(
        f"{successes:.15g} successes in {trials:.15g} trials; a total needs whole numbers up to"
        f" {MAX_TRIALS:,}, and no more successes than trials",
        line,
    )


@dataclass(frozen=True, slots=True)
class Header:
    separator: str
    line: int
    titles: list[str]

    def has(self, title: str) -> bool:
        return folded(title) in map(folded, self.titles)

    def place(self, title: str) -> int | None:
        places = [place for place, own in enumerate(self.titles) if folded(own) == folded(title)]
        if len(places) > 1:
            raise bad_file(f"the header has the column {title!r} twice", self.line)
        return places[0] if places else None

    def is_repeated_by(self, cells: Sequence[str]) -> bool:
        if folded(cells[0]) != folded(self.titles[0]):
            return False  # nearly every row, so it is worth saying quickly
        return list(map(folded, titles_in(cells))) == list(map(folded, titles_in(self.titles)))


def titles_in(cells: Sequence[str]) -> list[str]:
    """Without the blank ones at the end."""
    titles = [cell.strip() for cell in cells]
    while titles and not titles[-1]:
        titles.pop()
    return titles


def first_with(candidates: Iterable[Header], titles: Sequence[str]) -> Header | None:
    return next((header for header in candidates if all(map(header.has, titles))), None)


def lacking(candidates: Sequence[Header], titles: Sequence[str], remedy: str) -> Invalid:
    """The error for a file that has no row with all of `titles`."""
    if not candidates:
        return bad_file(f"the header lacks {listed(titles)}: the file is empty")
    nearest = max(candidates, key=lambda header: sum(map(header.has, titles)))
    absent = [title for title in titles if not nearest.has(title)]
    return bad_file(f"the header lacks {listed(absent)}: it has {listed(nearest.titles)}. {remedy}")


def listed(titles: Sequence[str]) -> str:
    shown = ", ".join(repr(title[:80]) for title in titles[:TITLES_SHOWN])
    return f"{shown} and more" if len(titles) > TITLES_SHOWN else shown


@lru_cache(maxsize=1024)
def folded(title: str) -> str:
    return _GAP.sub("_", normalize("NFC", title).strip().lstrip("\ufeff").casefold())


def setting(name: str) -> str:
    """For a message that both the command and the route can give."""
    return f"--{name.replace('_', '-')} (`{name}` over HTTP)"
