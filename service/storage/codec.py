"""Between a table's rows and the values that they hold, across every format ever stored."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic_core import from_json, to_json

from service.errors import damaged

Row = dict[str, Any]  # by column name
Upgrade = Callable[[Row], Row]
Value = TypeVar("Value")


class Codec(Generic[Value]):
    """A row's `format` column is the version of all the JSON values in that row.

    `upgrades[0]` takes a row from format 1 to 2, and so on. To change a stored value, append an
    upgrade. Old rows are upgraded as they are read, so no migration has to rewrite them.
    Upgrades and `build` get the JSON columns already parsed.
    """

    def __init__(
        self,
        what: str,
        json_columns: Sequence[str],
        build: Callable[[Row], Value],
        upgrades: Sequence[Upgrade] = (),
    ) -> None:
        self._what, self._json_columns = what, json_columns
        self._build, self._upgrades = build, upgrades
        self.format = len(upgrades) + 1

    def encode(self, row: Row) -> Row:
        """The JSON is ASCII, which a database of any encoding can hold."""
        for column in self._json_columns:
            if row[column] is not None:
                row[column] = to_json(row[column], ensure_ascii=True).decode()
        row["format"] = self.format
        return row

    def decode(self, row: Row) -> Value:
        """Raises `Failed` if the row is damaged. It uses the row up."""
        try:
            for column in self._json_columns:
                if row[column] is not None:
                    row[column] = from_json(row[column])
            if not 1 <= row["format"] <= self.format:
                raise ValueError(f"it has the unknown format {row['format']}")
            for upgrade in self._upgrades[row["format"] - 1 :]:
                row = upgrade(row)
            return self._build(row)
        except (ValueError, TypeError, LookupError) as error:
            raise damaged(self._what, error) from error
