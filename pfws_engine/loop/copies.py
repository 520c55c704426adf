"""Whether one outcome is being copied to every arm of a round."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pfws_engine.core.saving import Count, Number


@dataclass(frozen=True, slots=True)
class CopyMonitor:
    """Counts rounds whose arms all got one value.

    It skips a round whose rewards all equal the last one's top, since rare clicks give many honest
    rounds of all zeros, and rare failures many of all ones.

    Attributes:
        last: The top reward of the last round with several rewards.
        changes: The rounds in which some reward differed from that.
        identical: Those of them whose rewards were all equal.
    """

    last: Number = 0.0
    changes: Count = 0
    identical: Count = 0

    def after(self, rounds: Iterable[Collection[float]]) -> "CopyMonitor":
        """The monitor after these rounds, each given as its rewards."""
        last, changes, identical = self.last, self.changes, self.identical
        for rewards in rounds:
            if len(rewards) < 2:
                continue
            least, top = min(rewards), max(rewards)
            if least != last or top != last:
                last, changes, identical = top, changes + 1, identical + (least == top)
        # The caller's rewards may be NumPy scalars, which cannot be saved.
        return CopyMonitor(float(last), changes, int(identical))
