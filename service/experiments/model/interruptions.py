"""Times in which rewards could have been lost, and the windows that they void."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Interruption:
    """An outage of the service, or a time in which an experiment's units were shown other actions.

    With `voids_all`, it is a moment at which an admin gave up on the open windows.
    """

    started_at: float
    ended_at: float
    voids_all: bool = False


@dataclass(frozen=True, slots=True)
class Rewind:
    """The clock was found to have gone back to `time`, by this revision of an experiment."""

    revision: int
    time: float


class Downtime:
    """Some interruptions, and how many seconds of them a window may bear."""

    def __init__(self, interruptions: Iterable[Interruption], tolerated: float) -> None:
        self._tolerated = tolerated
        self._moments: list[float] = []
        self._spans: list[tuple[float, float]] = []  # in order, and apart
        for one in sorted(interruptions, key=lambda one: one.started_at):
            if one.voids_all:
                self._moments.append(one.started_at)
            elif self._spans and one.started_at <= self._spans[-1][1]:
                start, end = self._spans.pop()  # as when several replicas recorded it
                self._spans.append((start, max(end, one.ended_at)))
            else:
                self._spans.append((one.started_at, one.ended_at))

    def voids(self, opened_at: float, due_at: float) -> bool:
        """It depends on the clock alone, never on what the window holds."""
        if not (self._moments or self._spans):
            return False
        if any(opened_at <= moment < due_at for moment in self._moments):
            return True
        overlaps = (min(end, due_at) - max(start, opened_at) for start, end in self._spans)
        return sum(max(overlap, 0) for overlap in overlaps) > self._tolerated
