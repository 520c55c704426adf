"""The usual value of a metric, against which each round's is scored."""

from collections.abc import Sequence
from dataclasses import dataclass

from service.experiments.model.visit import BEFORE_ALL, Position

GROWTH = 4  # of the values, from one step to the next


@dataclass(frozen=True, slots=True)
class Levels:
    """The mean of the earlier values. It moves in a few steps, so that each can be looked up again.

    Attributes:
        latest: The last place in the order in which values count.
        steps: Each level, with the place after which it applies.
        next_step: The count at which another is due.
    """

    count: int = 0
    total: float = 0.0
    latest: Position = BEFORE_ALL
    steps: tuple[tuple[Position, float], ...] = ()
    next_step: int = 1

    def at(self, place: Position) -> float | None:
        """None for the very first value, which only starts the steps."""
        for since, level in reversed(self.steps):
            if since < place:
                return level
        return self.steps[0][1] if self.steps and place != self.steps[0][0] else None

    def after(self, values: Sequence[tuple[Position, float]]) -> "Levels":
        """Give them in order. `at` is then right for each of them, as for the earlier ones."""
        count, total, latest = self.count, self.total, self.latest
        steps, next_step = self.steps, self.next_step
        for place, value in values:
            count, total, latest = count + 1, total + value, max(latest, place)
            if count >= next_step:
                steps, next_step = (*steps, (latest, total / count)), GROWTH * count
        return Levels(count, total, latest, steps, next_step)

    def without(self, values: Sequence[float]) -> "Levels":
        """The steps so far stand. A new one is due, if any values are left."""
        count = max(self.count - len(values), 0)
        total = self.total - sum(values) if count else 0.0
        return Levels(count, total, self.latest, self.steps, next_step=1)
