"""The start of an experiment, before there is a guess to score rewards against.

The first cohort is the pilot: its rounds only make the first guess. That guess is for the rounds
that were drawn blind, after the pilot's and before any other guess. With a window, they are all of
the first window's rounds. A blind reward that comes before the pilot has ended is held until then.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.estimation.moments import Moments
from pfws_engine.scores.rounds import Rounds


@dataclass(frozen=True, slots=True, eq=False)
class Pilot:
    """What has come so far of the rounds that have no guess.

    Attributes:
        rewards: The moments of the pilot's own rewards.
        held: Those of the blind rounds, which all came from the first deck.
        held_rounds: How many rounds they answer.
        last_held: The highest number among those.
    """

    rewards: Moments
    held: Moments
    held_rounds: float = 0.0
    last_held: int = 0

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(Moments.empty(size), Moments.empty(size))

    def after(self, rounds: Rounds) -> "Pilot":
        """The pilot after some of its own rounds."""
        rewards = self.rewards + rounds.moments(len(self.rewards.count))
        return Pilot(rewards, self.held, self.held_rounds, self.last_held)

    def holding(self, rounds: Rounds) -> "Pilot":
        """The pilot after some blind rounds."""
        return Pilot(
            self.rewards,
            self.held + rounds.moments(len(self.held.count)),
            self.held_rounds + float(rounds.answered.sum()),
            int(rounds.numbers.max(initial=self.last_held)),
        )

    def held_by_arm(self, weights: Floats) -> Rounds:
        """The held rewards, with one row for each arm. `weights` are the first deck's."""
        held, size = self.held, len(weights)
        return Rounds(
            numbers=np.full(size, self.last_held),
            times=held.count,
            parts=np.zeros(size),
            sizes=np.ones(size, dtype=np.intp),
            arms=np.arange(size),
            weights=weights,
            rewards=held.mean,
            squares=held.squares,
        )
