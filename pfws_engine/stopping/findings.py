"""What a look at the data found: enough to report on it, and to plan from it."""

from dataclasses import dataclass

from pfws_engine.arrays import Action, Floats
from pfws_engine.stopping.contest import Contest
from pfws_engine.structures.challengers import Challengers


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    """The test's result for some challengers. `statistic` is that of the `closest` one.

    `margins` are gaps, adjusted so that margin²/(2·variance) follows the real test. The sampler
    can then treat every reward model and rule as the plain Gaussian one.
    """

    challengers: Challengers
    margins: Floats
    thresholds: Floats
    closest: int
    statistic: float

    @property
    def threshold(self) -> float:
        return float(self.thresholds[self.closest])

    @property
    def passed(self) -> bool:
        return self.statistic >= self.threshold


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """There is no verdict until every contested arm can be judged.

    A verdict may cover only the known challengers. `certified` covers them all.
    """

    contest: Contest
    verdict: Verdict | None
    pool: tuple[Action, ...]
    certified: bool = False
    search_unfinished: bool = False
