"""Arms' names in a log, in whatever spelling a program gave them."""

from collections.abc import Sequence
from unicodedata import normalize

from service.errors import Invalid
from service.limits import MAX_TITLE_LENGTH
from service.tabular.cells import from_text
from service.tabular.header import bad_file, listed

SUM_LABELS = ("total", "totals", "grand total", "subtotal", "sum")


class ArmNames:
    """Unless the arms are `known`, any name is one."""

    def __init__(self, known: Sequence[str] | None) -> None:
        self.known = list(known or ())
        # Cells are stripped of spaces, which a name may have, and macOS may split off its accents.
        self._of_spelling = {normalize("NFC", name.strip()): name for name in self.known}
        self._of_spelling |= {name.strip(): name for name in self.known}

    def find(self, cell: str) -> str | None:
        name = _name_in(cell)
        return self._of_spelling.get(name, self._of_spelling.get(normalize("NFC", name)))

    def name(self, cell: str, line: int) -> str:
        if (name := self.find(cell)) is not None:
            return name
        name = _name_in(cell)
        if self.known:
            raise Invalid(
                "unknown_arm",
                f"line {line}: unknown arm {name[:MAX_TITLE_LENGTH]!r}; the arms are"
                f" {listed(self.known)}",
            )
        if is_sum_label(name):
            raise sum_of_others(name, line)
        if len(name) > MAX_TITLE_LENGTH:
            raise bad_file(f"an arm's name may have {MAX_TITLE_LENGTH} characters", line)
        return normalize("NFC", name)


def is_sum_label(cell: str) -> bool:
    return cell.casefold().rstrip(":") in SUM_LABELS


def sum_of_others(label: str, line: int, alternative: str = "") -> Invalid:
    return bad_file(f"the row {label!r} seems to add up other rows; remove it{alternative}", line)


def _name_in(cell: str) -> str:
    return from_text(cell.strip()).strip()
