"""Rewards from outside the experiment, which had no assignment."""

from msgspec import Struct


class Total(Struct, frozen=True, array_like=True):
    """Imported trials of one arm. Each counts as a round, and none is among the `rewards`."""

    arm: str
    successes: int
    trials: int


class Observation(Struct, gc=False):
    """One outside event. Its rewards count as they come.

    Attributes:
        key: What finds it under any spelling of its id.
        id: As it was given. If that may name a person, both it and `key` are its digest.
        rewards: By arm, or under WHOLE.
        action: What earned a reward of the whole action.
        version: How often it has been saved.
    """

    key: str
    id: str
    at: float
    rewards: dict[str, float] = {}
    action: tuple[str, ...] = ()
    totals: tuple[Total, ...] = ()
    version: int = 0
