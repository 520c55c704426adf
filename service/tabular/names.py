"""Arms' names and events' ids in a log, in whatever spelling a program gave them."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pfws_engine.hosting import MAX_ARMS, MAX_NAME_LENGTH, quoted
from service.errors import Invalid
from service.tabular.cells import from_text
from service.tabular.header import bad_file, blank

Integers = NDArray[np.signedinteger[Any]]
ARM_NUMBER = np.int16  # enough for twice MAX_ARMS
SUM_LABELS = frozenset(
    spell(label)
    for label in ("total", "totals", "total:", "grand total", "subtotal", "sum")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
)

# `whole_number` for many ids at once, each between NULs.
_ZERO_DECIMALS = re.compile(r"(\0[0-9]++)[.,]0++(?=\0)")
_LEADING_ZEROS = re.compile(r"\x000+(?=[0-9]++\0)")


class ArmNames:
    """Numbers a log's arms. Unless they are `known`, it learns them as they come."""

    def __init__(self, known: Sequence[str] | None) -> None:
        self.names = list(known or ())
        self.is_open = known is None
        # Cells are stripped of spaces, which a name may have, and macOS may split off its accents.
        numbered = list(enumerate(name.strip() for name in self.names))
        self._of_name = {normalize("NFC", name): number for number, name in numbered}
        self._of_name |= {name: number for number, name in numbered}
        self._of_cell: dict[str, int] = {}

    def find(self, cell: str) -> int | None:
        name = _name_in(cell)
        return self._of_name.get(name, self._of_name.get(normalize("NFC", name)))

    def number(self, cell: str, line: int) -> int:
        if (number := self.find(cell)) is not None:
            return number
        name = _name_in(cell)
        if not self.is_open:
            raise Invalid(
                "unknown_arm",
                f"line {line}: unknown arm {name[:MAX_NAME_LENGTH]!r}; the arms are"
                f" {quoted(self.names)}",
            )
        if name in SUM_LABELS:
            raise sum_of_others(name, line)
        if len(name) > MAX_NAME_LENGTH:
            raise bad_file(f"an arm's name may have {MAX_NAME_LENGTH} characters", line)
        if len(self.names) == MAX_ARMS:
            raise bad_file(f"a log may have {MAX_ARMS:,} arms; check --arm-column", line)
        self.names.append(normalize("NFC", name))
        return self._of_name.setdefault(self.names[-1], len(self.names) - 1)

    def numbers(self, cells: Sequence[str], lines: Sequence[int], title: str) -> Integers:
        try:
            return np.fromiter(map(self._of_cell.__getitem__, cells), ARM_NUMBER, len(cells))
        except KeyError:
            for cell, line in zip(cells, lines, strict=True):
                if cell not in self._of_cell:
                    if not cell.strip():
                        raise blank(title, line) from None
                    self._of_cell[cell] = self.number(cell, line)
            return self.numbers(cells, lines, title)


def sum_of_others(label: str, line: int) -> Invalid:
    return bad_file(f"the row {label!r} seems to add up other rows; remove it", line)


def _name_in(cell: str) -> str:
    return from_text(cell.strip()).strip()


def event_keys(ids: Sequence[str], joined: str) -> Integers:
    """A number for each id, the same for every spelling. `joined` is the ids, with NULs between.

    Hashes are several times smaller and quicker than a dict of the ids. Among ten million ids, the
    chance that any two share one is three in a million.
    """
    text = written = f"\0{joined}\0"
    if "\0'" in text:
        text = "\0".join(map(from_text, text.split("\0")))
    if "." in text or "," in text:
        text = "".join(_ZERO_DECIMALS.split(text))
    text = normalize("NFC", _LEADING_ZEROS.sub("\0", text))
    plain = ids if text == written else text[1:-1].split("\0")
    return np.fromiter(map(hash, plain), np.int64, len(ids))
