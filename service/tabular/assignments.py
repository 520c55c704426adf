"""Assignments as CSV, one a row, for a warehouse."""

import csv
import io
from collections.abc import Iterable

from pydantic_core import to_json

from service.experiments.rounds import Round
from service.tabular.cells import time_text

HEADER = (
    "assignment_id,unit_digest,action,positions,probabilities,holdout,status,assigned_at,due_at,"
    "counted_at,rewards,metrics\r\n"
)


def render(rounds: Iterable[Round]) -> str:
    """Users' text occurs only inside JSON, whose brackets keep a spreadsheet from running it."""
    text = io.StringIO()
    csv.writer(text).writerows(_row(round) for round in rounds if round.assignment is not None)
    return text.getvalue()


def _row(round: Round) -> tuple[str | None, ...]:
    weights = round.assignment.weights if round.assignment else None
    return (
        round.id,
        round.unit_key,
        _json(round.action),
        _json({arm: place for place, arm in enumerate(round.action, start=1)}),
        (weights and _json({arm: 1 / w for arm, w in zip(round.action, weights, strict=True)}))
        or None,
        "false",
        round.status,
        *(
            None if at is None else time_text(at)
            for at in (round.issued_at, round.due_at, round.counted_at)
        ),
        _json(round.rewards),
        _json({}),
    )


def _json(value: object) -> str:
    return to_json(value).decode()
