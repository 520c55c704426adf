"""What goes out to be played, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Assignment:
    """An action to play, as `assign` returns it. Hand it back, unchanged, in the `Feedback`.

    Attributes:
        action: The arms' names, in serving order.
        weights: Under the randomised rule, 1 over the chance that each of those arms had, or that
            the whole action had if actions are listed. None if the chances are not known.
        number: Its place among the experiment's assignments, from 0.
        exclusion: A digest of the arms that were excluded from its draw, or None if none was.
        offset: How far each of its rewards was expected to be above the usual, for this visitor.
    """

    action: tuple[str, ...]
    weights: tuple[float, ...] | None
    number: int = field(compare=False)
    exclusion: int | None = None
    offset: float = 0.0


@dataclass(frozen=True, slots=True)
class Feedback:
    """Some or all of one round's rewards, for `observe`.

    Attributes:
        rewards: A reward for each of some arms, by name.
        assignment: The assignment that was played, or None for a round that was observed outside
            the experiment.
        continued: Set it if other rewards of this round were observed before, so that the round
            counts once.
        late: Set it if these rewards were abandoned or released as lost.
        reward: With `feedback: total`, the whole action's one reward, in place of `rewards`.
        action: With `reward` and no assignment, the arms that were played.
        earlier: With `continued`, the round's rewards that were observed before. They are not
            counted again, and only let the pooled rule watch for correlation.
    """

    rewards: Mapping[str, float] = field(default_factory=dict)
    assignment: Assignment | None = None
    continued: bool = False
    late: bool = False
    reward: float | None = None
    action: Sequence[str] | None = None
    earlier: Mapping[str, float] = field(default_factory=dict)
