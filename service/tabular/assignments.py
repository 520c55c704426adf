"""Assignments as CSV, one a row, for a warehouse."""

import csv
import io
from collections.abc import Iterable

from pydantic_core import to_json

from service.experiments.rounds import TOTAL, Round
from service.tabular.cells import time_text

HEADER = (
    "assignment_id,unit_digest,action,positions,probabilities,holdout,phase,status,assigned_at,"
    "due_at,counted_at,reward,rewards,metrics\r\n"
)


def render(rounds: Iterable[Round]) -> str:
    """Users' text occurs only inside JSON, whose brackets keep a spreadsheet from running it."""
    text = io.StringIO()
    csv.writer(text).writerows(_row(round) for round in rounds if round.assignment is not None)
    return text.getvalue()


def _row(round: Round) -> tuple[str | None, ...]:
    times = (round.issued_at, round.due_at, round.counted_at)
    per_arm = {arm: reward for arm, reward in round.rewards.items() if arm != TOTAL}
    return (
        round.id,
        round.unit_key,
        _json(round.action),
        _json({arm: place for place, arm in enumerate(round.action, start=1)}),
        _probabilities(round),
        _json(round.extras.is_held_out),
        round.extras.phase,
        round.status,
        *(None if at is None else time_text(at) for at in times),
        _json(round.rewards[TOTAL]) if TOTAL in round.rewards else None,
        _json(per_arm | dict.fromkeys(round.extras.unshown)),
        _json(round.extras.metrics),
    )


def _probabilities(round: Round) -> str | None:
    """Each arm's, in the action's order, or a listed action's one. The pooled rule has none."""
    weights = None if round.drawn is None else round.drawn.weights
    return None if weights is None else _json([1 / weight for weight in weights])


def _json(value: object) -> str:
    return to_json(value).decode()
