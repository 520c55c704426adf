"""Points of an experiment's progress over time."""

from collections.abc import Sequence

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, select

from service.experiments.model.record import Point
from service.storage.codec import Codec
from service.storage.dialects.base import Write, fetch
from service.storage.tables import history

_POINT = TypeAdapter(Point)
_CODEC = Codec("history", ["point"], lambda row: _POINT.validate_python(row["point"]))


def to_write(uid: str, points: Sequence[Point]) -> Write:
    latest = {point.rounds: point for point in points}
    return history, [
        _CODEC.encode({"experiment": uid, "rounds": rounds, "point": point})
        for rounds, point in latest.items()
    ]


def whole(connection: Connection, uid: str) -> list[Point]:
    query = select(history).where(history.c.experiment == uid).order_by(history.c.rounds)
    return [_CODEC.decode(row) for row in fetch(connection.execute(query))]


def clear(connection: Connection, uid: str) -> None:
    connection.execute(delete(history).where(history.c.experiment == uid))


def thinned(connection: Connection, uid: str, most: int) -> list[Point]:
    """At most so many points, from the first to the last."""
    own, rounds = history.c.experiment == uid, history.c.rounds
    stored = connection.scalars(select(rounds).where(own).order_by(rounds)).all()
    places = np.linspace(0, len(stored) - 1, min(most, len(stored))).round().astype(int)
    query = select(history).where(own, rounds.in_([stored[place] for place in places]))
    return [_CODEC.decode(row) for row in fetch(connection.execute(query.order_by(rounds)))]
