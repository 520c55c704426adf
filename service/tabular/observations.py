"""Rewards as CSV: `event_id,arm,reward,at`, one reward a row."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from pfws_engine.definition.limits import MAX_NAME_LENGTH
from service import limits
from service.errors import TooLarge
from service.experiments.checking import Report
from service.experiments.names import whole_number
from service.experiments.rounds import TOTAL, Round
from service.tabular import cells
from service.tabular.table import IN_PARTS, SEPARATORS, bad_file, read_table

if TYPE_CHECKING:
    from service.storage.encoding import Repertoire

HEADER = "event_id,arm,reward,at\r\n"
TOTALS_HEADER = "event_id,action,reward,at\r\n"


class Layout(BaseModel):
    """How to read a file. Headers match in any case."""

    model_config = ConfigDict(extra="forbid", str_max_length=MAX_NAME_LENGTH)

    event_column: str = Field("event_id", description="Rows with one event id are one round.")
    arm_column: str = "arm"
    reward_column: str = "reward"
    at_column: str | None = Field(None, description="ISO 8601 times; by default `at`, if present.")
    separator: str | None = Field(
        None, description="One character, `tab` or `space`. Found from the header if absent."
    )
    decimal: cells.DecimalMark | None = Field(None, description="Needed only if it is ambiguous.")
    first_line: int = Field(
        1, ge=1, le=10**12, description="The number that errors give to the first line, for a part."
    )


def parse(data: bytes, layout: Layout, arms: Sequence[str]) -> tuple[list[Report], int]:
    """One report for each event, and the number of rows that repeat an earlier one."""
    required = {
        "event": layout.event_column,
        "arm": layout.arm_column,
        "reward": layout.reward_column,
    }
    if layout.at_column is not None:
        required["at"] = layout.at_column
    separators = SEPARATORS if layout.separator is None else [layout.separator]
    table = read_table(
        data,
        required,
        {"at": "at"},
        limits.MAX_IMPORT_ROWS,
        separators,
        first_line=layout.first_line,
    )
    rewards = cells.numbers(table, "reward", layout.decimal)
    times = cells.times(table.columns.get("at", [""] * len(table.lines)), table.lines)
    # Cells are stripped of spaces, which a name may have, and macOS may split off its accents.
    full_name = {normalize(form, arm.strip()): arm for form in ("NFD", "NFC") for arm in arms}
    full_name |= {arm.strip(): arm for arm in arms}

    events: dict[str, tuple[dict[str, float], dict[str, int], float | None]] = {}
    repeats, first_spelling = 0, dict[str, str]()
    for line, event, arm, reward, at in zip(
        table.lines, table.columns["event"], table.columns["arm"], rewards, times, strict=True
    ):
        if not event or not arm or reward is None:
            blank = "event" if not event else "arm" if not arm else "reward"
            raise bad_file(f"the {required[blank]} is blank; fill it in, or remove the row", line)
        event, arm = cells.from_text(event), cells.from_text(arm).strip()[: MAX_NAME_LENGTH + 1]
        arm = full_name.get(arm, arm)
        if len(event) > MAX_NAME_LENGTH:
            raise bad_file(f"an event id may have {MAX_NAME_LENGTH} characters", line)
        event = first_spelling.setdefault(whole_number(event) or event, event)
        values, lines, _ = events.get(event) or events.setdefault(event, ({}, {}, at))
        if arm not in values:
            values[arm], lines[arm] = reward, line
        elif values[arm] == reward:
            repeats += 1
        else:
            raise bad_file(
                f"event {event!r} has another reward for arm {arm!r} on line {lines[arm]}; give"
                " each observation an event id of its own",
                line,
            )
    if len(events) > limits.MAX_IMPORT_ROUNDS:
        raise TooLarge(
            "too_many_rows", f"a file may have {limits.MAX_IMPORT_ROUNDS:,} events; {IN_PARTS}"
        )
    reports = [
        Report(values, event, is_event=True, at=at, lines=lines)
        for event, (values, lines, at) in events.items()
    ]
    return reports, repeats


def require_storable(reports: Iterable[Report], repertoire: "Repertoire") -> None:
    for report in reports:
        if report.lines and not report.round_id.isascii():
            repertoire.require(report.round_id, f"line {min(report.lines.values())}: the event id")


def render(rounds: Iterable[Round]) -> str:
    """The counted rewards, each at the time that its round began."""
    text = io.StringIO()
    writer = csv.writer(text)
    for round in rounds:
        if round.counted_at is not None and round.is_in_test:
            event = cells.as_text(round.id)
            at = cells.time_text(round.issued_at)
            writer.writerows(
                (
                    event,
                    to_json(round.action).decode() if arm == TOTAL else cells.as_text(arm),
                    reward,
                    at,
                )
                for arm, reward in round.rewards.items()
            )
    return text.getvalue()
