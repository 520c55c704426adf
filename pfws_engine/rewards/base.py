"""What the engine needs from a reward model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from pfws_engine.bets.base import Bets
from pfws_engine.bets.mixture import Mixture
from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm, Spec
from pfws_engine.core.moments import Moments


class BaseRewardSpec(Spec):
    correlated: bool = Field(
        default=False, description="Allow the arms of one round to be correlated. Costs rounds."
    )
    clip: bool = Field(
        default=False, description="Move an out-of-range reward to the nearer bound."
    )


class RewardModel(ABC):
    """What is assumed of the rewards. All the arrays of its methods have shape (K,).

    Attributes:
        low: The least possible reward.
        high: The greatest possible reward.
        usual_bet: The best bet on a gap of the usual size, and how far off that may well be, as a
            natural logarithm. The bet is gap/(2·variance), times the range or else σ.
        declared_variance: Shape (K,). σ², if the definition gives it.
        estimates_sigma: Whether it has neither a range nor a declared σ. No test can then allow
            for a tail that has not been seen.
    """

    low = -math.inf
    high = math.inf
    usual_bet: tuple[float, float]
    declared_variance: Floats | None = None
    estimates_sigma = False

    def __init__(self, spec: BaseRewardSpec) -> None:
        self.clips = spec.clip

    def admit(self, reward: float) -> float:
        """The value to count for a reported reward. Raises `InvalidInput` if it cannot be one."""
        if not abs(reward) <= limits.MAX_MAGNITUDE:
            raise InvalidInput(f"{reward!r} is not a number within ±{limits.MAX_MAGNITUDE:g}")
        if self.low <= reward <= self.high:
            return float(reward)
        if self.clips:
            return min(max(reward, self.low), self.high)
        raise InvalidInput(
            f"{reward:g} is outside the range {self.low:g} to {self.high:g}; correct it, or define"
            " the reward with clip: true"
        )

    @property
    def has_range(self) -> bool:
        return math.isfinite(self.high)

    @abstractmethod
    def variances(self, moments: Moments) -> Floats:
        """The estimated variance of one reward. It steers, and no proven stop rests on it."""

    @abstractmethod
    def fit(self, moments: Moments, sigma_threshold: float) -> "Fit":
        """Estimate each arm's mean and variance, and prepare the pooled rule's bets on it.

        One that `estimates_sigma` may misplace an arm's σ with the chance exp(-sigma_threshold).
        """

    def rewards_needed(self, moments: Moments) -> Floats:
        """How many rewards each arm must have before a stop."""
        return np.zeros(len(moments.count))

    @abstractmethod
    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        """The variance to simulate for these true means. `sigma` is NaN where not given."""

    @abstractmethod
    def simulate(
        self, count: Floats, mean: Floats, variance: Floats, rng: np.random.Generator
    ) -> Moments:
        """The statistics of `count` random rewards of each arm, without drawing each one."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """A reward model's estimates from the data. Every array has shape (K,).

    Attributes:
        model: The reward model.
        count: Each arm's effective number of rewards, or 1 if it has none.
        mean: Each arm's estimated mean.
        reward_variance: The estimated variance of one reward. It steers sampling and searching,
            and no proven stop rests on it.
        untestable: Arms with too little data to test, whose other figures are placeholders.
        bets: Given the arms' signs and shrinks, builds the model's test martingales.
    """

    model: RewardModel
    count: Floats
    mean: Floats
    reward_variance: Floats
    untestable: Mask
    bets: Callable[[Floats, Floats | float], Bets]

    @property
    def variance_of_mean(self) -> Floats:
        """σ²/N."""
        return self.reward_variance / self.count

    def mixture(self, signs: Floats) -> Mixture:
        """The e-value for these signs, which are +1 to show that a mean is high and -1 low."""
        return Mixture(self.bets(signs, 1.0))


def counts_or_one(moments: Moments) -> tuple[Floats, Mask]:
    """Counts that are safe to divide by, and which arms have no reward."""
    unseen = moments.count <= 0
    return np.where(unseen, 1.0, moments.count), unseen


def refuse_sigmas(arms: Sequence[Arm], model: str) -> None:
    if named := [arm.name for arm in arms if arm.sigma is not None]:
        raise InvalidInput(
            f"sigma is for gaussian rewards, not {model}: remove it from {quoted(named)}"
        )
