"""The start of an experiment, before there is a guess to score rewards against.

The first cohort is the pilot: its rounds only make the first guess. That guess is for the rounds
that were drawn blind, after the pilot's and before any other guess. With a window, they are all of
the first window's rounds. A blind reward that comes before the pilot has ended is held until then.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Floats, packed, padded
from pfws_engine.estimation.moments import Moments
from pfws_engine.scores.rounds import Rounds


@dataclass(frozen=True, slots=True, eq=False)
class Held:
    """The rewards of blind rounds, which all came from one deck.

    Attributes:
        start: The first assignment that the deck dealt.
        weights: Shape (K,). The deck's.
        rewards: Their moments.
        rounds: How many rounds they answer.
        last: The highest number among those.
    """

    start: int
    weights: Floats
    rewards: Moments
    rounds: float = 0.0
    last: int = 0

    def after(self, rounds: Rounds) -> "Held":
        return Held(
            self.start,
            self.weights,
            self.rewards + rounds.moments(len(self.weights)),
            self.rounds + float(rounds.answered.sum()),
            int(rounds.numbers.max(initial=self.last)),
        )

    def by_arm(self) -> Rounds:
        """The rewards, with one row for each arm."""
        held, size = self.rewards, len(self.weights)
        return Rounds(
            numbers=np.full(size, self.last),
            times=held.count,
            parts=np.zeros(size),
            sizes=np.ones(size, dtype=np.intp),
            arms=np.arange(size),
            weights=self.weights,
            rewards=held.mean,
            squares=held.squares,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Pilot:
    """What has come so far of the rounds that have no guess.

    Attributes:
        rewards: The moments of the pilot's own rewards.
        held: Those of the blind rounds. Only a change of arms brings them another deck.
    """

    rewards: Moments
    held: tuple[Held, ...]

    @classmethod
    def empty(cls, start: int, weights: Floats) -> Self:
        """`weights` are those of the first deck, which deals from the assignment `start` on."""
        none = Moments.empty(len(weights))
        return cls(none, (Held(start, weights, none),))

    @property
    def is_blank(self) -> bool:
        """Whether no reward has come, of its own rounds or of the blind ones."""
        return not (self.rewards.count.any() or any(one.rounds for one in self.held))

    def after(self, rounds: Rounds) -> "Pilot":
        """The pilot after some of its own rounds."""
        return Pilot(self.rewards + rounds.moments(len(self.rewards.count)), self.held)

    def holding(self, rounds: Rounds) -> "Pilot":
        """The pilot after some blind rounds."""
        decks = np.searchsorted([one.start for one in self.held], rounds.numbers, side="right") - 1
        held = (one.after(rounds.only(decks == deck)) for deck, one in enumerate(self.held))
        return Pilot(self.rewards, tuple(held))

    def with_deck(self, start: int, weights: Floats) -> "Pilot":
        """The pilot after a change of arms, which may have added some."""
        size = len(weights)
        earlier = (
            replace(one, weights=padded(one.weights, size), rewards=one.rewards.padded(size))
            for one in self.held
            if one.start < start
        )
        return Pilot(self.rewards.padded(size), (*earlier, *Pilot.empty(start, weights).held))

    def to_dict(self) -> dict[str, Any]:
        return {
            "rewards": self.rewards.to_rows(),
            "held": [
                {
                    "start": one.start,
                    "weights": packed(one.weights),
                    "rewards": one.rewards.to_rows(),
                    "rounds": one.rounds,
                    "last": one.last,
                }
                for one in self.held
            ],
        }
