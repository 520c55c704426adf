"""What a user can say about a log's columns."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from service.limits import MAX_TITLE_LENGTH
from service.tabular.numbers import DecimalMark

Repeats = Literal["first", "sum", "max"]

NO_COLUMN = "none"
# Not `trials`, which a file of single rewards may have as one more column.
EXPORTED_TRIALS = "pfws_trials"


class Layout(BaseModel):
    """How to read a file. Headers match in any case."""

    model_config = ConfigDict(extra="forbid", str_max_length=MAX_TITLE_LENGTH)

    event_column: str = Field(
        default="event_id",
        description="Rows with one event id are one round. Without an `event_id` column, one with a"
        " title such as `user_id` is taken. With `none`, each row is a round.",
    )
    arm_column: str = Field(default="arm", description="Without one, it is found by its title.")
    reward_column: str = Field(default="reward", description="Likewise.")
    arm_columns: str | None = Field(
        default=None,
        max_length=10_000,
        description="For a file with a column for each arm: their titles, with commas between. By"
        " default, those that are arms' names.",
    )
    trials_column: str | None = Field(
        default=None,
        description="Each row is a total of this many trials, and its reward the successes.",
    )
    at_column: str | None = Field(
        default=None,
        description="ISO 8601, or epoch seconds or milliseconds; by default `at`, if present.",
    )
    repeats: Repeats | None = Field(
        default=None, description="What counts if an event has several rows for one arm."
    )
    separator: str | None = Field(
        default=None,
        description="One character, `tab` or `space`. Found from the header if absent.",
    )
    decimal: DecimalMark | None = Field(default=None, description="Needed only if it is ambiguous.")
    first_line: int = Field(
        default=1,
        ge=1,
        le=10**12,
        description="The number that errors give to the first line, for a part.",
    )

    @property
    def arm_titles(self) -> list[str]:
        return [] if self.arm_columns is None else self.arm_columns.split(",")

    def named(self, field: str) -> str | None:
        """The title that the user gave, and not a default."""
        title: str | None = getattr(self, field)
        return None if title == Layout.model_fields[field].default else title
