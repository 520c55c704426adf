"""How many rounds the next deck should last."""

import math
from dataclasses import dataclass
from typing import Self

from pfws_engine.methods.counts import Counts
from pfws_engine.structures.base import Structure

USUAL_SHARE = 0.01  # of the rounds so far; estimates barely move in that time
LONGEST_SHARE = 0.25  # when one large batch asks for more
# A very short deck leaves nothing to chance. Two experiments on the same visitors would then
# alternate in step, and one's effect would pass for the other's.
SHORTEST_FOR_VISITORS = 8
USUAL_PICKS = 4
MOST_PICKS = 64
REPEATS_SHARE = 0.125  # of an average arm's count, the most that one pick may add


@dataclass(frozen=True, slots=True)
class Horizon:
    """The length of the next deck, in rounds.

    Attributes:
        exploration: The actions that may be played.
        rounds: The rounds so far, with those whose rewards are still awaited.
        usual: The length when assignments are asked for one at a time.
        demand: The length that the caller asks for, as far as it is allowed.
    """

    exploration: Structure
    rounds: int
    usual: int
    demand: int

    @classmethod
    def of(cls, exploration: Structure, counts: Counts, demand: int) -> Self:
        rounds = counts.rounds + math.ceil(counts.pending.sum() / exploration.action_size)
        usual = max(int(USUAL_SHARE * rounds), 1)
        longest = max(int(LONGEST_SHARE * rounds), SHORTEST_FOR_VISITORS)
        return cls(exploration, rounds, usual, min(demand, longest))

    @property
    def length(self) -> int:
        return max(self.usual, self.demand)

    def picks_and_repeats(self) -> tuple[int, int]:
        """How many actions to pick, and how often to play each, to fill about `length` rounds.

        Each pick costs an oracle call, so a long deck repeats a few actions.
        """
        average_count = self.rounds * self.exploration.action_size / self.exploration.size
        repeats = max(int(min(self.usual / USUAL_PICKS, REPEATS_SHARE * average_count)), 1)
        picks = max(min(self.usual // repeats, USUAL_PICKS), math.ceil(self.demand / repeats))
        if picks > MOST_PICKS:
            return MOST_PICKS, math.ceil(self.demand / MOST_PICKS)
        return picks, repeats
