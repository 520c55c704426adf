"""All that an experiment remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine import state_format
from pfws_engine.arrays import Action, Floats
from pfws_engine.diagnostics.arrivals import ArrivalMonitor
from pfws_engine.diagnostics.monitors import CopyMonitor, DriftMonitor
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.sampling.deck import BaseDeck
from pfws_engine.state_fields import load_moments


@dataclass(frozen=True, slots=True, eq=False)
class State:
    """An experiment so far. It is never changed in place, and does not grow with the rounds.

    Get one from `start`, and keep it with `to_dict` and `from_dict`. Of its attributes, only
    `rounds` is a stable interface.

    Attributes:
        arms: The definition's arms, in order. None in a state that was saved in format 1 and has
            not changed since.
        form: The `Measurement.form`, which says what the K arms of every array here are.
        rounds: The rounds with at least one counted reward.
        issued: The assignments ever made.
        tally: The statistics that the stopping rule keeps.
        pending: Shape (K,). How many rewards of each arm are awaited.
        lost: Shape (K,). How many rewards of each arm were given up on.
        deck: The actions to assign next.
        candidates: If the actions are too many to list: the last leader, then its closest known
            challengers.
        drift: Watches for means that move.
        copies: Watches for one outcome that is copied to every arm of a round.
        arrivals: Watches for an arm whose rewards go missing.
        outside: The moments of the rewards that had no assignment, if there were any.
    """

    arms: tuple[str, ...] | None
    form: str
    rounds: int
    issued: int
    tally: Tally
    pending: Floats
    lost: Floats
    deck: BaseDeck
    candidates: tuple[Action, ...]
    drift: DriftMonitor
    copies: CopyMonitor
    arrivals: ArrivalMonitor
    outside: Moments | None

    @property
    def counts(self) -> list[int]:
        """How many rewards each measured arm has. `arm_totals` has the definition's own arms."""
        return list(self.tally.plain.count.astype(int).tolist())

    @property
    def revision(self) -> int:
        """It rises with every change that could alter an assessment."""
        return self.tally.revision

    @property
    def needs_step(self) -> bool:
        """Whether a new deck is due."""
        return self.deck.remaining <= 0

    def for_arms(self, names: tuple[str, ...]) -> Self:
        """This state, once it is known to be about `names`, in that order.

        The result holds that very tuple, so checking it again takes no time. A state without
        names can be checked only by their number, and takes them on.

        Raises:
            InvalidInput: If the state has other arms, or has them in another order.
        """
        if self.arms is names:
            return self
        if self.arms != names and (self.arms is not None or len(self.pending) != len(names)):
            raise InvalidInput(
                f"the state does not belong to this problem: {self._mismatch(names)}; use the"
                " definition that it was started with, or start a new state"
            )
        return replace(self, arms=names)

    def _mismatch(self, names: tuple[str, ...]) -> str:
        if self.arms is None:
            return f"it has {len(self.pending)} arms, and the problem has {len(names)}"
        own, wanted = set(self.arms), set(names)
        if extra := [name for name in self.arms if name not in wanted]:
            return f"the problem lacks its arm {quoted(extra)}"
        if missing := [name for name in names if name not in own]:
            return f"it lacks the problem's arm {quoted(missing)}"
        moved = next(place for place, name in enumerate(names) if name != self.arms[place])
        return (
            f"its arms are in another order, with {self.arms[moved]!r} where the problem has"
            f" {names[moved]!r}"
        )

    def to_dict(self) -> dict[str, Any]:
        """Save the state.

        Returns:
            Plain data, ready for JSON, with a `format` number. It does not hold the definition.
        """
        drift, copies = self.drift, self.copies
        return {
            "format": state_format.FORMAT,
            "arms": None if self.arms is None else list(self.arms),
            "form": self.form,
            "rounds": self.rounds,
            "issued": self.issued,
            "tally": self.tally.to_dict(),
            "pending": self.pending.tolist(),
            "lost": self.lost.tolist(),
            "deck": self.deck.to_dict(),
            "candidates": [list(action) for action in self.candidates],
            "drift": {"earlier": drift.earlier.to_rows(), "due": drift.due, "seen": drift.seen},
            # These two derive from the caller's rewards, which may be NumPy scalars.
            "copies": {
                "last": float(copies.last),
                "changes": copies.changes,
                "identical": int(copies.identical),
            },
            "arrivals": {
                "starts": self.arrivals.starts.tolist(),
                "played": self.arrivals.played.tolist(),
                "missing": (self.arrivals.played - self.arrivals.arrived).tolist(),  # the shorter
            },
            "outside": None if self.outside is None else self.outside.to_rows(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Load a saved state.

        Args:
            data: What `to_dict` returned, in this version of pfws or an earlier one.

        Returns:
            A state that goes on exactly as the saved one would have.

        Raises:
            InvalidInput: If the data is malformed, or was saved by a newer pfws.
        """
        saved = state_format.read(data)
        drift, copies = saved.drift, saved.copies
        return cls(
            arms=saved.arms,
            form=saved.form,
            rounds=saved.rounds,
            issued=saved.issued,
            tally=saved.tally.build(),
            pending=np.array(saved.pending),
            lost=np.array(saved.lost),
            deck=saved.deck.build(),
            candidates=saved.candidates,
            drift=DriftMonitor(load_moments(drift.earlier), drift.due, drift.seen),
            copies=CopyMonitor(copies.last, copies.changes, copies.identical),
            arrivals=saved.arrivals.build(),
            outside=None if saved.outside is None else load_moments(saved.outside),
        )
