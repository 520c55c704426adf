"""Numbers in cells, with either decimal mark, and with thousands marks where they are clear."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from service.tabular.header import bad_file

DecimalMark = Literal["point", "comma"]
Readings = dict[DecimalMark, float]  # a cell's value under each decimal mark that fits it

LONGEST_AMOUNT = 100  # characters
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "-", "?"})
_CURRENCY = re.compile(r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF")
_SIGNED = re.compile(rf"([+-]?)(?:{_CURRENCY.pattern})\s*(.+)|(.+?)\s*(?:{_CURRENCY.pattern})")
_SIGNS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_OTHER: dict[DecimalMark, DecimalMark] = {"point": "comma", "comma": "point"}
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:[1-9][0-9]{{0,2}}(?P<group>[{_SIGNS[_OTHER[mark]]}{_SPACERS}])[0-9]{{3}}"
        rf"(?:(?P=group)[0-9]{{3}})*+(?:[{sign}][0-9]*+)?"
        rf"|(?:[0-9]++(?:[{sign}][0-9]*+)?|[{sign}][0-9]++)(?:[eE][+-]?[0-9]++)?)"
    )
    for mark, sign in _SIGNS.items()
}


def readings(cell: str) -> Readings:
    """Empty if the cell is no number."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    if len(cell) <= LONGEST_AMOUNT and (signed := _SIGNED.fullmatch(cell)):
        cell = "".join(signed.groups(""))
    found: Readings = {}
    for mark, form in _FORMS.items():
        if match := form.fullmatch(cell):
            found[mark] = float(cell.replace(match["group"] or " ", "").replace(",", "."))
    return found


def is_value(cell: str) -> bool:
    return cell.strip().lower() in TRUTHS or bool(readings(cell))


class Numbers:
    """Reads one column. All its cells together settle what a mark means.

    `words` are cells that stand for numbers. With `whole`, the column holds counts.
    """

    def __init__(
        self,
        column: str,
        separator: str,
        decimal: DecimalMark | None = None,
        words: Mapping[str, float] | None = None,
        whole: bool = False,
    ) -> None:
        self._column, self._mark, self._whole = column, decimal, whole
        self._usual: DecimalMark = "comma" if separator == ";" else "point"
        self._words = {"": math.nan, **(words or {})}

    def read(self, cells: Sequence[str], lines: Sequence[int]) -> list[float]:
        """NaN for a blank cell."""
        values, unsettled = {}, {}
        for cell in dict.fromkeys(cells):
            if (word := cell.strip().lower()) in self._words:
                values[cell] = self._words[word]
            elif found := readings(cell):
                unsettled[cell] = found
            else:
                raise bad_file(
                    f"the {self._column} {cell.strip()[:40]!r} is not a plain number, such as"
                    " 1234.5 or 1234,5",
                    lines[cells.index(cell)],
                )
        self._require_one_currency(unsettled, cells, lines)
        mark = self._mark or self._mark_shown(unsettled, cells, lines) or self._usual
        for cell, found in unsettled.items():
            if mark not in found:
                raise bad_file(
                    f"the {self._column} {cell.strip()[:40]!r} does not have the file's decimal"
                    f" {mark}; correct it, or set decimal to {_OTHER[mark]}",
                    lines[cells.index(cell)],
                )
            values[cell] = found[mark]
        return list(map(values.__getitem__, cells))

    def _require_one_currency(
        self, numbers: Iterable[str], cells: Sequence[str], lines: Sequence[int]
    ) -> None:
        signs = list(dict.fromkeys(_CURRENCY.findall("\n".join(numbers))))
        if len(signs) > 1:
            raise bad_file(
                f"the {self._column} is in both {signs[0]} and {signs[1]}; convert it to one"
                " currency",
                next(line for cell, line in zip(cells, lines, strict=True) if signs[1] in cell),
            )

    def _mark_shown(
        self, found: Mapping[str, Readings], cells: Sequence[str], lines: Sequence[int]
    ) -> DecimalMark | None:
        """None if every cell reads the same with either mark."""
        clear = {mark: [cell for cell in found if {*found[cell]} == {mark}] for mark in _SIGNS}
        # By the mark that they have, which could as well group thousands.
        doubtful = {
            mark: {cell: one for cell, one in found.items() if len(one) == 2 and sign in cell}
            for mark, sign in _SIGNS.items()
        }
        if any(clear.values()):
            mark = max((self._usual, _OTHER[self._usual]), key=lambda one: len(clear[one]))
            groups_thousands = any(_SIGNS[_OTHER[mark]] in cell for cell in clear[mark])
            # One mistyped cell must not make the others a thousand times larger.
            tolerated = len(clear[mark]) if mark == self._usual else 0
            if groups_thousands or len(doubtful[_OTHER[mark]]) <= tolerated:
                return mark
            mark = _OTHER[mark]
        elif not any(doubtful.values()):
            return None
        elif all(doubtful.values()):
            mark = _OTHER[self._usual]
        else:
            mark = "point" if doubtful["point"] else "comma"
            if self._whole:
                return _OTHER[mark]
            if mark == self._usual:
                return mark
        cell = next(iter(doubtful[mark]))
        raise bad_file(
            f"in the {self._column} {cell.strip()!r}, the {mark} could mark decimals or thousands;"
            f" set decimal to {mark} for decimals, or to {_OTHER[mark]} for thousands",
            lines[cells.index(cell)],
        )
