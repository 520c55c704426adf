"""One locked experiment, as a use case sees it. Changes stay in memory until the commit."""

from sqlalchemy import Connection

from pfws_engine import Feedback, observe
from service.experiments.catalog import Experiment
from service.storage.experiments import Record, copy_of
from service.storage.history import Point
from service.storage.rounds import Round, unit_key


class Ledger:
    def __init__(
        self, experiment: Experiment, record: Record, now: float, connection: Connection
    ) -> None:
        self.experiment, self.problem = experiment, experiment.problem
        self.record = copy_of(record)
        self.now = now
        self.connection = connection  # for reading only
        self.changed: dict[str, Round] = {}
        self.points: list[Point] = []
        self.was_interrupted = False  # visitors may from now on be shown another action
        self.issued = self.counted = 0
        self._by_id: dict[str, Round] = {}
        self._by_unit: dict[str, Round] = {}

    def know(self, round: Round) -> Round:
        """Take in a stored round. If it is known already, the known one may be newer."""
        round = self._by_id.setdefault(round.id, round)
        if round.unit_key is not None:
            self._by_unit[round.unit_key] = round
        return round

    def by_id(self, round_id: str) -> Round | None:
        return self._by_id.get(round_id)

    def by_unit(self, unit: str) -> Round | None:
        round = self._by_unit.get(unit_key(self.experiment.uid, unit))
        return round if round is not None and round.unit_key is not None else None

    def write(self, round: Round) -> None:
        self.changed[round.id] = self.know(round)

    def leave_pending(self, round: Round) -> None:
        """Call before a pending round's status changes, and before its rewards count."""
        self.record.pending -= 1
        self.record.unanswered -= round.counted_at is None

    def count(self, feedback: list[Feedback]) -> None:
        if feedback:
            self.record.state = observe(self.problem, self.record.state, feedback)
            self.record.rounds = self.record.state.rounds
            self.counted += sum(len(one.rewards) for one in feedback)

    def needs_attention(self, at: float) -> None:
        if self.record.attention_at is None or at < self.record.attention_at:
            self.record.attention_at = at
