"""Points of an experiment's progress over time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from service.storage.dialects import Write
from service.storage.tables import history


@dataclass(frozen=True, slots=True)
class Point:
    at: float
    rounds: int
    statistic: float | None
    threshold: float
    progress: float
    leader: tuple[str, ...]
    counts: list[int]


_POINT = TypeAdapter(Point)


def to_write(points: Sequence[tuple[str, Point]]) -> Write:
    rows = {(uid, point.rounds): _POINT.dump_json(point).decode() for uid, point in points}
    return history, [(*key, rows[key]) for key in rows]


def thinned(connection: Connection, uid: str, most: int) -> list[Point]:
    """At most so many points, from the first to the last."""
    own, rounds = history.c.experiment == uid, history.c.rounds
    stored = list(connection.scalars(select(rounds).where(own).order_by(rounds)))
    places = np.linspace(0, len(stored) - 1, min(most, len(stored))).round().astype(int)
    query = select(history.c.point).where(own, rounds.in_([stored[place] for place in places]))
    return [_POINT.validate_json(point) for point in connection.scalars(query.order_by(rounds))]
