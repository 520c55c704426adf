"""A log's rewards as arrays, whatever shape its file has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pfws_engine.hosting import Floats, Mask
from service.tabular.names import Integers

BATCH_ROWS = 1 << 15


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """N rows, each with rewards for W arms. An optional array is None if the file has no column.

    Attributes:
        lines: Shape (N,). Where the file has each row.
        arms: Shape (N, W). The number of each reward's arm.
        rewards: Shape (N, W). NaN where a row has none.
        trials: Shape (N, W). Where the reward is a number of successes, out of how many; else NaN.
        events: Shape (N,). A key that the rows of one event share.
        times: Shape (N,). NaN where a row has none.
        ids: The events' ids as written, with NULs between. Only errors need them.
    """

    lines: Integers
    arms: Integers
    rewards: Floats
    trials: Floats | None = None
    events: Integers | None = None
    times: Floats | None = None
    ids: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def is_total(self) -> Mask:
        """Shape (N, W)."""
        return np.zeros(self.rewards.shape, bool) if self.trials is None else self.trials > 0

    @property
    def is_single(self) -> Mask:
        """Shape (N, W)."""
        return ~np.isnan(self.rewards) & ~self.is_total

    @property
    def count(self) -> int:
        """The rewards that these rows stand for."""
        return int(self.is_single.sum()) + int(0 if self.trials is None else np.nansum(self.trials))

    def at(self, places: Integers | slice) -> "Rows":
        """Without the ids."""
        return Rows(
            self.lines[places],
            self.arms[places],
            self.rewards[places],
            None if self.trials is None else self.trials[places],
            None if self.events is None else self.events[places],
            None if self.times is None else self.times[places],
        )


def joined(parts: Sequence[Rows]) -> Rows:
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("lines", "arms", "rewards", "trials", "events", "times")
        if getattr(parts[0], name) is not None
    }
    return Rows(**arrays, ids="\0".join(part.ids for part in parts if part.ids))


def in_batches(parts: Iterable[Rows]) -> Iterator[Rows]:
    """Joins small parts, since NumPy is quick only on long arrays."""
    waiting, size = [], 0
    for part in parts:
        waiting.append(part)
        if (size := size + len(part)) >= BATCH_ROWS:
            yield joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield joined(waiting)
