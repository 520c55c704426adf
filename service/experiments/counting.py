"""Where a round's rewards go: to the engine, to the holdout's sums, or to both."""

from collections.abc import Mapping, Sequence

from pfws_engine import Feedback, abandon
from service.experiments import holdout
from service.experiments.rounds import TOTAL, Round
from service.experiments.workspace import Workspace


class Counting:
    """Collects the rewards of one use case, since the engine takes a batch faster than each one."""

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._feedback: list[Feedback] = []
        self._values: list[holdout.Value] = []

    def rewards(self, round: Round, rewards: Mapping[str, float], late: bool = False) -> None:
        """Count some of a round's rewards. They are `late` if it had expired."""
        if round.is_in_test:
            total, continued = rewards.get(TOTAL), round.counted_at is not None
            if not (late or continued) and self._work.needs_whole_rounds:
                late = self._ends_if_partial(round, rewards)
            per_arm = dict(rewards) if total is None else {}
            self._feedback.append(
                Feedback(per_arm, round.assignment, continued, late, total, round.action)
            )
        round.counted_at = self._work.now

    def _ends_if_partial(self, round: Round, rewards: Mapping[str, float]) -> bool:
        """Rewards that come after their round has ended show in the counts, and are no evidence."""
        work, others = self._work, [arm for arm in round.action if arm not in rewards]
        if not others or round.assignment is None:
            return False
        record = work.record
        record.state = abandon(work.problem, record.state, [round.assignment], observed=[others])
        return True

    def complete(self, round: Round) -> None:
        """Call once, when a round has all the rewards that it will get."""
        if round.rewards:
            self.metric(round, None, sum(round.rewards.values()))

    def metric(self, round: Round, name: str | None, value: float) -> None:
        """Count a guardrail's value, or with no name the round's reward."""
        if self._work.record.holdout is not None and round.assignment is not None:
            self._values.append(holdout.Value(round.extras, name, value))

    def finish(self) -> bool:
        """Returns whether the engine got anything."""
        self._work.count(self._feedback)
        if self._values:
            holdout.add(self._work, self._values)
        return bool(self._feedback)


def give_up(work: Workspace, rounds: Sequence[Round], lost: bool) -> None:
    """Stop waiting for the rewards that these rounds lack. If not `lost`, they were never due."""
    assignments, settled = [], []
    for round in rounds:
        if round.is_in_test and round.assignment is not None:
            assignments.append(round.assignment)
            counted = () if round.counted_at is None else round.rewards
            settled.append({*counted, *round.extras.unshown})
    if assignments:
        record = work.record
        record.state = abandon(work.problem, record.state, assignments, lost=lost, observed=settled)
