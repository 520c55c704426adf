"""Assignments as CSV, one a row, for a warehouse."""

from collections.abc import Iterable
from functools import cache

from msgspec.json import encode

from service.experiments.model.metric import REWARD, WHOLE, name_in
from service.experiments.model.visit import Visit
from service.tabular.cells import time_text

HEADER = (
    "assignment_id,unit_digest,action,positions,probabilities,holdout,phase,status,assigned_at,"
    "due_at,counted_at,reward,rewards,metrics\r\n"
)


def render(visits: Iterable[Visit], seconds: float) -> str:
    """Each is due so many seconds after its assignment.

    Users' text occurs only inside JSON, whose brackets keep a spreadsheet from running it.
    """
    time, action, probabilities = cache(time_text), cache(_action), cache(_probabilities)
    return "".join(
        [
            f"{visit.id},{(visit.unit_digest or b'').hex()},{action(visit.action)},"
            f"{probabilities(visit.weights)},{'true' if visit.group.is_held_out else 'false'},"
            f"{visit.group.phase},{visit.status},{time(visit.assigned_at)},"
            f"{time(visit.assigned_at + seconds)},"
            f"{'' if visit.counted_at is None else time(visit.counted_at)},{_values(visit)}\r\n"
            for visit in visits
        ]
    )


def _action(action: tuple[str, ...]) -> str:
    return f"{_cell(action)},{_cell({arm: place for place, arm in enumerate(action, start=1)})}"


def _probabilities(weights: tuple[float, ...] | None) -> str:
    """Each arm's, in the action's order, or a listed action's one. The pooled rule has none."""
    return "" if weights is None else _cell([1 / weight for weight in weights])


def _values(visit: Visit) -> str:
    if not visit.values:
        return ",{},{}"
    rewards = visit.values.get(REWARD, {})
    metrics = {name_in(key): parts[WHOLE] for key, parts in visit.values.items() if key != REWARD}
    if WHOLE in rewards:
        return f"{_cell(rewards[WHOLE])},{{}},{_cell(metrics)}"
    return f",{_cell(rewards)},{_cell(metrics)}"


def _cell(value: object) -> str:
    """JSON has no line breaks, so only quotes and commas need care."""
    text = encode(value).decode()
    return '"' + text.replace('"', '""') + '"' if '"' in text or "," in text else text
