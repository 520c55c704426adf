"""What a record keeps of the other metrics, and of the visitors' attributes."""

from dataclasses import dataclass, field

from pfws_engine import Predictor
from pfws_engine.hosting import Pair, Split
from service.experiments.model.levels import Levels
from service.experiments.model.metric import Metric
from service.experiments.model.segments import Category
from service.experiments.model.visit import BEFORE_ALL, Position, Visit


@dataclass(frozen=True, slots=True)
class Measuring:
    """The part that requests need.

    Attributes:
        pairs: Every comparison with a baseline that it has had. Visits name them by their places.
        first_pairs: How many of them it had from the start.
        closed_to: By key, for a metric with a window of its own: the last visit that has closed.
        predictors: By key, for a metric that the attributes say something of.
    """

    pairs: tuple[Pair, ...] = ()
    first_pairs: int = 0
    closed_to: dict[str, Position] = field(default_factory=dict)
    predictors: dict[str, Predictor] = field(default_factory=dict)

    def has_closed(self, visit: Visit, metric: Metric) -> bool:
        return visit.position <= self.closed_to.get(metric.key, BEFORE_ALL)


@dataclass(frozen=True, slots=True)
class Harm:
    """A variant that a guardrail has proven worse than the baseline. That stays proven."""

    pair: Pair
    metric: str  # its name
    reason: str


@dataclass(frozen=True, slots=True)
class Measures:
    """The sums. Each mapping is by the metric's key, but for `categories`.

    Attributes:
        splits: Then by the pair's place.
        tallies: Then by arm: the count and the total of the values of the rounds that held it.
        arrivals: Then by fate: how many values counted, missed their window or were withdrawn.
        categories: By the attribute's name.
        fitted_after: How much news there had been, when the predictors were last fitted.
    """

    splits: dict[str, dict[int, Split]] = field(default_factory=dict)
    tallies: dict[str, dict[str, tuple[int, float]]] = field(default_factory=dict)
    arrivals: dict[str, dict[str, int]] = field(default_factory=dict)
    harms: tuple[Harm, ...] = ()
    levels: dict[str, Levels] = field(default_factory=dict)
    categories: dict[str, Category] = field(default_factory=dict)
    fitted_after: int = 0
