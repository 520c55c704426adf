"""The files that `pfws export` writes."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from service.experiments.model.names import is_assignment_id
from service.tabular.cells import as_text
from service.tabular.frames import LINE, Frame, frame_of
from service.tabular.header import bad_file
from service.tabular.layout import Layout

CHANCE = "pfws_chance"
_READ = ("assignment_id", "action", "probabilities", "assigned_at", "reward", "rewards", "metrics")
_SELECTING = ("holdout", "phase", "status")


def has_assignments(frame: Frame) -> bool:
    return all(map(frame.header.has, _READ + _SELECTING))


def is_adaptive(frame: Frame) -> bool:
    """Whether pfws gave out the arms. An export lists outside data first."""
    if (place := frame.header.place(Layout().event_column)) is None:
        return False
    is_own = frame.header.has("at") and frame.header.has("reward")
    return is_own and is_assignment_id(frame.collect(frame.text(place).last()).item() or "")


def rewards_of(frame: Frame, layout: Layout) -> tuple[Frame, Layout, str]:
    """The test's own assignments that have ended, with a row for each arm's reward."""
    cells = {
        title: frame.text(frame.header.titles.index(title)).alias(title)
        for title in _READ + _SELECTING
    }
    latest = frame.collect(LINE, *cells.values()).unique(_READ[0], keep="last", maintain_order=True)
    tested = latest.filter(
        pl.col("holdout").str.to_lowercase() == "false",
        pl.col("phase") == "during",
        pl.col("status").is_in(["counted", "expired", "withdrawn"]),
    )
    rows = [row for one in tested.select(LINE, *_READ).iter_rows() for row in _rows_of(*one)]
    if not rows:
        raise bad_file("none of its assignments has been counted in the test")
    long = pl.DataFrame(rows, infer_schema_length=None)
    note = f"It is an export of {len(latest):,} assignments, of which {len(tested):,} count."
    if 2 * long[CHANCE].null_count() > len(long):
        long = long.drop(CHANCE)
    else:
        long = long.drop_nulls(CHANCE)
        note += " Each reward is weighed by the inverse of its recorded chance."
    return frame_of(long.columns[1:], long.lazy()), layout, note


def _rows_of(
    line: int, event: str, action: str, chances: str | None, at: str, *values: str | None
) -> Iterator[dict[str, Any]]:
    total, rewards, metrics = values
    try:
        arms, of_arm = json.loads(action), json.loads(rewards or "{}")
        others, drawn = json.loads(metrics or "{}"), json.loads(chances or "[]")
        if total:
            name = arms[0] if len(arms) == 1 else json.dumps(sorted(arms), ensure_ascii=False)
            arms, of_arm = [name], {name: json.loads(total)}
        for place, arm in enumerate(arms):
            own = {"event_id": event, "arm": as_text(arm), "reward": of_arm.get(arm), "at": at}
            chance = drawn[place] if len(drawn) == len(arms) else None
            named = {f"{name} (metric)" if name in own else name: others[name] for name in others}
            yield {LINE: line, **own, CHANCE: chance, **named}
    except (ValueError, TypeError, AttributeError, LookupError):
        raise bad_file("the assignment is not as pfws wrote it; export it again", line) from None
