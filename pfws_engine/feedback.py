"""What goes out to be played, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Assignment:
    """An action to play, as `assign` returns it. Hand it back, unchanged, in the `Feedback`.

    Attributes:
        action: The arms' names, in serving order.
        weights: In a seasonal experiment, the weight of each of those arms' rewards. Else None.
        number: Its place among the experiment's assignments, from 0.
    """

    action: tuple[str, ...]
    weights: tuple[float, ...] | None = None
    number: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Feedback:
    """Some or all of one round's rewards, for `observe`.

    Attributes:
        rewards: A reward for each of some arms, by name.
        assignment: The assignment that was played, or None for a round that was observed outside
            the experiment.
        continued: Set it if other rewards of this round were observed before, so that the round
            counts once.
        late: Set it if these arms were released as lost.
    """

    rewards: Mapping[str, float]
    assignment: Assignment | None = None
    continued: bool = False
    late: bool = False
