"""Times in which rewards could have been lost, and the windows that they void."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Interruption:
    """An outage of the service, or the moment at which an experiment stopped enrolling."""

    started_at: float
    ended_at: float
    is_pause: bool = False


class Downtime:
    """Some interruptions, and how many seconds of outage a window may bear."""

    def __init__(self, interruptions: Iterable[Interruption], tolerated: float) -> None:
        self._tolerated = tolerated
        self._pauses: list[float] = []
        self._outages: list[tuple[float, float]] = []  # in order, and apart
        for one in sorted(interruptions, key=lambda one: one.started_at):
            if one.is_pause:
                self._pauses.append(one.started_at)
            elif self._outages and one.started_at <= self._outages[-1][1]:
                start, end = self._outages.pop()  # several replicas recorded it
                self._outages.append((start, max(end, one.ended_at)))
            else:
                self._outages.append((one.started_at, one.ended_at))

    def voids(self, opened_at: float, due_at: float) -> bool:
        """It depends on the clock alone, never on what the window holds."""
        if any(opened_at <= pause < due_at for pause in self._pauses):
            return True
        overlaps = (min(end, due_at) - max(start, opened_at) for start, end in self._outages)
        return sum(max(overlap, 0) for overlap in overlaps) > self._tolerated

    @property
    def last_void_opening(self) -> float:
        """No window that opened after this time is void."""
        latest, left = max(self._pauses, default=-math.inf), self._tolerated
        for start, end in reversed(self._outages):
            if end - start > left:
                return max(latest, end - left)
            left -= end - start
        return latest
