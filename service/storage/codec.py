"""Between a table's rows and the values that they hold."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec.json import encode
from pydantic_core import from_json, to_json

from service.errors import damaged

Row = dict[str, Any]  # by column name
Value = TypeVar("Value")


def ascii_json(value: object) -> str:
    """For the rows that requests write, where msgspec is several times quicker than pydantic."""
    text = encode(value)
    return (text if text.isascii() else to_json(from_json(text), ensure_ascii=True)).decode()


class Codec(Generic[Value]):
    """It knows only the present schema's values. `build` gets the JSON columns already parsed."""

    def __init__(
        self, what: str, json_columns: Sequence[str], build: Callable[[Row], Value]
    ) -> None:
        self._what, self._json_columns, self._build = what, json_columns, build

    def encode(self, row: Row) -> Row:
        """The JSON is ASCII, which a database of any encoding can hold."""
        for column in self._json_columns:
            if row[column] is not None:
                row[column] = to_json(row[column], ensure_ascii=True).decode()
        return row

    def decode(self, row: Row) -> Value:
        """Raises `Failed` if the row is damaged. It uses the row up."""
        try:
            for column in self._json_columns:
                if row[column] is not None:
                    row[column] = from_json(row[column])
            return self._build(row)
        except (ValueError, TypeError, LookupError) as error:
            raise damaged(self._what, error) from error
