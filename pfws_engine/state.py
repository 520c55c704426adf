"""All that an experiment remembers. Its size does not grow with the rounds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Action, Floats
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally, WeightedTally
from pfws_engine.sampling.deck import Deck

FORMAT = 1


@dataclass(frozen=True, slots=True, eq=False)
class State:
    """Treat it as opaque but for `rounds`, and keep it with `to_dict` and `from_dict`."""

    rounds: int  # with at least one counted reward
    issued: int  # assignments, ever
    tally: Tally
    pending: Floats  # rewards awaited, for each arm
    lost: Floats  # rewards given up on, for each arm
    deck: Deck
    candidates: tuple[
        Action, ...
    ]  # for searched structures: the last leader, then its close rivals
    drift: DriftMonitor
    copies: CopyMonitor

    @property
    def counts(self) -> list[int]:
        """How many rewards each arm has."""
        return list(self.tally.plain.count.astype(int).tolist())

    @property
    def needs_step(self) -> bool:
        """Whether the sampler's last choice of actions is used up."""
        return self.deck.remaining <= 0

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        deck = self.deck
        return {
            "format": FORMAT,
            "rounds": self.rounds,
            "issued": self.issued,
            "moments": _dump(self.tally.plain),
            "weighted": [_dump(self.tally.weighted), _dump(self.tally.square_weighted)]
            if isinstance(self.tally, WeightedTally)
            else [],
            "pending": self.pending.tolist(),
            "lost": self.lost.tolist(),
            "plan": {
                "actions": [list(action) for action in deck.actions],
                "copies": deck.copies.tolist(),
                "left": deck.left.tolist(),
                "remaining": deck.remaining,
            },
            "pool": [list(action) for action in self.candidates],
            "drift": {
                "earlier": _dump(self.drift.earlier),
                "due": self.drift.due,
                "seen": self.drift.seen,
            },
            "copies": asdict(self.copies),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        if data.get("format") != FORMAT:
            raise InvalidInput(
                f"this state has format {data.get('format')!r}, and this pfws reads {FORMAT};"
                " upgrade pfws"
            )
        deck, drift, weighted = data["plan"], data["drift"], data["weighted"]
        return cls(
            rounds=data["rounds"],
            issued=data["issued"],
            tally=(WeightedTally if weighted else Tally)(*map(_load, [data["moments"], *weighted])),
            pending=np.array(data["pending"], dtype=float),
            lost=np.array(data["lost"], dtype=float),
            deck=Deck(
                tuple(map(tuple, deck["actions"])),
                np.array(deck["copies"]),
                np.array(deck["left"]),
                deck["remaining"],
            ),
            candidates=tuple(map(tuple, data["pool"])),
            drift=DriftMonitor(_load(drift["earlier"]), drift["due"], drift["seen"]),
            copies=CopyMonitor(**data["copies"]),
        )


def _dump(moments: Moments) -> list[list[float]]:
    residue = moments.residue + np.zeros(len(moments.count))
    return [row.tolist() for row in (moments.count, moments.mean, moments.squares, residue)]


def _load(rows: list[list[float]]) -> Moments:
    return Moments(*np.array(rows, dtype=float))
